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
# From this distance, a scan is kept out of what the search for swaps takes as typical.
GROSS_DISTANCE = 25 * BAD_SCAN_DISTANCE
_MATCHING_ROUNDS = 3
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
    swaps = _swaps(standards, oddness > GROSS_DISTANCE, model)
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
    # Step 1: describe each scan by a few scores, with its own instrument's mean removed.
    known = model.calibration if model.calibration_ids else standards.master[~gross]
    stride = 1 + len(known) // 500
    basis = principal_components(_slopes(known[::stride])).basis[:_FEATURES]
    master = _slopes(standards.master) @ basis.T
    slave = _slopes(standards.slave) @ basis.T
    master = master - master[~gross].mean(axis=0)
    slave = slave - slave[~gross].mean(axis=0)

    # Step 2: pair the scans at the least cost. Each pairing shows how closely the instruments agree in each score,
    # which sharpens the next.
    rows = np.arange(len(standards))
    squares = (slave[:, None] - master[None]) ** 2  # (slave scans, master scans, scores)
    spread = master[~gross].var(axis=0) + slave[~gross].var(axis=0) + np.finfo(float).tiny
    scale = spread / 4
    for _ in range(_MATCHING_ROUNDS):
        cost = np.log1p(squares / scale).sum(axis=2)
        match = _assignment(cost)
        scale = np.maximum(9 * np.median(squares[rows, match], axis=0), 4e-3 * spread)

    # Step 3: believe a cycle of relabellings only if it is clearly cheaper than the labels as given.
    gain = np.diag(cost) - cost[rows, match]
    swaps = {}
    for row in np.flatnonzero(match != rows).tolist():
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
    points = spectra.shape[1]
    if points <= 2:
        return spectra
    gap = max(1, points // 50)
    sums = np.cumsum(spectra, axis=1)
    return sums[:, 2 * gap :] - 2 * sums[:, gap:-gap] + sums[:, : -2 * gap]


def _oddness(standards: Standards, model: Model) -> Vector:
    """0 for a sound standard; else how far out its difference is, as a multiple of a typical one's."""
    count = len(standards)
    oddness = np.zeros(count)
    if count < FEWEST_TO_JUDGE:
        return oddness

    # Step 1: trust only the standards nearest the median, so that two faults cannot hide each other.
    differences = standards.master - standards.slave
    roughness = np.diff(differences, prepend=differences[:, :1])
    nearest_first = np.argsort(np.maximum(_relative_size(differences), _relative_size(roughness)))
    trusted_count = max(4, count // 2 + 1)
    oddness[nearest_first[trusted_count:]] = np.inf

    # Step 2: allowances. A sample that is extreme on both instruments differs more between them, through no fault.
    extremeness = np.maximum(1, np.minimum(_relative_size(standards.master), _relative_size(standards.slave)))
    few_standards_allowance = max(1, 10 / count) ** 2

    # Step 3: admit those near the trusted ones, until no more come in.
    while (doubted := oddness > 0).any():
        distances = _distances(differences, ~doubted, model) / extremeness / few_standards_allowance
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

    def envelope(rows: Indices) -> Envelope:
        covariance = difference_covariance(differences[rows])
        floor = covariance.floor + model.tolerated_variation.floor
        return Envelope.of(differences[rows].mean(axis=0), Covariance(covariance.rows, floor))

    rows = np.flatnonzero(trusted)
    rows = rows[:: 1 + len(rows) // _MOST_TRUSTED]
    folds = [rows[fold::FOLDS] for fold in range(min(FOLDS, len(rows)))]
    held_out = np.concatenate([envelope(np.setdiff1d(rows, fold)).sizes(differences[fold]) for fold in folds])
    return envelope(rows).scaled_to(held_out).distance(differences)
