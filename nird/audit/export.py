"""Stored spectra and their laboratory values, as the two tables that `nird calibrate` takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nird.audit.archive import Archive
from nird.data.alignment import align
from nird.data.results import csv_cell
from nird.data.spectra import Spectra
from nird.errors import DataError, UsageError, about, listed, unknown
from nird.files.wide_csv import write_spectra
from nird.monitoring.joins import join, same_unit
from nird.plugin_api.registry import Registry
from nird.store import StoreReader
from nird.store.references import Reference, all_references
from nird.store.replicates import replicates_of
from nird.store.results import current_entries
from nird.store.series import Scanned, series_setups

SPECTRA_FILE, REFERENCE_FILE = "spectra.csv", "reference.csv"


@dataclass(frozen=True)
class Exported:
    spectra: Spectra
    values: dict[str, dict[str, Reference]]  # by exported ID and property
    notes: list[str]


def gather(
    store: StoreReader, registry: Registry, instrument: str | None, product: str | None, *, with_invalid: bool = False
) -> Exported:
    """One instrument's scans of one product that have a laboratory value, as they were measured."""
    currents = series_setups(store)
    instrument = _only("instrument", instrument, {key[0] for key in currents})
    product = _only("product", product, {key[1] for key in currents if key[0] == instrument})
    scans: dict[int, tuple[Scanned, dict[str, Reference]]] = {}
    left_out: dict[str, set[str]] = {"ambiguous IDs": set(), "invalid scans": set()}
    for value, state, found, _ in join(store, all_references(store, only_current=True), any_property=True):
        if state == "ambiguous":
            left_out["ambiguous IDs"].add(value.sample_id)
        for scan in found:
            if (scan.instrument, scan.product) == (instrument, product):
                scans.setdefault(scan.measurement, (scan, {}))[1][value.property] = value
    archive, rows = Archive(store, registry), []
    values: dict[str, dict[str, Reference]] = {}
    for measurement, (scan, own) in sorted(scans.items()):
        # A reused ID must not pass for replicates of one sample.
        names = (scan.sample_id, f"{scan.sample_id} {scan.measured_at[:10]}", f"{scan.sample_id} {measurement}")
        name = next(each for each in names if values.get(each, own) == own)
        replicates = [replicate.measurement for replicate in replicates_of(store, measurement)]
        for number in replicates or [measurement]:
            entries = current_entries(store, number)
            if entries and (with_invalid or any(each.result.status != "invalid" for each in entries)):
                rows.append((name, archive.spectrum(entries[0])))
                values[name] = own
            else:
                left_out["invalid scans"].add(scan.sample_id)
    notes = [f"left out {what}: {listed(sorted(ids), 20)}" for what, ids in left_out.items() if ids]
    if not rows:
        raise DataError("; ".join([f"no stored scan of {instrument} has a laboratory value", *notes]))
    if any(key[:2] == (instrument, product) and each.transfer != "none" for key, each in currents.items()):
        notes.append(f"these spectra are not transferred: a model built on them has {instrument} as its master")
    return Exported(_stacked(rows), values, notes)


def write(exported: Exported, folder: Path) -> None:
    lines = [",".join(map(csv_cell, cells)) + "\n" for cells in _table(exported.values)]
    with about(folder):
        if taken := [name for name in (SPECTRA_FILE, REFERENCE_FILE) if (folder / name).exists()]:
            raise UsageError(f"it already holds {listed(taken)}; export to another folder")
    write_spectra(exported.spectra, folder / SPECTRA_FILE)
    (folder / REFERENCE_FILE).write_text("".join(lines), encoding="utf-8")


def _only(what: str, given: str | None, names: set[str]) -> str:
    if given is not None and given not in names:
        raise UsageError(unknown(what, given, names))
    if not names:
        raise DataError("the store holds no results")
    if given is None and len(names) > 1:
        raise UsageError(f"give --{what}: one of {listed(sorted(names))}")
    return min(names) if given is None else given


def _stacked(rows: list[tuple[str, Spectra]]) -> Spectra:
    """On the axis of the latest scan."""
    last, y = rows[-1][1], []
    for name, each in rows:
        with about(f'sample "{name}"'):
            y.append(align(each, last.x, last.x_unit, last.y_kind))
    return Spectra(last.x, np.vstack(y), [name for name, _ in rows], last.x_unit, last.y_kind)


def _table(values: dict[str, dict[str, Reference]]) -> Iterator[list[str]]:
    units: dict[str, str] = {}
    for own in values.values():
        for name, value in own.items():
            if not same_unit(units.get(name, ""), value.unit):
                raise DataError(f"{name} was imported in {units[name]} and in {value.unit}; import it in one unit")
            units[name] = units.get(name) or value.unit
    yield ["sample_id", *(f"{name} ({unit})" if unit else name for name, unit in units.items())]
    for sample_id, own in values.items():
        cells = {name: each.text if each.value is None else repr(each.value) for name, each in own.items()}
        yield [sample_id, *(cells.get(name, "") for name in units)]
