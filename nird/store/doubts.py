"""Doubts: the periods in which an instrument's results for a product and property could not be trusted."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import orjson

from nird.store.connection import Ledger, StoreReader, placeholders

Ending = Literal[
    "",  # it still stands
    "gone",  # the cause has passed
    "refuted",  # evidence showed that nothing was wrong
    "corrected",
    "accepted",  # by a person's word
    "replaced",  # the model, transfer or correction that it was found under is no longer applied
]


class Doubt(NamedTuple):
    """One reason to doubt one series, over one period. Scans are told by their measurement's number."""

    code: str  # of its finding
    instrument: str
    product: str
    property: str
    model: str  # what was applied when it was found, as in results
    transfer: str
    correction: str
    since: str
    first_scan: int | None  # None if only the time is known
    bias: float | None  # true minus predicted, if it can be estimated
    half_width: float | None  # of a typical interval
    unit: str
    facts: Mapping[str, Any]  # for its sentence, and for whatever follows it up
    ending: Ending = ""
    until: float | None = None  # seconds since 1970, by the instrument's clock
    end_scan: int | None = None  # the first after it
    ended_by: int | None = None  # the correction
    id: int | None = None

    def is_against(self, product: str, name: str) -> bool:
        """Whether it was found in the series of this product and property."""
        return self.product == product and self.property == name


_COLUMNS = ", ".join(Doubt._fields)
_FACTS = list(Doubt._fields).index("facts")


def save_doubt(store: Ledger, doubt: Doubt) -> Doubt:
    """Add it, or replace the one with its `id`. Return it with its `id`."""
    cells = (*doubt[:_FACTS], orjson.dumps(doubt.facts).decode(), *doubt[_FACTS + 1 :])
    number = store.insert(f"INSERT OR REPLACE INTO doubts ({_COLUMNS}) VALUES ({placeholders(cells)})", *cells)
    return doubt._replace(id=number)


def replace_doubts(store: Ledger, instrument: str, code: str, doubts: Iterable[Doubt], *, only_open: bool) -> None:
    """Put these in the place of an instrument's doubts with this code."""
    sql = "DELETE FROM doubts WHERE instrument = ? AND code = ? AND (NOT ? OR ending = '')"
    store.query(sql, instrument, code, only_open)
    for doubt in doubts:
        save_doubt(store, doubt._replace(id=None))


def open_doubts(store: StoreReader, instrument: str, code: str | None = None) -> list[Doubt]:
    """Those that stand against an instrument, oldest first."""
    return _doubts_where(store, "instrument = ? AND ending = '' AND (?2 IS NULL OR code = ?2)", instrument, code)


def recent_doubts(store: StoreReader, instrument: str, time: float, scan: int) -> list[Doubt]:
    """Those that had not ended before this time and this scan."""
    return _doubts_where(
        store, "instrument = ? AND (ending = '' OR until >= ? OR end_scan > ?)", instrument, time, scan
    )


def all_doubts(store: StoreReader, instrument: str) -> list[Doubt]:
    """An instrument's whole history, oldest first."""
    return _doubts_where(store, "instrument = ?", instrument)


def _doubts_where(store: StoreReader, condition: str, *parameters: object) -> list[Doubt]:
    if not store.knows_trust:
        return []
    rows = store.query(f"SELECT {_COLUMNS} FROM doubts WHERE {condition} ORDER BY id", *parameters)
    return [Doubt._make((*row[:_FACTS], orjson.loads(row[_FACTS]), *row[_FACTS + 1 :])) for row in rows]
