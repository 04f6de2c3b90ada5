"""What an address asks for."""

from datetime import datetime

from starlette.exceptions import HTTPException
from starlette.requests import Request

from nird.errors import UsageError
from nird.store import StoreReader
from nird.store.result_search import NEWEST, ListedResult, ResultFilter, newest_results

MOST_CHARACTERS = 1000
PAGE_ROWS = 100


def query_text(request: Request, name: str) -> str:
    """A parameter of the query, or the empty string."""
    given = request.query_params.get(name, "")
    if len(given) > MOST_CHARACTERS or "\0" in given:
        raise UsageError(f"{name} takes text of up to {MOST_CHARACTERS} characters")
    return given


def query_number(request: Request, name: str, default: int, least: int = 0, most: int = NEWEST) -> int:
    """A parameter that is a whole number from `least` to `most`."""
    given = query_text(request, name) or str(default)
    if not (given.isdecimal() and least <= int(given) <= most):
        raise UsageError(f'{name} takes a whole number from {least} to {most}; got "{given}"')
    return int(given)


def query_time(request: Request, name: str) -> datetime | None:
    """A parameter that is an ISO 8601 time, or None. One without a zone is local."""
    given = query_text(request, name)
    try:
        return datetime.fromisoformat(given).astimezone() if given else None
    except (ValueError, OverflowError):
        raise UsageError(f'{name} takes a time such as 2026-03-01 or 2026-03-01T14:00; got "{given}"') from None


def named_result(request: Request, store: StoreReader) -> ListedResult:
    """The result whose ID is in the path. An unknown ID gives 404."""
    result_id = request.path_params["result_id"]
    rows = newest_results(store, ResultFilter(result_id=result_id), limit=1)
    if rows:
        return rows[0]
    raise HTTPException(404, f'the store holds no result "{result_id}"')
