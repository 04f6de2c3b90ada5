"""Turning two instruments' scans into paired standards."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from nird.calibration.assembly import calibration_values
from nird.data.alignment import align
from nird.data.pairing import pair, reference_values, require_units, respellings
from nird.data.replicates import Repeats, copies_among, nearest_neighbours, replicates_by_spectra, replicates_by_values
from nird.data.spectra import Matrix, References, Spectra, rows_by_id, usable_rows
from nird.data.units import YKind
from nird.errors import DataError, about, listed
from nird.model.model import Model
from nird.plugin_api.contracts import Standards

MIN_STANDARDS = 3


def signal_kind(model: Model, master: Spectra, slave: Spectra) -> YKind:
    """The kind that a transfer works in: the first that is stated."""
    kinds: list[YKind] = [model.y_kind, master.y_kind, slave.y_kind]
    return next((kind for kind in kinds if kind != "unknown"), "unknown")


def pair_standards(
    model: Model, master: Spectra, slave: Spectra, references: References | None
) -> tuple[Standards, list[str]]:
    """The samples scanned on both instruments, replicates averaged, and notes for the user."""
    kind = signal_kind(model, master, slave)
    with about("the master's standards"):
        master_y = align(master, model.x, model.x_unit, kind)
    with about("the slave's standards"):
        slave_y = align(slave, model.x, model.x_unit, kind)
    matches, notes = pair(slave, master, "slave's standards", "master's standards")
    # Sorted, so that the order of rows in a file cannot change the transfer.
    scans = dict(sorted(rows_by_id(slave.ids).items()))
    paired = {sample_id: rows for sample_id, rows in scans.items() if matches[rows[0]]}
    if len(paired) < MIN_STANDARDS:
        raise DataError(
            f"a transfer needs at least {MIN_STANDARDS} standards scanned on both instruments;"
            f" only {listed(list(paired))} can be paired by sample ID"
        )
    unpaired = [sample_id for sample_id in scans if sample_id not in paired]
    if unpaired:
        notes.append(f"left out, having no scan on the master: {listed(unpaired, 20)}")
    ids = tuple(paired)
    standards = Standards(
        ids=ids,
        master=np.array([master_y[matches[rows[0]]].mean(axis=0) for rows in paired.values()]),
        slave=np.array([slave_y[rows].mean(axis=0) for rows in paired.values()]),
        reference=np.full((len(ids), len(model.properties)), np.nan),
    )
    if references is not None:
        if model.classes:
            raise DataError("a class model's transfer takes no reference values; leave out --reference")
        require_units(references, {regression.name: regression.unit for regression in model.properties})
        values, _ = reference_values(slave, references, model.names)
        standards = replace(standards, reference=values[[rows[0] for rows in paired.values()]])
        if np.isnan(standards.reference).all():
            raise DataError(f"the reference file has no value of {listed(model.names)} for any standard")
    repeats = _repeats(standards, model)
    return _averaged(standards, repeats.samples(ids)), notes + repeats.notes("are averaged, and so share a fold")


def _repeats(standards: Standards, model: Model) -> Repeats:
    """The standards that are one sample under several IDs."""
    standards = usable_standards(standards)
    ids = standards.ids
    if len(ids) < 2:
        return Repeats(copies=[], replicates=[])

    # A copied master scan with another sample's slave scan is a fault, which averaging would hide.
    neighbours = nearest_neighbours(ids, standards.slave)
    copies = [
        family
        for family in copies_among(ids, standards.master)
        if all(neighbours[member] in family for member in family)
    ]

    stored = dict(zip(model.calibration_ids, calibration_values(model), strict=True))
    unknown = np.full(len(model.properties), np.nan)
    for values in (standards.reference, np.array([stored.get(sample_id, unknown) for sample_id in ids])):
        if np.isfinite(values).any(axis=1).all():
            return Repeats(copies, replicates_by_values(ids, values))
    return Repeats(copies, replicates_by_spectra(ids, standards.master))


def _averaged(standards: Standards, names: list[str]) -> Standards:
    """One standard for each name."""
    samples = rows_by_id(names)
    if len(samples) == len(standards):
        return standards
    if len(samples) < MIN_STANDARDS:
        raise DataError(
            f"a transfer needs at least {MIN_STANDARDS} standards, and these are copies or replicates of"
            f" {listed(list(samples))}; scan more samples"
        )
    values = np.ma.masked_invalid(standards.reference)
    return Standards(
        ids=tuple(samples),
        master=np.array([standards.master[rows].mean(axis=0) for rows in samples.values()]),
        slave=np.array([standards.slave[rows].mean(axis=0) for rows in samples.values()]),
        reference=np.array([values[rows].mean(axis=0).filled(np.nan) for rows in samples.values()]),
    )


def usable_standards(standards: Standards) -> Standards:
    """Those without missing or impossible values."""
    return standards.take(np.flatnonzero(usable_rows(standards.master) & usable_rows(standards.slave)))


def archived_scans(standards: Standards, model: Model) -> Matrix:
    """Each standard's mean spectrum in the calibration set, or NaN if it is no calibration sample."""
    rows = rows_by_id(model.calibration_ids)
    respelled = respellings(standards.ids, model.calibration_ids)
    archived = np.full(standards.master.shape, np.nan)
    for index, sample_id in enumerate(standards.ids):
        own = rows.get(respelled.get(sample_id, sample_id))
        if own:
            archived[index] = model.calibration[own].mean(axis=0)
    return archived


def without(standards: Standards, ids: Container[str]) -> Standards:
    """The standards that have none of these IDs."""
    return standards.take(np.flatnonzero([sample_id not in ids for sample_id in standards.ids]))
