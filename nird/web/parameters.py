"""What an address asks for."""

from datetime import datetime

from starlette.exceptions import HTTPException
from starlette.requests import Request

from nird.errors import UsageError
from nird.store import StoreReader
from nird.web import queries

MOST_CHARACTERS = 1000


def text(request: Request, name: str) -> str:
    given = request.query_params.get(name, "")
    if len(given) > MOST_CHARACTERS or "\0" in given:
        raise UsageError(f"{name} takes text of up to {MOST_CHARACTERS} characters")
    return given


def number(request: Request, name: str, default: int, least: int = 0, most: int = queries.NEWEST) -> int:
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


def named_result(request: Request, store: StoreReader) -> queries.Row:
    result_id = request.path_params["result_id"]
    if row := queries.by_id(store, result_id):
        return row
    raise HTTPException(404, f'the store holds no result "{result_id}"')
