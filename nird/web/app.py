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
from nird.web.dashboard import Dashboard
from nird.web.metrics import metrics

ROUTES: dict[str, Callable[[Dashboard, Request], Response]] = {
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


def build_app(dashboard: Dashboard) -> Starlette:
    """The ASGI application. It lets anyone in, so wrap it in a `Guard`."""
    routes = [Route(path, partial(answer, dashboard)) for path, answer in ROUTES.items()]
    static = Mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    return Starlette(routes=[*routes, static], exception_handlers={HTTPException: _error, NirdError: _error})


def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code = error.status_code
        message = error.detail
    else:
        code = 400 if isinstance(error, UsageError) else 503
        message = str(error)
    if request.scope["path"].startswith(("/api/", "/healthz", "/metrics")):
        return api.as_json({"error": message}, code)
    return pages.error(message, code)
