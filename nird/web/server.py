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
from nird.web.dashboard import Lab

PASSWORD = "NIRD_WEB_PASSWORD"
MOST_CONNECTIONS = 256


def serve(config: Path, plugin_dirs: Sequence[Path], host: str, port: int, tell: Callable[[str], None]) -> None:
    password = read_secret(PASSWORD, PASSWORD)
    if not (password or is_loopback(host)):
        raise UsageError(
            f'--host "{host}" would show the results to other machines, so it needs a password;'
            f" set {PASSWORD}, or a systemd credential of that name"
        )
    lab = Lab(config, plugin_dirs)
    # So that the first visitor does not wait for SciPy and the check history. Pages report a store's faults.
    with suppress(NirdError):
        lab.charts()
    # A chart makes thousands of short-lived rows, which would set off many searches of all that is loaded.
    gc.freeze()
    gc.set_threshold(100_000)
    app = Guard(build_app(lab), password)
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with about(f"cannot listen on {name}:{port}"):
        listener = socket.create_server((host, port), family=family)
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
    tell(f"The dashboard is at http://{name}:{listener.getsockname()[1]}/")
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(settings).run([listener])
