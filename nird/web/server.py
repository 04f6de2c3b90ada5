"""The dashboard's process."""

import gc
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn

from nird.errors import NirdError, UsageError, about
from nird.plugin_api.credentials import read_secret
from nird.web.access import Guard, is_loopback
from nird.web.app import build_app
from nird.web.dashboard import Dashboard

PASSWORD_NAME = "NIRD_WEB_PASSWORD"
MOST_CONNECTIONS = 256


def serve(config: Path, plugin_dirs: Sequence[Path], host: str, port: int, tell: Callable[[str], None]) -> None:
    """Serve the dashboard until interrupted. `tell` gets its address once it listens."""
    password = read_secret(PASSWORD_NAME, PASSWORD_NAME)
    if not (password or is_loopback(host)):
        raise UsageError(
            f'--host "{host}" would show the results to other machines, so it needs a password;'
            f" set {PASSWORD_NAME}, or a systemd credential of that name"
        )
    dashboard = Dashboard(config, plugin_dirs)
    # So that the first visitor does not wait for SciPy and the check history. Pages report a store's faults.
    with suppress(NirdError):
        dashboard.charts()
    # A chart makes thousands of short-lived rows, which would set off many searches of all that is loaded.
    gc.freeze()
    gc.set_threshold(100_000)
    app = Guard(build_app(dashboard), password)
    is_ipv6 = ":" in host
    url_host = f"[{host}]" if is_ipv6 else host
    with about(f"cannot listen on {url_host}:{port}"):
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    settings = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=3,
    )
    bound_port = listener.getsockname()[1]
    tell(f"The dashboard is at http://{url_host}:{bound_port}/")
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(settings).run([listener])
