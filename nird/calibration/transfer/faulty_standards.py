"""Finding swapped labels and bad scans among the standards."""

import numpy as np

from nird.chemometrics.components import principal_components
from nird.chemometrics.envelope import FOLDS, Envelope
from nird.chemometrics.nuisance import Covariance, difference_covariance
from nird.data.spectra import Indices, Mask, Matrix, Vector, ids_where, usable_rows
from nird.model.model import Model
from nird.plugin_api.contracts import Standards

FEWEST_TO_JUDGE = 5
# A relabelling must make the standards this much likelier, in log units for each standard that it moves.
SWAP_EVIDENCE = 4.0
# A bad scan's difference is this many times further out than is typical; more among under ten standards.
BAD_SCAN_DISTANCE = 20
_FEATURES = 10
_MOST_TRUSTED = 40


def faulty_standards(standards: Standards, model: Model) -> dict[str, str]:
    """The standards to leave out, each with its reason."""
    usable = usable_rows(standards.master) & usable_rows(standards.slave)
    faults = dict.fromkeys(ids_where(standards.ids, ~usable), "a scan has missing or impossible values")
    standards = standards.take(np.flatnonzero(usable))
    if len(standards) < FEWEST_TO_JUDGE:
        return faults
    # A gross fault would distort the search for swaps, and a swap looks like a mild fault: hence this order.
    oddness = _oddness(standards, model)
    swaps = _swaps(standards, oddness > 25 * BAD_SCAN_DISTANCE, model)
    for row, other in swaps.items():
        partner = standards.ids[other]
        faults[standards.ids[row]] = f'its slave scan matches the master scan of "{partner}"; are labels swapped?'
    if swaps:
        standards = standards.take(np.setdiff1d(np.arange(len(standards)), list(swaps)))
        oddness = _oddness(standards, model)
    bad = ids_where(standards.ids, oddness >= BAD_SCAN_DISTANCE)
    return faults | dict.fromkeys(bad, "its two scans differ far more than the other standards'; is one a bad scan?")


def _swaps(standards: Standards, gross: Mask, model: Model) -> dict[int, int]:
    """For each slave scan that clearly belongs to another master scan, that scan's row."""
    known = model.calibration if model.calibration_ids else standards.master[~gross]
    components = principal_components(_slopes(known[:: 1 + len(known) // 500]))
    master, slave = (_slopes(each) @ components.basis[:_FEATURES].T for each in (standards.master, standards.slave))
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


def _oddness(standards: Standards, model: Model) -> Vector:
    """0 for a sound standard; else how far out its difference is, as a multiple of a typical one's.

    It starts from the standards nearest the median, so that two faults cannot hide each other, and admits the rest.
    """
    count, differences = len(standards), standards.master - standards.slave
    oddness = np.zeros(count)
    if count < FEWEST_TO_JUDGE:
        return oddness
    roughness = np.diff(differences, prepend=differences[:, :1])
    order = np.argsort(np.maximum(_relative_size(differences), _relative_size(roughness)))
    oddness[order[max(4, count // 2 + 1) :]] = np.inf
    # A sample that is extreme on both instruments differs more between them, through no fault.
    extremeness = np.maximum(1, np.minimum(_relative_size(standards.master), _relative_size(standards.slave)))
    while (doubted := oddness > 0).any():
        distances = _distances(differences, ~doubted, model) / extremeness / max(1, 10 / count) ** 2
        oddness = np.where(doubted & (distances >= BAD_SCAN_DISTANCE), distances, 0)
        if oddness[doubted].all():
            break
    return oddness


def _relative_size(rows: Matrix) -> Vector:
    """Each row's squared distance from the median row, as a multiple of the median of those."""
    squares = np.square(rows - np.median(rows, axis=0)).sum(axis=1)
    return np.asarray(squares / max(np.median(squares), 1e-12 * squares.max(), np.finfo(float).tiny))


def _distances(differences: Matrix, trusted: Mask, model: Model) -> Vector:
    """Of each difference from the trusted ones, as a multiple of a trusted one's while it is held out."""
    harmless = model.tolerated_variation

    def envelope(rows: Indices) -> Envelope:
        covariance = difference_covariance(differences[rows])
        return Envelope.of(
            differences[rows].mean(axis=0), Covariance(covariance.rows, covariance.floor + harmless.floor)
        )

    rows = np.flatnonzero(trusted)
    rows = rows[:: 1 + len(rows) // _MOST_TRUSTED]
    folds = [rows[fold::FOLDS] for fold in range(min(FOLDS, len(rows)))]
    held_out = np.concatenate([envelope(np.setdiff1d(rows, fold)).sizes(differences[fold]) for fold in folds])
    return envelope(rows).scaled_to(held_out).distance(differences)
