"""What an address asks for."""

from datetime import datetime

from starlette.exceptions import HTTPException
from starlette.requests import Request

from nird.errors import UsageError
from nird.store import StoreReader
from nird.store.result_search import NEWEST, ListedResult, ResultFilter, newest_results

MOST_CHARACTERS = 1000
PAGE = 100  # rows


def text(request: Request, name: str) -> str:
    given = request.query_params.get(name, "")
    if len(given) > MOST_CHARACTERS or "\0" in given:
        raise UsageError(f"{name} takes text of up to {MOST_CHARACTERS} characters")
    return given


def number(request: Request, name: str, default: int, least: int = 0, most: int = NEWEST) -> int:
    given = text(request, name) or str(default)
    if not (given.isdecimal() and least <= int(given) <= most):
        raise UsageError(f'{name} takes a whole number from {least} to {most}; got "{given}"')
    return int(given)


def moment(request: Request, name: str) -> datetime | None:
    given = text(request, name)
    try:
        return datetime.fromisoformat(given).astimezone() if given else None
    except (ValueError, OverflowError):
        raise UsageError(f'{name} takes a time such as 2026-03-01 or 2026-03-01T14:00; got "{given}"') from None


def named_result(request: Request, store: StoreReader) -> ListedResult:
    result_id = request.path_params["result_id"]
    rows = newest_results(store, ResultFilter(result_id=result_id), limit=1)
    if rows:
        return rows[0]
    raise HTTPException(404, f'the store holds no result "{result_id}"')
