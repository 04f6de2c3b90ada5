"""Following an instrument from scan to scan: when a change begins, how far it moves a property, and when it is gone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nird.data.spectra import Matrix, Vector
from nird.prediction.watch import RUN, Explanation, Observations, Watch

# Biases as shares of the interval's half-width. One of a half must be seen within a run, noise and all.
MATERIAL_BIAS = 0.35
CERTAIN_MATERIAL_BIAS = 0.27  # where a change is certain, only an estimate that is too low can do harm
NEGLIGIBLE_BIAS = 0.18
FEWEST_SCANS = 3  # that must each show a change
STEADINESS_T = 6
CERTAIN_STEADINESS_T = 3  # stray light, for one, moves dark samples more than light ones
# An unexplained change is known only roughly, so it takes more: its possible error, as a share of the half-width.
UNEXPLAINED_ERROR = 0.55
UNEXPLAINED_ERROR_GONE = 0.45
# A new harvest is odd mostly in the ways that samples vary, and a run of like samples shares one sample's oddness.
LEAST_UNEXPLAINED_SHARE = 1 / 3
LEAST_VARIETY = 0.25
UNEXPLAINED = "a change that the standards do not explain"


@dataclass(frozen=True)
class Change:
    """What is known of a change, for one property. It is plain data, to be kept between batches."""

    description: str
    bias: float  # at present. Of an unexplained change, only a size
    patterns: tuple[int, ...] = ()  # none if it is unexplained
    weights: tuple[float, ...] = ()
    scans: int = 0  # since it began
    total_bias: float = 0.0  # over those

    @property
    def signed_bias(self) -> float | None:
        """None where only the size is known."""
        return self.bias if self.patterns else None


@dataclass
class Spell:
    """The rows in which a property is under one change."""

    first: int | None  # None if it began before these rows
    states: dict[int, Change] = field(default_factory=dict)  # as known at each row
    end: int | None = None  # the first row after it, once it is known to be gone
    last: Change = Change("", 0.0)  # as it now is or, once it is gone, over the whole spell


class Runs:
    """Scans, and what the watch sees in the run that ends at each of them from `start` on."""

    def __init__(self, watch: Watch, spectra: Matrix, start: int) -> None:
        self._watch = watch
        self.spectra = spectra
        self.start = start
        counts = np.minimum(np.arange(start, len(spectra)) + 1, RUN)
        means = watch.observe(_run_means(spectra, start))
        self.explanations = {start + row: found for row, found in watch.explain(means, counts).items()}
        sizes, self.unexplained_shares = watch.unexplained(means)
        self.unexplained_errors = watch.unexplained_errors(sizes)  # (rows from start, properties)

    @cached_property
    def scans(self) -> Observations:
        """Each by itself, which is needed only where a run shows something."""
        return self._watch.observe(self.spectra)


def follow(watch: Watch, spectra: Matrix, start: int, standing: Mapping[int, Change | None]) -> dict[int, list[Spell]]:
    """The spells of change in the rows from `start` on. The rows before are the scans that came just earlier.

    `standing` has the place of each property to follow, with the change that it is under already.
    """
    runs = Runs(watch, spectra, start)
    may_be_unexplained = runs.unexplained_errors.max(axis=0) > UNEXPLAINED_ERROR * watch.half_widths
    spells = {}
    for place, change in standing.items():
        is_quiet = not (change or runs.explanations or may_be_unexplained[place])
        spells[place] = [] if is_quiet else list(_Follower(watch, runs, place).spells(change))
    return spells


def _run_means(spectra: Matrix, start: int) -> Matrix:
    """For each row from `start` on, the mean of the run that ends with it."""
    means = np.empty((len(spectra) - start, spectra.shape[1]))
    total = spectra[max(start - RUN, 0) : start].sum(axis=0)
    # Row by row, which stays in the processor's cache and is faster than a cumulative sum down the columns.
    for row in range(start, len(spectra)):
        total += spectra[row]
        if row >= RUN:
            total -= spectra[row - RUN]
        np.multiply(total, 1 / min(row + 1, RUN), out=means[row - start])
    return means


class _Follower:
    """One property."""

    def __init__(self, watch: Watch, runs: Runs, place: int) -> None:
        self._watch = watch
        self._runs = runs
        self._place = place
        self._half_width = float(watch.half_widths[place])

    def spells(self, change: Change | None) -> Iterator[Spell]:
        spell = Spell(first=None)
        for row in range(self._runs.start, len(self._runs.spectra)):
            if change is None:
                change = self._begun(row)
                if change:
                    first = row + 1 - change.scans
                    spell = Spell(first, dict.fromkeys(range(first, row + 1), change))
                continue
            change = self._continued(row, change)
            spell.states[row] = change
            if self._is_gone(row, change):
                yield self._ended(row, spell, change)
                change = None
        if change:
            spell.last = change
            yield spell

    def _begun(self, row: int) -> Change | None:
        explanation = self._material_explanation(row)
        if explanation:
            return self._confirmed(row, explanation)
        if self._is_unexplained(row):
            error = self._unexplained_error(row)
            return Change(UNEXPLAINED, error, scans=RUN, total_bias=RUN * error)
        return None

    def _confirmed(self, row: int, explanation: Explanation) -> Change | None:
        """The change, if the run's scans bear out what its mean shows."""
        change = self._explained(explanation, Change("", 0.0))
        biases = self._scan_biases(row, change)

        # Step 1: it began at the most likely step up from no bias.
        fitness = np.cumsum(biases[::-1]) ** 2 / np.arange(1, len(biases) + 1)
        scans = 1 + int(fitness.argmax())
        bias = float(biases[-scans:].mean())

        # Step 2: one odd sample is no change.
        showing = np.sign(explanation.biases[self._place]) * biases[-scans:] > self._material_bias(explanation)
        if showing.sum() < FEWEST_SCANS:
            return None

        # Step 3: an instrument moves every scan alike, while samples that only resemble a change scatter.
        residuals = np.concatenate([biases[:-scans], biases[-scans:] - bias])
        standard_error = np.sqrt(residuals @ residuals / (len(biases) - 1) / scans)
        least_t = CERTAIN_STEADINESS_T if explanation.is_certain else STEADINESS_T
        if abs(bias) <= least_t * standard_error:
            return None

        # Step 4: scans of one lot are steady whatever their cause, so they need more.
        if not explanation.is_certain and self._watch.variety(self._run(row)) < LEAST_VARIETY:
            return None
        description = self._description(row, explanation, scans)
        return replace(change, description=description, bias=bias, scans=scans, total_bias=scans * bias)

    def _continued(self, row: int, change: Change) -> Change:
        scans = change.scans + 1
        description = change.description
        explanation = self._material_explanation(row)
        if explanation:
            change = self._explained(explanation, change)
            description = self._description(row, explanation, scans)
        if change.patterns:
            biases = self._scan_biases(row, change)[-scans:]
            bias = float(biases.mean())
            latest = float(biases[-1])
        else:
            bias = latest = self._unexplained_error(row)
        return Change(description, bias, change.patterns, change.weights, scans, change.total_bias + latest)

    def _is_gone(self, row: int, change: Change) -> bool:
        """Only a whole run clears it, and not by a mere loss of significance."""
        if row + 1 < RUN or change.scans < RUN or self._run_bias(row) > NEGLIGIBLE_BIAS * self._half_width:
            return False
        if not change.patterns:
            return change.bias < UNEXPLAINED_ERROR_GONE * self._half_width
        # The later half too, since a change that turns into its opposite passes through a mean of 0.
        later_half = self._scan_biases(row, change)[RUN // 2 :].mean()
        is_small = abs(change.bias) < NEGLIGIBLE_BIAS * self._half_width
        return bool(is_small and abs(later_half) < MATERIAL_BIAS * self._half_width and not self._is_unexplained(row))

    def _ended(self, row: int, spell: Spell, change: Change) -> Spell:
        """The last run was sound as a whole. If it starts with changed scans, those still belong to the spell."""
        sound = RUN
        total = change.total_bias - RUN * change.bias
        if change.patterns:
            biases = self._scan_biases(row, change)
            level = total / max(change.scans - RUN, 1)
            # The most likely step down from that level to none.
            sound = 1 + int(np.cumsum((level * (level / 2 - biases))[::-1]).argmax())
            total = change.total_bias - float(biases[-sound:].sum())
        scans = max(change.scans - sound, 1)
        spell.end = row + 1 - sound
        spell.last = replace(change, bias=total / scans, scans=scans, total_bias=total)
        return spell

    def _run_bias(self, row: int) -> float:
        """Its size, or 0 if no change is significant."""
        explanation = self._runs.explanations.get(row)
        return abs(float(explanation.biases[self._place])) if explanation else 0.0

    def _material_bias(self, explanation: Explanation) -> float:
        return (CERTAIN_MATERIAL_BIAS if explanation.is_certain else MATERIAL_BIAS) * self._half_width

    def _material_explanation(self, row: int) -> Explanation | None:
        explanation = self._runs.explanations.get(row)
        return explanation if explanation and self._run_bias(row) > self._material_bias(explanation) else None

    def _explained(self, explanation: Explanation, change: Change) -> Change:
        weights = explanation.weights[:, self._place]
        return replace(change, patterns=tuple(explanation.patterns.tolist()), weights=tuple(weights.tolist()))

    def _description(self, row: int, explanation: Explanation, scans: int) -> str:
        projections = self._runs.scans.projections[_run_ending_at(row)][-scans:]
        return self._watch.describe(explanation, projections.mean(axis=0))

    def _scan_biases(self, row: int, change: Change) -> Vector:
        projections = self._runs.scans.projections[_run_ending_at(row), change.patterns]
        return np.asarray(projections @ change.weights)

    def _unexplained_error(self, row: int) -> float:
        return float(self._runs.unexplained_errors[row - self._runs.start, self._place])

    def _is_unexplained(self, row: int) -> bool:
        if row + 1 < RUN or self._unexplained_error(row) <= UNEXPLAINED_ERROR * self._half_width:
            return False
        if self._runs.unexplained_shares[row - self._runs.start] < LEAST_UNEXPLAINED_SHARE:
            return False
        # A change with a name has had its bias estimated, and found small.
        if row in self._runs.explanations:
            return False
        return self._watch.variety(self._run(row)) >= LEAST_VARIETY

    def _run(self, row: int) -> Observations:
        return Observations(*(values[_run_ending_at(row)] for values in self._runs.scans))


def _run_ending_at(row: int) -> slice:
    return slice(max(row + 1 - RUN, 0), row + 1)
