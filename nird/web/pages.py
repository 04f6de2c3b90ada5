"""The pages: what each one asks of the dashboard and hands to its template."""

from collections.abc import Sequence
from datetime import datetime
from http import HTTPStatus
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from nird import __version__
from nird.audit.recall import DoubtRecord
from nird.daemon.status import describe_duration
from nird.errors import NirdError
from nird.reports.jinja import templates
from nird.store import StoreReader
from nird.store.result_search import (
    EVERY_RESULT,
    NEWEST,
    ListedResult,
    ResultFilter,
    newest_results,
    samples_containing,
)
from nird.store.results import entry_by_id
from nird.web import formats
from nird.web.chart_layout import lay_out
from nird.web.dashboard import Dashboard
from nird.web.failed_files import file_rows
from nird.web.geometry import curve
from nird.web.parameters import PAGE_ROWS, named_result, query_number, query_text

LATEST_ROWS = 20
MOST_SUGGESTIONS = 30
CHARTS_A_PAGE = 24

_TEMPLATES = templates(
    "nird.web",
    clock=formats.clock,
    commands=formats.commands,
    figure=formats.figure,
    reported=formats.reported,
    shortened=formats.shortened,
    span=describe_duration,
)


def overview(dashboard: Dashboard, _: Request) -> Response:
    """The lab's health, its alarms and the latest results."""
    status = dashboard.status()
    alarms = [chart for chart in dashboard.charts() if chart.alarms]
    problems = list(filter(None, [*status.problems, status.failed_reload, dashboard.config_problem]))
    with dashboard.store() as store:
        rows = newest_results(store, EVERY_RESULT, LATEST_ROWS)
        doubted = _doubted_since(store, rows)
    return _page(
        "overview.html",
        "/",
        status=status,
        problems=problems,
        alarms=alarms,
        rows=rows,
        doubted=doubted,
        decimals=dashboard.decimals(),
    )


def results(dashboard: Dashboard, request: Request) -> Response:
    """A page of results, newest first. A sample that has none gets suggestions."""
    sample = query_text(request, "sample")
    instrument = query_text(request, "instrument")
    before = query_number(request, "before", NEWEST)
    with dashboard.store() as store:
        # A pasted ID often has spaces around it, and a stored one seldom.
        if sample != sample.strip() and not newest_results(store, ResultFilter(sample=sample), 1):
            sample = sample.strip()
        wanted = ResultFilter(sample=sample or None, instrument=instrument or None)
        rows = newest_results(store, wanted, PAGE_ROWS + 1, before)
        similar = samples_containing(store, sample, MOST_SUGGESTIONS) if sample and not rows else []
        doubted = _doubted_since(store, rows)
    return _page(
        "results.html",
        "/results",
        rows=rows[:PAGE_ROWS],
        doubted=doubted,
        before=rows[PAGE_ROWS - 1].sequence if len(rows) > PAGE_ROWS else None,
        similar=similar,
        decimals=dashboard.decimals(),
        filters={"sample": sample, "instrument": instrument},
        instruments=dict.fromkeys(filter(None, [*dashboard.config().instruments, instrument])),
    )


def result(dashboard: Dashboard, request: Request) -> Response:
    """One result, with its findings, its spectrum and the other results of its scan."""
    with dashboard.store() as store:
        row = named_result(request, store)
        entry = entry_by_id(store, row.result.result_id)
        same_scan = ResultFilter(sample=row.result.sample_id, measurement=row.measurement)
        others = [other for other in newest_results(store, same_scan, PAGE_ROWS) if other.sequence != row.sequence]
        doubted = _doubted_since(store, [row, *others])
        drawn = _spectrum_panel(dashboard, store, row.result.result_id)
    return _page(
        "result.html",
        "/results",
        row=row,
        findings=entry.findings if entry else (),
        others=others,
        doubted=doubted,
        decimals=dashboard.decimals(),
        **drawn,
    )


def charts(dashboard: Dashboard, request: Request) -> Response:
    """A page of control charts, those with an alarm first."""
    instrument = query_text(request, "instrument")
    skip = query_number(request, "skip", 0)
    alarms_first = sorted(dashboard.charts(instrument), key=lambda chart: not chart.alarms)
    remaining = alarms_first[skip:]
    return _page(
        "charts.html",
        "/charts",
        charts=[(chart, lay_out(chart)) for chart in remaining[:CHARTS_A_PAGE]],
        skip=skip + CHARTS_A_PAGE if len(remaining) > CHARTS_A_PAGE else None,
        instrument=instrument,
        instruments=dashboard.config().instruments,
    )


def files(dashboard: Dashboard, request: Request) -> Response:
    """A page of the rejected and unmatched files."""
    skip = query_number(request, "skip", 0)
    with dashboard.store() as store:
        rows = file_rows(store, PAGE_ROWS + 1, skip)
    next_skip = skip + PAGE_ROWS if len(rows) > PAGE_ROWS else None
    return _page("files.html", "/files", files=rows[:PAGE_ROWS], skip=next_skip)


def error(message: str, code: int) -> Response:
    """The page for an HTTP status code."""
    return _page("error.html", "", code, heading=HTTPStatus(code).phrase, message=message)


def _doubted_since(store: StoreReader, rows: Sequence[ListedResult]) -> set[str]:
    """The IDs of the results that went out as ok, and that a doubt has come to cover."""
    records = {name: DoubtRecord(store, name) for name in {row.result.instrument for row in rows}}
    sent_as_ok = [row for row in rows if row.result.status == "ok" and not row.superseded]
    return {
        row.result.result_id
        for row in sent_as_ok
        if records[row.result.instrument].against(row.result, row.measurement)
    }


def _spectrum_panel(dashboard: Dashboard, store: StoreReader, result_id: str) -> dict[str, Any]:
    """The curve and the name of its axes. The page shows `missing` only where there is no curve."""
    try:
        spectrum = dashboard.spectrum(store, result_id)
    except NirdError as problem:
        return {"curve": None, "missing": str(problem), "axes": ""}
    axes = ", ".join(name for name in (spectrum.y_kind, spectrum.x_unit) if name != "unknown")
    return {"curve": curve(spectrum.x, spectrum.y[0]), "missing": "its values are missing", "axes": axes}


def _page(template: str, section: str, code: int = 200, **values: Any) -> Response:
    values |= {"section": section, "version": __version__, "now": datetime.now().astimezone()}
    html = _TEMPLATES.get_template(template).render(values)
    return HTMLResponse(html.encode(errors="replace"), code)
