"""Signs that the standards changed between two scans. A transfer takes such a change for the instrument's."""

import re
from collections.abc import Iterator

import numpy as np

from nird.calibration.assembly import calibration_values
from nird.calibration.transfer.sample_changes import baselines_and_scale, water_bands
from nird.calibration.transfer.standards import MIN_STANDARDS, archived_scans
from nird.data.copies import are_copies
from nird.data.pairing import pair
from nird.data.spectra import Matrix, Spectra, Vector, usable_rows
from nird.model.model import Model
from nird.plugin_api.contracts import Standards

MOST_DAYS_APART = 30
# Drying is told from this share of the mean water content: 0.3 % for a grain at 10 %.
NOTABLE_DRYING = 0.03
# Any other change is told from this many times the model's error, and this share of the calibration's deviation.
NOTABLE_ERRORS = 2
NOTABLE_SPREAD = 0.5
# The instruments' difference is put down to water if that explains this share of what optics do not.
WATER_SHARE = 0.9
_CONFIDENCE = 0.995
_WATER = re.compile(r"moist|water|wasser|humid|feucht|humedad|umid|vocht|h2o", re.IGNORECASE)
_REMEDY = "scan the standards afresh on both instruments"


def ageing_notes(standards: Standards, model: Model, master: Spectra, slave: Spectra) -> list[str]:
    """Notes for the user. `master` and `slave` are as read, with their times."""
    archived = archived_scans(standards, model)
    return [
        *_time_apart(standards, archived, model, master, slave),
        *_change_since_calibration(standards, archived, model),
        *_water_between_instruments(standards, model),
        *_change_from_reference(standards, model),
    ]


def _time_apart(standards: Standards, archived: Matrix, model: Model, master: Spectra, slave: Spectra) -> Iterator[str]:
    """By the times that the files state. An archived scan without one is at least as old as the model."""
    known = usable_rows(archived)
    is_archived = are_copies(standards.master[known], archived[known]).sum() > len(standards) / 2
    matches = pair(slave, master, "slave's standards", "master's standards").rows
    gaps = []
    for scan, rows in zip(slave.scans, matches, strict=True):
        if not rows:
            continue
        master_time = master.scans[rows[0]].measured_at
        slave_time = scan.measured_at or scan.modified_at
        if master_time and scan.measured_at:
            gaps.append(abs(scan.measured_at.toordinal() - master_time.toordinal()))
        elif is_archived and slave_time:
            gaps.append(slave_time.toordinal() - model.created_at.toordinal())
    days = np.median(gaps) if gaps else 0
    if days > MOST_DAYS_APART:
        yield (
            f"the master's and the slave's scans of the standards are dated {days:.0f} days or more apart. If the"
            f" standards dried or aged in between, every result carries that as a bias; {_REMEDY}"
        )


def _change_since_calibration(standards: Standards, archived: Matrix, model: Model) -> Iterator[str]:
    known = usable_rows(archived)
    if known.sum() < MIN_STANDARDS:
        return
    changes = _notable(model.predict(standards.master[known]) - model.predict(archived[known]), model)
    if changes:
        yield (
            f"on the master, the standards now read {changes} than their calibration scans, so they have dried or"
            " aged, or the master has drifted. The transfer is right only if it is the standards, and the slave"
            " scanned them as they are now"
        )


def _change_from_reference(standards: Standards, model: Model) -> Iterator[str]:
    changes = _notable(model.predict(standards.master) - standards.reference, model)
    if changes:
        yield (
            f"the master's scans of the standards read {changes} than their reference values. If the standards dried"
            f" or aged between scan and analysis, {_REMEDY} and analyse them again"
        )


def _water_between_instruments(standards: Standards, model: Model) -> Iterator[str]:
    """Only where the instruments are otherwise alike. Elsewhere their own difference hides the water."""
    # Step 1: take from the mean difference what baselines, a scale, a wavelength shift and a bandwidth explain.
    mean = standards.master.mean(axis=0)
    slope = np.gradient(mean)
    optics = np.vstack([baselines_and_scale(mean), slope, np.gradient(slope)])
    difference = _unexplained(standards.slave.mean(axis=0) - mean, optics)

    # Step 2: fit water to the rest: its bands, and how it shows in the calibration set.
    for index, name in enumerate(model.names):
        if model.classes or not _WATER.search(name):
            continue
        shapes = np.vstack([water_bands(model), _calibrated_shape(model, index)])
        if len(mean) < 2 * (len(optics) + len(shapes)):
            continue
        beyond_optics = _unexplained(shapes, optics)
        amounts = difference @ np.linalg.pinv(beyond_optics)
        left = difference - amounts @ beyond_optics
        before, after = model.predict(np.vstack([mean, mean + amounts @ shapes]))[:, index]
        is_water = left @ left < (1 - WATER_SHARE) * (difference @ difference)
        if is_water and abs(after - before) > _least_notable(model)[index]:
            yield (
                f"the slave's scans differ from the master's as water does, by {after - before:+.2g} in {name}. If the"
                f" standards dried or took up water in between, every result carries that as a bias; {_REMEDY}"
            )


def _unexplained(spectra: Matrix, shapes: Matrix) -> Matrix:
    return np.asarray(spectra - spectra @ np.linalg.pinv(shapes) @ shapes)


def _calibrated_shape(model: Model, index: int) -> Matrix:
    """How the calibration spectra change with one unit of a property, as one row; none without that set."""
    values = calibration_values(model)[:, index]
    known = np.isfinite(values)
    if not known.any():
        return np.empty((0, len(model.x)))
    deviations = values[known] - values[known].mean()
    return np.atleast_2d(deviations @ model.calibration[known] / (deviations @ deviations))


def _notable(changes: Matrix, model: Model) -> str:
    """The properties whose mean change is large and beyond chance, as "0.5 lower in moisture"."""
    from scipy.special import stdtrit

    found = []
    for name, column, least in zip(model.names, changes.T, _least_notable(model), strict=True):
        given = column[np.isfinite(column)]
        if len(given) < MIN_STANDARDS:
            continue
        chance = stdtrit(len(given) - 1, _CONFIDENCE) * given.std(ddof=1) / np.sqrt(len(given))
        if abs(given.mean()) > max(least, chance):
            direction = "higher" if given.mean() > 0 else "lower"
            found.append(f"{abs(given.mean()):.2g} {direction} in {name}")
    return ", ".join(found)


def _least_notable(model: Model) -> Vector:
    """For each property, the smallest change worth a note."""
    least = NOTABLE_ERRORS * model.errors
    for index, column in enumerate(calibration_values(model).T):
        values = column[np.isfinite(column)]
        if not len(values):
            continue
        if _WATER.search(model.names[index]):
            least[index] = max(model.errors[index], NOTABLE_DRYING * abs(values.mean()))
        else:
            least[index] = max(least[index], NOTABLE_SPREAD * values.std())
    return least
