"""Finding swapped labels and bad scans among the standards."""

import numpy as np

from nird.chemometrics.components import principal_components
from nird.chemometrics.envelope import Envelope
from nird.chemometrics.nuisance import Covariance, difference_covariance
from nird.model import Model
from nird.plugin import Standards
from nird.spectra import Indices, Mask, Matrix, Vector, ids_where, usable_rows

FEWEST_TO_JUDGE = 5
# A relabelling must make the standards this much likelier, in log units for each standard that it moves.
SWAP_EVIDENCE = 4.0
# A bad scan's difference is this many times further out than is typical, among ten standards or more.
BAD_SCAN_DISTANCE = 40
_FEATURES = 10
_TRUSTED_SHARE = 0.7
_MOST_TRUSTED = 40


def faulty_standards(standards: Standards, model: Model) -> dict[str, str]:
    """The standards to leave out, each with its reason."""
    usable = usable_rows(standards.master) & usable_rows(standards.slave)
    faults = dict.fromkeys(ids_where(standards.ids, ~usable), "a scan has missing or impossible values")
    standards = standards.take(np.flatnonzero(usable))
    if len(standards) < FEWEST_TO_JUDGE:
        return faults
    # A gross fault would distort the search for swaps, and a swap looks like a mild fault: hence this order.
    gross = _bad_scans(standards, model, 25 * BAD_SCAN_DISTANCE)
    swaps = _swaps(standards, gross, model)
    faults |= {
        standards.ids[
            row
        ]: f'its slave scan matches the master scan of "{standards.ids[other]}"; are labels swapped?'
        for row, other in swaps.items()
    }
    rest = standards.take(np.array([row for row in range(len(standards)) if row not in swaps], dtype=np.intp))
    bad = ids_where(rest.ids, _bad_scans(rest, model, BAD_SCAN_DISTANCE))
    return faults | dict.fromkeys(
        bad, "its two scans differ far more than the other standards'; is one a bad scan?"
    )


def _swaps(standards: Standards, gross: Mask, model: Model) -> dict[int, int]:
    """For each slave scan that clearly belongs to another master scan, that scan's row."""
    components = principal_components(_slopes(model.calibration[:: 1 + len(model.calibration) // 500]))
    master, slave = (
        _slopes(each) @ components.basis[:_FEATURES].T for each in (standards.master, standards.slave)
    )
    master, slave = (each - each[~gross].mean(axis=0) for each in (master, slave))
    squares = (slave[:, None] - master[None]) ** 2
    spread = master[~gross].var(axis=0) + slave[~gross].var(axis=0) + np.finfo(float).tiny
    scale = spread / 4
    # Each matching shows how closely the instruments agree in each feature, which sharpens the next.
    for _ in range(3):
        cost = np.log1p(squares / scale).sum(axis=2)
        match = _assignment(cost)
        scale = np.maximum(9 * np.median(squares[np.arange(len(match)), match], axis=0), 4e-3 * spread)
    gain = np.diag(cost) - cost[np.arange(len(match)), match]
    swaps = {}
    for row in np.flatnonzero(match != np.arange(len(match))).tolist():
        cycle = [row]
        while match[cycle[-1]] != row:
            cycle.append(int(match[cycle[-1]]))
        if gain[cycle].mean() > SWAP_EVIDENCE:
            swaps[row] = int(match[row])
    return swaps


def _assignment(cost: Matrix) -> Indices:
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(cost)[1])


def _slopes(spectra: Matrix) -> Matrix:
    """Smoothed first differences, in which composition shows and packing hardly does."""
    gap = max(1, spectra.shape[1] // 50)
    sums = np.cumsum(spectra, axis=1)
    return sums[:, 2 * gap :] - 2 * sums[:, gap:-gap] + sums[:, : -2 * gap] if sums.shape[1] > 2 else spectra


def _bad_scans(standards: Standards, model: Model, limit: float) -> Mask:
    """Start from the standards nearest the median, so that two faults cannot hide each other, and admit the rest."""
    count, differences = len(standards), standards.master - standards.slave
    if count < FEWEST_TO_JUDGE:
        return np.zeros(count, dtype=bool)
    residuals = differences - np.median(differences, axis=0)
    sizes = np.linalg.norm([residuals, np.diff(residuals, prepend=residuals[:, :1])], axis=2)
    oddness = (sizes / (np.median(sizes, axis=1, keepdims=True) + np.finfo(float).tiny)).max(axis=0)
    trusted = np.zeros(count, dtype=bool)
    trusted[np.argsort(oddness)[: int(np.ceil(_TRUSTED_SHARE * count))]] = True
    while not trusted.all():
        admitted = ~trusted & (_distances(differences, trusted, model) < limit * max(1, 10 / count) ** 2)
        if not admitted.any():
            break
        trusted |= admitted
    return ~trusted


def _distances(differences: Matrix, trusted: Mask, model: Model) -> Vector:
    """Of each difference from the trusted ones, as a multiple of a trusted one's while it is held out."""
    harmless = model.harmless

    def envelope(rows: Indices) -> Envelope:
        covariance = difference_covariance(differences[rows])
        return Envelope.of(
            differences[rows].mean(axis=0), Covariance(covariance.rows, covariance.floor + harmless.floor)
        )

    rows = np.flatnonzero(trusted)
    rows = rows[:: 1 + len(rows) // _MOST_TRUSTED]
    folds = [rows[fold::10] for fold in range(min(10, len(rows)))]
    held_out = np.concatenate(
        [envelope(np.setdiff1d(rows, fold)).distance(differences[fold]) for fold in folds]
    )
    return np.asarray(envelope(rows).distance(differences) / (np.median(held_out) + 1))
