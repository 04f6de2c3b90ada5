"""The pages."""

from datetime import datetime
from http import HTTPStatus
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from nird import __version__
from nird.daemon.status import describe_duration
from nird.errors import NirdError
from nird.reports.jinja import templates
from nird.store.result_search import EVERY_RESULT, NEWEST, ResultFilter, newest_results, samples_containing
from nird.store.results import entry_by_id
from nird.web.charts import lay_out
from nird.web.dashboard import Lab
from nird.web.failed_files import file_rows
from nird.web.geometry import curve
from nird.web.parameters import PAGE, named_result, number, text

LATEST = 20
MOST_SUGGESTIONS = 30
CHARTS_A_PAGE = 24


def overview(lab: Lab, _: Request) -> Response:
    status, alarms = lab.status(), [chart for chart in lab.charts() if chart.alarms]
    problems = list(filter(None, [*status.problems, status.failed_reload, lab.config_problem]))
    with lab.store() as store:
        rows = newest_results(store, EVERY_RESULT, LATEST)
    return _page(
        "overview.html", "/", status=status, problems=problems, alarms=alarms, rows=rows, decimals=lab.decimals()
    )


def results(lab: Lab, request: Request) -> Response:
    sample, instrument = text(request, "sample"), text(request, "instrument")
    before = number(request, "before", NEWEST)
    with lab.store() as store:
        # A pasted ID often has spaces around it, and a stored one seldom.
        if sample != sample.strip() and not newest_results(store, ResultFilter(sample=sample), 1):
            sample = sample.strip()
        wanted = ResultFilter(sample=sample or None, instrument=instrument or None)
        rows = newest_results(store, wanted, PAGE + 1, before)
        similar = samples_containing(store, sample, MOST_SUGGESTIONS) if sample and not rows else []
    return _page(
        "results.html",
        "/results",
        rows=rows[:PAGE],
        before=rows[PAGE - 1].sequence if len(rows) > PAGE else None,
        similar=similar,
        decimals=lab.decimals(),
        filters={"sample": sample, "instrument": instrument},
        instruments=dict.fromkeys(filter(None, [*lab.config().instruments, instrument])),
    )


def result(lab: Lab, request: Request) -> Response:
    with lab.store() as store:
        row = named_result(request, store)
        entry = entry_by_id(store, row.result.result_id)
        same_scan = ResultFilter(sample=row.result.sample_id, measurement=row.measurement)
        others = [each for each in newest_results(store, same_scan, PAGE) if each.sequence != row.sequence]
        try:
            spectrum = lab.spectrum(store, row.result.result_id)
            line, missing = curve(spectrum.x, spectrum.y[0]), "its values are missing"
            axes = ", ".join(each for each in (spectrum.y_kind, spectrum.x_unit) if each != "unknown")
        except NirdError as error:
            line, missing, axes = None, str(error), ""
    drawn: dict[str, Any] = {"curve": line, "missing": missing, "axes": axes}
    return _page(
        "result.html",
        "/results",
        row=row,
        findings=entry.findings if entry else (),
        others=others,
        decimals=lab.decimals(),
        **drawn,
    )


def charts(lab: Lab, request: Request) -> Response:
    instrument, skip = text(request, "instrument"), number(request, "skip", 0)
    found = sorted(lab.charts(instrument), key=lambda chart: not chart.alarms)[skip:]
    return _page(
        "charts.html",
        "/charts",
        charts=[(chart, lay_out(chart)) for chart in found[:CHARTS_A_PAGE]],
        skip=skip + CHARTS_A_PAGE if len(found) > CHARTS_A_PAGE else None,
        instrument=instrument,
        instruments=lab.config().instruments,
    )


def files(lab: Lab, request: Request) -> Response:
    skip = number(request, "skip", 0)
    with lab.store() as store:
        found = file_rows(store, PAGE + 1, skip)
    return _page("files.html", "/files", files=found[:PAGE], skip=skip + PAGE if len(found) > PAGE else None)


def error(message: str, code: int) -> Response:
    return _page("error.html", "", code, heading=HTTPStatus(code).phrase, message=message)


def _page(template: str, section: str, code: int = 200, **values: Any) -> Response:
    values |= {"section": section, "version": __version__, "now": datetime.now().astimezone()}
    return HTMLResponse(_TEMPLATES.get_template(template).render(values).encode(errors="replace"), code)


def _clock(moment: str) -> str:
    try:
        return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    except (ValueError, OverflowError):  # an instrument's clock at the year 1
        return moment


def _figure(value: float, digits: int = 4) -> str:
    return f"{value:{'.0f' if 10 ** (digits - 1) <= abs(value) < 1e12 else f'#.{digits}g'}}".replace("-", "−")


def _reported(value: float | str, decimals: int | None) -> str:
    """A value that the daemon rounded is never rounded again, even if the configuration has changed since."""
    if not isinstance(value, str) and decimals is not None and round(value, decimals) == value:
        return f"{value:.{decimals}f}"
    if isinstance(value, str) or float(f"{value:.9g}") == value:
        return str(value)
    return _figure(value)


def _shortened(name: str) -> str:
    return name if len(name) <= 28 else f"{name[:8]}…{name[-19:]}"


_TEMPLATES = templates(
    "nird.web", clock=_clock, figure=_figure, reported=_reported, span=describe_duration, shortened=_shortened
)
