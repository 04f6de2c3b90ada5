"""The watch over spectra that are given together, with no store: for `nird predict` and `nird validate`."""

from collections.abc import Iterable, Sequence

import numpy as np

from nird.data.findings import INSTRUMENT_CHANGED, Finding, describe_bias, describe_size, is_tame, is_usable
from nird.data.spectra import Matrix
from nird.prediction.assessment import Assessment
from nird.prediction.changes import Change, follow
from nird.prediction.watch import RUN, Watch

REMEDY = "it is repaired or has a new transfer"


class BatchWatch:
    """Follows an instrument through spectra in the order given, one batch after another."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._earlier_spectra: list[Matrix] = []
        self._earlier_ids: list[str] = []
        self._changes: dict[int, Change | None] = dict.fromkeys(range(len(watch.names)))
        self._since: dict[int, str] = {}

    def add_findings(self, spectra: Matrix, sample_ids: Sequence[str], assessments: Sequence[Assessment]) -> None:
        """Add a finding to each result that a change has moved, from the change's first scan in this batch on."""
        usable = _watched_rows(assessments, len(spectra))
        if not usable:
            return
        start = len(self._earlier_ids)
        watched = np.vstack([*self._earlier_spectra, spectra if len(usable) == len(spectra) else spectra[usable]])
        ids = self._earlier_ids + [sample_ids[row] for row in usable]
        for place, spells in follow(self._watch, watched, start, self._changes).items():
            self._changes[place] = None
            for spell in spells:
                if spell.first is not None:
                    self._since[place] = f'sample "{ids[spell.first]}"'
                for position, change in spell.states.items():
                    if position >= start and (spell.end is None or position < spell.end):
                        self._add(assessments[place], usable[position - start], place, change)
                if spell.end is None:
                    self._changes[place] = spell.last
        self._earlier_spectra = [watched[1 - RUN :]]
        self._earlier_ids = ids[1 - RUN :]

    def _add(self, assessment: Assessment, row: int, place: int, change: Change) -> None:
        own_half_width = assessment.half_widths[row]
        half_width = own_half_width if np.isfinite(own_half_width) else self._watch.half_widths[place]
        finding = change_finding(change, self._watch.units[place], half_width, self._since[place], REMEDY)
        assessment.findings[row] = (*assessment.findings.get(row, ()), finding)


def change_finding(change: Change, unit: str, half_width: float, since: str, remedy: str) -> Finding:
    """A warning, or invalid if the change's bias exceeds the result's `half_width`."""
    if change.signed_bias is None:
        effect = f"may be off by about {describe_size(change.bias, unit)}"
    else:
        effect = describe_bias(change.bias, unit)
    return INSTRUMENT_CHANGED.finding(
        "invalid" if abs(change.bias) > half_width else "warning",
        since=since,
        change=change.description,
        effect=effect,
        remedy=remedy,
    )


def is_watched(findings_by_property: Iterable[Sequence[Finding]], input_q: float | None) -> bool:
    """Whether the watch takes a scan. A large change spoils every scan, but one wild scan would spoil its whole run."""
    return any(map(is_usable, findings_by_property)) or is_tame(input_q)


def _watched_rows(assessments: Sequence[Assessment], count: int) -> list[int]:
    left_out = {
        row
        for row in assessments[0].findings
        if not is_watched([each.findings.get(row, ()) for each in assessments], assessments[0].input_q[row])
    }
    return [row for row in range(count) if row not in left_out]
