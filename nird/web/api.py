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
from nird.web.dashboard import Lab
from nird.web.failed_files import file_rows
from nird.web.parameters import PAGE, moment, named_result, number, text

MOST_ROWS = 5000


def as_json(content: object, code: int = 200) -> Response:
    return Response(orjson.dumps(content), code, media_type="application/json")


def status(lab: Lab, _: Request) -> Response:
    return as_json(lab.status())


def health(lab: Lab, request: Request) -> Response:
    """200 if the store can be read. With `?lab`, only if the lab is healthy too."""
    found = lab.status()
    failed = "lab" in request.query_params and not found.healthy
    return as_json({"healthy": found.healthy, "daemon": found.daemon}, 503 if failed else 200)


def results(lab: Lab, request: Request) -> Response:
    limit, before = number(request, "limit", PAGE, 1, MOST_ROWS), number(request, "before", NEWEST)
    with lab.store() as store:
        rows = newest_results(store, _filter_of(request), limit + 1, before)
    older = rows[limit - 1].sequence if len(rows) > limit else None
    return as_json({"results": list(map(_fields, rows[:limit])), "before": older})


def result(lab: Lab, request: Request) -> Response:
    with lab.store() as store:
        return as_json(_fields(named_result(request, store)))


def spectrum(lab: Lab, request: Request) -> Response:
    with lab.store() as store:
        row = named_result(request, store)
        try:
            found = lab.spectrum(store, row.result.result_id)
        except NirdError as error:
            raise HTTPException(404, str(error)) from error
    return as_json({"x_unit": found.x_unit, "y_kind": found.y_kind, "x": found.x.tolist(), "y": found.y[0].tolist()})


def charts(lab: Lab, request: Request) -> Response:
    return as_json({"charts": lab.charts(text(request, "instrument"))})


def files(lab: Lab, request: Request) -> Response:
    limit = number(request, "limit", PAGE, 1, MOST_ROWS)
    with lab.store() as store:
        found = file_rows(store, limit, number(request, "skip", 0))
    return as_json({"files": [each._asdict() for each in found]})


def download(lab: Lab, request: Request) -> Response:
    wanted = _filter_of(request)._replace(since=moment(request, "since"), kinds=PRODUCTION, current=True)
    lab.store().close()  # a store that cannot be opened must fail before the header is sent

    def lines() -> Iterator[str]:
        # The byte order mark makes Excel read UTF-8.
        yield "\ufeff" + ",".join(COLUMNS) + "\r\n"
        with lab.store() as store:
            for page in result_pages(store, wanted):
                yield "\r\n".join(csv_lines(page)) + "\r\n"

    headers = {"Content-Disposition": 'attachment; filename="nird-results.csv"'}
    return StreamingResponse(lines(), media_type="text/csv", headers=headers)


def _filter_of(request: Request) -> ResultFilter:
    return ResultFilter(sample=text(request, "sample") or None, instrument=text(request, "instrument") or None)


def _fields(row: ListedResult) -> dict[str, Any]:
    return row.result._asdict() | {"superseded": row.superseded}
