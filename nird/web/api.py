"""Answers for programs: JSON and CSV."""

from collections.abc import Iterator
from typing import Any

import orjson
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from nird.data.results import COLUMNS, PRODUCTION, csv_lines
from nird.errors import NirdError
from nird.store.result_search import NEWEST, ListedResult, ResultFilter, newest_results, result_pages
from nird.web.dashboard import Dashboard
from nird.web.failed_files import file_rows
from nird.web.parameters import PAGE_ROWS, named_result, query_number, query_text, query_time

MOST_ROWS = 5000


def as_json(content: object, code: int = 200) -> Response:
    """A JSON answer with this status code."""
    return Response(orjson.dumps(content), code, media_type="application/json")


def status(dashboard: Dashboard, _: Request) -> Response:
    """All that `nird status --json` prints."""
    return as_json(dashboard.status())


def health(dashboard: Dashboard, request: Request) -> Response:
    """200 if the store can be read. With `?lab`, only if the lab is healthy too."""
    found = dashboard.status()
    failed = "lab" in request.query_params and not found.healthy
    return as_json({"healthy": found.healthy, "daemon": found.daemon}, 503 if failed else 200)


def results(dashboard: Dashboard, request: Request) -> Response:
    """A page of results, newest first, and the `before` that asks for the next page."""
    limit = _limit_of(request)
    before = query_number(request, "before", NEWEST)
    with dashboard.store() as store:
        rows = newest_results(store, _filter_of(request), limit + 1, before)
    # The one row beyond the limit tells whether there is another page.
    older = rows[limit - 1].sequence if len(rows) > limit else None
    return as_json({"results": list(map(_fields, rows[:limit])), "before": older})


def result(dashboard: Dashboard, request: Request) -> Response:
    """One result, by its ID."""
    with dashboard.store() as store:
        return as_json(_fields(named_result(request, store)))


def spectrum(dashboard: Dashboard, request: Request) -> Response:
    """The spectrum behind a result, as the instrument gave it."""
    with dashboard.store() as store:
        row = named_result(request, store)
        try:
            found = dashboard.spectrum(store, row.result.result_id)
        except NirdError as error:
            raise HTTPException(404, str(error)) from error
    return as_json({"x_unit": found.x_unit, "y_kind": found.y_kind, "x": found.x.tolist(), "y": found.y[0].tolist()})


def charts(dashboard: Dashboard, request: Request) -> Response:
    """The control charts, of one instrument or of all."""
    return as_json({"charts": dashboard.charts(query_text(request, "instrument"))})


def files(dashboard: Dashboard, request: Request) -> Response:
    """A page of the rejected and unmatched files, newest first."""
    limit = _limit_of(request)
    skip = query_number(request, "skip", 0)
    with dashboard.store() as store:
        rows = file_rows(store, limit, skip)
    return as_json({"files": [row._asdict() for row in rows]})


def download(dashboard: Dashboard, request: Request) -> Response:
    """The current production results as CSV, oldest first, sent while they are read."""
    wanted = _filter_of(request)._replace(since=query_time(request, "since"), kinds=PRODUCTION, current=True)
    dashboard.store().close()  # a store that cannot be opened must fail before the header is sent

    def lines() -> Iterator[str]:
        # The byte order mark makes Excel read UTF-8.
        yield "\ufeff" + ",".join(COLUMNS) + "\r\n"
        with dashboard.store() as store:
            for page in result_pages(store, wanted):
                yield "\r\n".join(csv_lines(page)) + "\r\n"

    headers = {"Content-Disposition": 'attachment; filename="nird-results.csv"'}
    return StreamingResponse(lines(), media_type="text/csv", headers=headers)


def _limit_of(request: Request) -> int:
    return query_number(request, "limit", PAGE_ROWS, least=1, most=MOST_ROWS)


def _filter_of(request: Request) -> ResultFilter:
    return ResultFilter(
        sample=query_text(request, "sample") or None, instrument=query_text(request, "instrument") or None
    )


def _fields(row: ListedResult) -> dict[str, Any]:
    return row.result._asdict() | {"superseded": row.superseded}
