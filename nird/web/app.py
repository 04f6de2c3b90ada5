"""The addresses, and what an error looks like at each."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from nird.errors import NirdError, UsageError
from nird.web import api, pages
from nird.web.dashboard import Lab
from nird.web.metrics import metrics

ROUTES: dict[str, Callable[[Lab, Request], Response]] = {
    "/": pages.overview,
    "/results": pages.results,
    "/results/{result_id}": pages.result,
    "/results.csv": api.download,
    "/charts": pages.charts,
    "/files": pages.files,
    "/api/status": api.status,
    "/api/results": api.results,
    "/api/results/{result_id}": api.result,
    "/api/results/{result_id}/spectrum": api.spectrum,
    "/api/charts": api.charts,
    "/api/files": api.files,
    "/metrics": metrics,
    "/healthz": api.health,
}


def build_app(lab: Lab) -> Starlette:
    routes = [Route(path, partial(answer, lab)) for path, answer in ROUTES.items()]
    static = Mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    return Starlette(routes=[*routes, static], exception_handlers={HTTPException: _error, NirdError: _error})


def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code, message = error.status_code, error.detail
    else:
        code, message = 400 if isinstance(error, UsageError) else 503, str(error)
    if request.scope["path"].startswith(("/api/", "/healthz", "/metrics")):
        return api.as_json({"error": message}, code)
    return pages.error(message, code)
