"""Stored spectra and their laboratory values, as the two tables that `nird calibrate` takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nird.data.alignment import align
from nird.data.results import csv_cell
from nird.data.spectra import Spectra
from nird.data.units import same_unit
from nird.errors import DataError, UsageError, about, listed, unknown
from nird.files.wide_csv import write_spectra
from nird.monitoring.archive import Archive
from nird.monitoring.joins import day_of, join
from nird.plugin_api.registry import Registry
from nird.store import StoreReader
from nird.store.references import Reference, all_references
from nird.store.replicates import replicates_of
from nird.store.results import current_entries
from nird.store.series import Scanned, series_setups

SPECTRA_FILE = "spectra.csv"
REFERENCE_FILE = "reference.csv"
_MOST_LISTED_IDS = 20

SampleValues = dict[str, Reference]  # by property


@dataclass(frozen=True)
class Exported:
    """Spectra and their laboratory values, with notes for whoever calibrates on them."""

    spectra: Spectra
    values: dict[str, SampleValues]  # by exported ID
    notes: list[str]


def gather(
    store: StoreReader, registry: Registry, instrument: str | None, product: str | None, *, with_invalid: bool = False
) -> Exported:
    """One instrument's scans of one product that have a laboratory value, as they were measured."""
    setups = series_setups(store)
    instrument = _chosen("instrument", instrument, {key[0] for key in setups})
    product = _chosen("product", product, {key[1] for key in setups if key[0] == instrument})
    scans, ambiguous_ids = _scans_with_values(store, instrument, product)

    archive = Archive(store, registry)
    rows = []
    values: dict[str, SampleValues] = {}
    invalid_ids = set()
    for scan, sample_values in scans:
        exported_id = _exported_id(scan, sample_values, values)
        replicates = [replicate.measurement for replicate in replicates_of(store, scan.measurement)]
        for measurement in replicates or [scan.measurement]:
            entries = current_entries(store, measurement)
            if entries and (with_invalid or any(entry.is_usable() for entry in entries)):
                rows.append((exported_id, archive.spectrum(entries[0])))
                values[exported_id] = sample_values
            else:
                invalid_ids.add(scan.sample_id)

    left_out = {"ambiguous IDs": ambiguous_ids, "invalid scans": invalid_ids}
    notes = [f"left out {what}: {listed(sorted(ids), _MOST_LISTED_IDS)}" for what, ids in left_out.items() if ids]
    if not rows:
        raise DataError("; ".join([f"no stored scan of {instrument} has a laboratory value", *notes]))
    if any(key[:2] == (instrument, product) and setup.transfer != "none" for key, setup in setups.items()):
        notes.append(f"these spectra are not transferred: a model built on them has {instrument} as its master")
    return Exported(spectra=_stacked(rows), values=values, notes=notes)


def write(exported: Exported, folder: Path) -> None:
    """Write both tables into a folder that holds neither yet."""
    # First, since mixed units must be refused before any file is written.
    lines = [",".join(map(csv_cell, cells)) + "\n" for cells in _reference_rows(exported.values)]
    with about(folder):
        existing = [name for name in (SPECTRA_FILE, REFERENCE_FILE) if (folder / name).exists()]
        if existing:
            raise UsageError(f"it already holds {listed(existing)}; export to another folder")
    write_spectra(exported.spectra, folder / SPECTRA_FILE)
    (folder / REFERENCE_FILE).write_text("".join(lines), encoding="utf-8")


def _chosen(option: str, given: str | None, names: set[str]) -> str:
    """The name that was given, or else the only one."""
    if given is not None:
        if given not in names:
            raise UsageError(unknown(option, given, names))
        return given
    if not names:
        raise DataError("the store holds no results")
    if len(names) > 1:
        raise UsageError(f"give --{option}: one of {listed(sorted(names))}")
    return next(iter(names))


def _scans_with_values(
    store: StoreReader, instrument: str, product: str
) -> tuple[list[tuple[Scanned, SampleValues]], set[str]]:
    """The scans that have laboratory values, in the order of storing, and the IDs that are too ambiguous to join."""
    by_measurement: dict[int, tuple[Scanned, SampleValues]] = {}
    ambiguous_ids = set()
    for value, state, scans, _ in join(store, all_references(store, only_current=True), any_property=True):
        if state == "ambiguous":
            ambiguous_ids.add(value.sample_id)
        for scan in scans:
            if scan.instrument == instrument and scan.product == product:
                _, sample_values = by_measurement.setdefault(scan.measurement, (scan, {}))
                sample_values[value.property] = value
    return [by_measurement[measurement] for measurement in sorted(by_measurement)], ambiguous_ids


def _exported_id(scan: Scanned, sample_values: SampleValues, taken: dict[str, SampleValues]) -> str:
    """The plainest ID that no other sample has. A reused ID must not pass for replicates of one sample."""
    names = (scan.sample_id, f"{scan.sample_id} {day_of(scan)}", f"{scan.sample_id} {scan.measurement}")
    return next(name for name in names if name not in taken or taken[name] == sample_values)


def _stacked(rows: list[tuple[str, Spectra]]) -> Spectra:
    """On the axis of the latest scan."""
    _, latest = rows[-1]
    aligned = []
    for sample_id, spectrum in rows:
        with about(f'sample "{sample_id}"'):
            aligned.append(align(spectrum, latest.x, latest.x_unit, latest.y_kind))
    sample_ids = [sample_id for sample_id, _ in rows]
    return Spectra(latest.x, np.vstack(aligned), sample_ids, x_unit=latest.x_unit, y_kind=latest.y_kind)


def _reference_rows(values: dict[str, SampleValues]) -> Iterator[list[str]]:
    """The headings, and then each sample's cells."""
    units = _property_units(values)
    yield ["sample_id", *(f"{name} ({unit})" if unit else name for name, unit in units.items())]
    for sample_id, sample_values in values.items():
        cells = {
            name: value.text if value.value is None else repr(value.value) for name, value in sample_values.items()
        }
        yield [sample_id, *(cells.get(name, "") for name in units)]


def _property_units(values: dict[str, SampleValues]) -> dict[str, str]:
    """The one unit of each property, which is empty if no value states it."""
    units: dict[str, str] = {}
    for sample_values in values.values():
        for name, value in sample_values.items():
            unit = units.get(name, "")
            if not same_unit(unit, value.unit):
                raise DataError(f"{name} was imported in {unit} and in {value.unit}; import it in one unit")
            units[name] = unit or value.unit
    return units
