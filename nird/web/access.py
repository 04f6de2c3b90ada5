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

MOST_GUESSES_A_MINUTE = 20  # from one address
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:]+)\]|(?P<name>[a-z0-9.-]+))(?::\d+)?")


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Asks for the password if there is one, and else for a loopback name in the Host header.

    A foreign page can point its own name at this machine, but cannot change that header and has no password.
    """

    def __init__(self, app: ASGIApp, password: str | None) -> None:
        self._app = app
        self._digest = sha256(password.encode(errors="surrogateescape")).digest() if password else None
        self._minute = 0
        self._guesses: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on or refuse it. Either answer gets the security headers."""

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        responder = self._refusal(scope) or self._app
        await responder(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        if self._digest is None:
            return _host_refusal(scope)
        return self._password_refusal(scope, self._digest)

    def _password_refusal(self, scope: Scope, digest: bytes) -> Response | None:
        minute = int(time.monotonic() // 60)
        if minute != self._minute:
            self._minute = minute
            self._guesses.clear()
        client = scope["client"][0]
        if self._guesses[client] >= MOST_GUESSES_A_MINUTE:
            return PlainTextResponse("Too many wrong passwords; wait a minute.\n", 429, {"Retry-After": "60"})
        authorization = Headers(scope=scope).get("authorization")
        if authorization:
            # Digests, so that the time does not tell the password's length either.
            if compare_digest(sha256(_password_in(authorization)).digest(), digest):
                return None
            self._guesses[client] += 1
        challenge = {"WWW-Authenticate": 'Basic realm="nird", charset="UTF-8"'}
        return PlainTextResponse("Give the dashboard's password, with any user name.\n", 401, challenge)


def _host_refusal(scope: Scope) -> Response | None:
    host = _HOST.fullmatch(Headers(scope=scope).get("host", "").lower())
    if host and is_loopback(host["ipv6"] or host["name"]):
        return None
    return PlainTextResponse("Without a password, nird answers only as localhost.\n", 400)


def _password_in(authorization: str) -> bytes:
    scheme, _, encoded = authorization.partition(" ")
    if scheme.lower() != "basic":
        return b""
    try:
        credentials = base64.b64decode(encoded)
    except ValueError:
        return b""
    _user, _, password = credentials.partition(b":")
    return password
