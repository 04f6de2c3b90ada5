"""The findings of rows from schema 1, which holds only their sentences.

These patterns are the sentences of release 0.1.0. They do not follow later changes of wording.
"""

import re
from functools import lru_cache

from nird.data.findings import Finding, Level
from nird.data.results import Status

_FIGURES = r"\([^()]*\)"
# The code, its level, and its sentence. With no level, the cause is graded and the row does not say how.
_SENTENCES: list[tuple[str, Level | None, str]] = [
    ("missing_values", "invalid", "the spectrum has missing or impossible values"),
    ("flat_line", "invalid", "the spectrum is a flat line"),
    ("unlike_every_class", "invalid", f"the spectrum is unlike every class {_FIGURES}"),
    ("unusual_spectrum", None, f"the spectrum is unlike [^()]* {_FIGURES}"),
    ("forced_transfer", "warning", "the transfer was forced despite its checks"),
    ("not_preprocessed", "invalid", "the spectrum cannot be preprocessed"),
    ("high_q", None, f"the model does not explain the spectrum {_FIGURES}"),
    ("high_gh", None, f"far from the centre of the calibration {_FIGURES}"),
    ("high_nh", None, f"far from every calibration sample {_FIGURES}"),
    ("out_of_range", None, "outside the calibrated range, [^;]*"),
    ("no_clear_class", "invalid", "no class is clearly the best: [^;]*"),
    ("no_calibration_set", "warning", "the model has no calibration spectra, [^;]*"),
    # The identity model's own reasons stand in the brackets. No sentence that can follow ends in a bracket.
    (
        "wrong_material",
        "invalid",
        r'the material must be ".*?", but it was (?:identified as ".*?"|not identified .*\))',
    ),
    ("wrong_serial", "invalid", 'the file is from serial number ".*?", not ".*?"'),
    ("repeated_values", "invalid", 'the same values as sample ".*?: a stuck export or a copy'),
    ("replaces_result", "warning", "it replaces the result that this file gave before it was complete"),
    ("predates_transfer", "warning", "measured before the transfer was fitted"),
    ("check_failed", "warning", r'the check sample ".*?" of \S+ failed: .*?(?: is invalid| \+/- [^;]*)'),
    ("check_overdue", "warning", "the check sample is overdue: [^;]*"),
    ("replicates_invalid", "invalid", "every replicate is invalid: .*"),
    ("replicates_disagree", "invalid", "the replicates disagree[^;]*"),
    ("replicates_mixed", "invalid", "the model, transfer or correction changed between the replicates"),
    ("replicates_left_out", "warning", "invalid replicates were left out: [^;]*"),
    ("replicates_missing", "warning", r"only \d+ of \d+ replicates arrived"),
]
_LEVELS = {code: level for code, level, _ in _SENTENCES}


@lru_cache(1024)
def findings_in(reasons: str, status: Status) -> tuple[Finding, ...]:
    """The findings that a row's `reasons` state. A graded one is given the row's own level."""
    any_sentence = "|".join(f"(?P<{code}>{sentence})" for code, _, sentence in _SENTENCES)
    row_level: Level = "invalid" if status == "invalid" else "warning"
    findings = []
    # Users' text may hold the separator, so the sentences are matched and not split.
    for match in re.finditer(rf"(?:\A|; )(?:{any_sentence})(?=; |\Z)", reasons, re.DOTALL):
        code = str(match.lastgroup)
        findings.append(Finding(code, _LEVELS[code] or row_level, match[code]))
    return tuple(findings)
