"""The lab as it is on record: what the finish step reads for stored scans."""

from collections.abc import Callable, Sequence

from nird.data.findings import CAUSES, Finding
from nird.data.results import Result
from nird.lab.finish import Draft
from nird.store import StoreReader
from nird.store.decisions import Correction, Scope, scope_of, stored_corrections
from nird.store.result_rows import Entry

# From a new entry and the findings that are kept for it, to all that stand against it.
Judge = Callable[[Entry, list[Finding]], list[Finding]]


class RecordedState:
    """What stood when these results were stored, for computing them again. `recorded` has the latest revisions last.

    A correction for a drift would spoil the scans from before it, so each keeps the one that it had, unless
    `latest_correction` is set.
    """

    def __init__(
        self, store: StoreReader, recorded: Sequence[Entry], judge: Judge | None = None, latest_correction: bool = False
    ) -> None:
        self._corrections = stored_corrections(store)
        self._judge = judge
        self._latest_correction = latest_correction
        by_number = {str(correction.id): correction for correction in self._corrections}
        self._had: dict[tuple[int, str], Correction] = {}
        self._kept: dict[tuple[int, str | None], dict[str, Finding]] = {}
        for entry in recorded:
            result = entry.result
            # A revision under a model that had no successor to it yet does not end a correction for good.
            if result.correction in by_number:
                self._had[entry.measurement, result.property] = by_number[result.correction]
            kept = {finding.code: finding for finding in entry.findings if CAUSES[finding.code].is_kept}
            self._kept.setdefault((entry.measurement, result.property), {}).update(kept)
            self._kept.setdefault((entry.measurement, None), {}).update(kept)

    def had_correction(self, measurement: int, name: str) -> Correction | None:
        """The last that a result of this measurement and property was given."""
        return self._had.get((measurement, name))

    def correction_for(self, measurement: int, result: Result) -> Correction | None:
        """The one that `correction_in` gives for the result's scope."""
        return self.correction_in(scope_of(result), measurement)

    def correction_in(self, scope: Scope, measurement: int) -> Correction | None:
        """The one that it had or, under another model or transfer, the one that was worked out again from that."""
        _, _, name, _, _ = scope
        had = self.had_correction(measurement, name)
        if not (had or self._latest_correction):
            return None
        fitting = [correction for correction in self._corrections if correction.scope() == scope]
        if had and not self._latest_correction:
            fitting = [had] if had in fitting else [each for each in fitting if each.root() == had.root()]
        return fitting[-1] if fitting else None

    def standing_findings(self, drafts: Sequence[Draft], entries: Sequence[Entry]) -> list[list[Finding]]:
        """Those on record that a spectrum cannot show again, and what the judge makes of them."""
        standing = []
        for entry in entries:
            # A property that the earlier model lacked takes those of the whole scan.
            of_scan = self._kept.get((entry.measurement, None), {})
            kept = list(self._kept.get((entry.measurement, entry.result.property), of_scan).values())
            standing.append(self._judge(entry, kept) if self._judge else kept)
        return standing
