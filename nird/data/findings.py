"""Findings: why a result is not `ok`. Each cause has a stable code, a sentence and what to do next."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Level = Literal["warning", "invalid"]
MOST_TAME_INPUT_Q = 30  # one such scan adds to the mean of ten about three times what good ones do together


class Finding(NamedTuple):
    """One thing that stands against a result.

    Attributes
    ----------
    code
        Names the cause, and never changes. docs/results.md lists the codes.
    level
        `warning`, or `invalid` if the value must not be reported.
    sentence
        What was found, for an operator. Its wording may change between versions.
    """

    code: str
    level: Level
    sentence: str

    @property
    def advice(self) -> str:
        """What to do next."""
        return CAUSES[self.code].advice


class Cause(NamedTuple):
    """A kind of finding. `template` is its sentence, with the facts of the case left open."""

    code: str
    template: str
    advice: str
    is_kept: bool  # it cannot be found again from the spectrum, so a replay keeps it
    is_doubt: bool  # it is against the instrument and not the scan, whose estimate therefore still counts

    def finding(self, level: Level, **facts: object) -> Finding:
        """A finding of this cause, with these facts in its sentence."""
        return Finding(self.code, level, self.template.format(**facts))


CAUSES: dict[str, Cause] = {}


def is_usable(findings: Sequence[Finding], input_q: float | None = None) -> bool:
    """Whether a result's estimate says something about the instrument, though its value may be withheld.

    A change of the instrument also excuses distances, if the scan's `input_q` is given and is not wild.
    """
    faults = {finding.code for finding in findings if finding.level == "invalid" and not CAUSES[finding.code].is_doubt}
    if faults and is_tame(input_q) and any(finding.code == INSTRUMENT_CHANGED.code for finding in findings):
        faults -= {UNUSUAL_SPECTRUM.code, HIGH_Q.code, HIGH_GH.code, HIGH_NH.code}
    return not faults


def is_tame(input_q: float | None) -> bool:
    """Whether a scan is no further from good ones than a change of the instrument may put it."""
    return input_q is not None and input_q <= MOST_TAME_INPUT_Q


def worst_of_each_doubt(findings: Iterable[Finding]) -> list[Finding]:
    """Without repeats. A doubt is worded anew as its estimate changes, so only its first at the worst level stays."""
    kept: dict[object, Finding] = {}
    for finding in findings:
        key = finding.code if CAUSES[finding.code].is_doubt else finding
        if key not in kept or (finding.level, kept[key].level) == ("invalid", "warning"):
            kept[key] = finding
    return list(kept.values())


def describe_bias(bias: float, unit: str) -> str:
    """Such as "read about 0.8 % high". A bias is the true value minus the predicted one."""
    return f"read about {describe_size(bias, unit)} {'low' if bias > 0 else 'high'}"


def describe_size(amount: float, unit: str) -> str:
    """To two digits, without its sign."""
    rounded = float(f"{abs(amount):.2g}")
    return f"{rounded:g} {unit}".strip()


def _cause(code: str, template: str, advice: str, *, is_kept: bool = False, is_doubt: bool = False) -> Cause:
    CAUSES[code] = Cause(code, template, advice, is_kept, is_doubt)
    return CAUSES[code]


# Found in the spectrum, by nird/prediction/verdicts.py.

MISSING_VALUES = _cause(
    "missing_values",
    "the spectrum has missing or impossible values",
    "Scan the sample again. If it recurs, check the instrument's export settings.",
)
FLAT_LINE = _cause(
    "flat_line",
    "the spectrum is a flat line",
    "Check the lamp and the sample cup, and scan again.",
)
UNUSUAL_SPECTRUM = _cause(
    "unusual_spectrum",
    "the spectrum is unlike {known}, most at {position:.6g} (input_q {distance:.3g}, limit {limit})",
    "Check that it is the right product and instrument, then repack the sample and scan again.",
)
FORCED_TRANSFER = _cause(
    "forced_transfer",
    "the transfer was forced despite its checks",
    "Fit the transfer again without --force, from more or better standards.",
)
NOT_PREPROCESSED = _cause(
    "not_preprocessed",
    "the spectrum cannot be preprocessed",
    "Scan again. If it recurs, check that the instrument exports the kind of signal that the model takes.",
)
HIGH_Q = _cause(
    "high_q",
    "the model does not explain the spectrum (Q {distance:.3g}, limit {limit:.3g})",
    "Look for foreign matter or a wrong temperature, and scan again. If it stays, have the sample analysed.",
)
HIGH_GH = _cause(
    "high_gh",
    "far from the centre of the calibration (GH {distance:.3g}, limit {limit:.3g})",
    "Have the sample analysed, and add it to the next calibration.",
)
HIGH_NH = _cause(
    "high_nh",
    "far from every calibration sample (NH {distance:.3g}, limit {limit:.3g})",
    "Have the sample analysed, and add it to the next calibration.",
)
OUT_OF_RANGE = _cause(
    "out_of_range",
    "outside the calibrated range, {low:.4g} to {high:.4g}",
    "Have the sample analysed, and add it to the next calibration.",
)
NEGATIVE_VALUE = _cause(
    "negative_value",
    "the estimate is negative, which no reference value was",
    "Report it as too low to measure, or have the sample analysed.",
)
UNLIKE_EVERY_CLASS = _cause(
    "unlike_every_class",
    "the spectrum is unlike every class (Q {distance:.3g}, limit {limit})",
    "Scan again. If it stays, identify the material in another way.",
)
NO_CLEAR_CLASS = _cause(
    "no_clear_class",
    "no class is clearly the best: the scores lie in the dead zone",
    "Scan again. If it stays, the sample may be a mixture: identify it in another way.",
)
NO_CALIBRATION_SET = _cause(
    "no_calibration_set",
    "the model has no calibration spectra, so there is no interval and the {checks} checks could not run",
    "Import the model again with its calibration spectra and reference values.",
)

# Found in a run of scans, by nird/prediction/changes.py.

INSTRUMENT_CHANGED = _cause(
    "instrument_changed",
    "the instrument has changed since {since} ({change}), so results {effect}, until {remedy}",
    "Have the instrument checked, then repair it, fit a new transfer or accept a correction. Run `nird recall`.",
    is_doubt=True,
)

# Found when a scan arrives, by nird/lab/predictions.py, routes.py and admission.py.

WRONG_MATERIAL = _cause(
    "wrong_material",
    'the material must be "{material}", but it was {found}',
    "Check the sample against its label, and scan it under the right product.",
    is_kept=True,
)
WRONG_SERIAL = _cause(
    "wrong_serial",
    'the file is from serial number "{stated}", not "{expected}"',
    "Put the file in the folder of the instrument that measured it, or correct `serial` in the configuration.",
    is_kept=True,
)
REPEATED_VALUES = _cause(
    "repeated_values",
    'the same values as sample "{sample_id}" of {measured_at}: a stuck export or a copy',
    "Scan the sample again. If it recurs, restart the instrument's software.",
    is_kept=True,
)
REPLACES_RESULT = _cause(
    "replaces_result",
    "it replaces the result that this file gave before it was complete",
    "Use this result, and withdraw the earlier one from the same file.",
    is_kept=True,
)

# Found from the state of the lab, by nird/lab/finish.py and nird/trust.

PREDATES_TRANSFER = _cause(
    "predates_transfer",
    "measured before the transfer was fitted",
    "Scan again if the instrument has changed since. If the scan is new, set the instrument's clock.",
)
CHECK_FAILED = _cause(
    "check_failed",
    'the check sample "{sample_id}" of {measured_at} failed: {failure}, until it passes or `nird baseline accept`',
    "Scan the check sample again. If it still fails, have the instrument serviced.",
    is_kept=True,
    is_doubt=True,
)
CHECK_OVERDUE = _cause(
    "check_overdue",
    "the check sample is overdue: {since}",
    "Scan the check sample.",
    is_kept=True,
)
UNVERIFIED_EVENT = _cause(
    "unverified_event",
    'the instrument is unverified since "{text}" at {since}, and how far off is unknown,'
    " until a check sample passes, ten scans show no change, or `nird baseline accept`",
    "Scan the check sample, or go on scanning routine samples.",
    is_doubt=True,
)
LABORATORY_ALARM = _cause(
    "laboratory_alarm",
    "laboratory values are in alarm since {since} ({alarm}), so results {effect},"
    " until newer values agree, a correction from `nird monitor`, or `nird baseline accept`",
    "Look for a mistyped value. Then repair the instrument, or accept the correction that `nird monitor` proposes.",
    is_doubt=True,
)
CORRECTION_LOST = _cause(
    "correction_lost",
    "{correction} has no successor for this model and transfer since {since}, so results {effect}, until {remedy}",
    "Import ten new laboratory values, and accept the correction that `nird monitor` then proposes.",
    is_doubt=True,
)

# Found in a set of replicates, by nird/lab/averages.py.

REPLICATES_INVALID = _cause(
    "replicates_invalid",
    "every replicate is invalid: {reasons}",
    "Follow the advice on the replicates' own findings, and scan the whole set again.",
)
REPLICATES_DISAGREE = _cause(
    "replicates_disagree",
    "the replicates disagree{by_how_much}",
    "Mix the sample well, and scan the whole set again.",
)
REPLICATES_MIXED = _cause(
    "replicates_mixed",
    "the model, transfer or correction changed between the replicates",
    "Scan the whole set again, or replay it.",
)
REPLICATES_LEFT_OUT = _cause(
    "replicates_left_out",
    "invalid replicates were left out: {left_out} of {count}",
    "Scan the whole set again if the result is near a limit.",
)
REPLICATES_MISSING = _cause(
    "replicates_missing",
    "only {count} of {wanted} replicates arrived",
    "Scan the whole set again if the result is near a limit.",
)
