"""Who may see the dashboard, and what a browser may do with its pages."""

import base64
import re
import time
from collections import Counter
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_GUESSES = 20  # a minute, from one address
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_HOST = re.compile(r"(?:\[([0-9a-f:]+)\]|([a-z0-9.-]+))(?::\d+)?")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Asks for the password if there is one, and else for a loopback name in the Host header.

    A foreign page can point its own name at this machine, but cannot change that header and has no password.
    """

    def __init__(self, app: ASGIApp, password: str | None) -> None:
        self._app, self._digest = app, sha256(password.encode(errors="surrogateescape")).digest() if password else None
        self._minute = 0
        self._guesses: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if self._digest is None:
            host = _HOST.fullmatch(headers.get("host", "").lower())
            if host and is_loopback(host[1] or host[2]):
                return None
            return PlainTextResponse("Without a password, nird answers only as localhost.\n", 400)
        if self._minute != (minute := int(time.monotonic() // 60)):
            self._minute, self._guesses = minute, Counter()
        client = scope["client"][0]
        if self._guesses[client] >= MOST_GUESSES:
            return PlainTextResponse("Too many wrong passwords; wait a minute.\n", 429, {"Retry-After": "60"})
        if given := headers.get("authorization"):
            # Digests, so that the time does not tell the password's length either.
            if compare_digest(sha256(_password_in(given)).digest(), self._digest):
                return None
            self._guesses[client] += 1
        challenge = {"WWW-Authenticate": 'Basic realm="nird", charset="UTF-8"'}
        return PlainTextResponse("Give the dashboard's password, with any user name.\n", 401, challenge)


def _password_in(authorization: str) -> bytes:
    scheme, _, encoded = authorization.partition(" ")
    try:
        return base64.b64decode(encoded).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
