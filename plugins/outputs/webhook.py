"""Results posted to an HTTP server."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nird import DataError, Output, RemoteOutput, Result, UsageError, hookimpl

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpx import URL


@dataclass(kw_only=True)
class WebhookOutput(RemoteOutput):
    """Posts results as JSON, in order and at least once."""

    name = "webhook"

    url: str | None = None
    url_from: str | None = None
    token_from: str | None = None
    token_header: str | None = None
    batch_size: int = 100

    def __post_init__(self) -> None:
        self.require_library("httpx", 'in nird\'s checkout, run pip install ".[webhook]"')
        super().__post_init__()
        if (self.url is None) == (self.url_from is None):
            raise UsageError("webhook needs either url or url_from")
        if self.url is not None and ((url := self._parsed(self.url)).userinfo or url.query or url.fragment):
            raise UsageError("a URL with a user, a query or a fragment may hold a secret; give it through url_from")
        if self.token_header is not None and not (
            self.token_from and re.fullmatch(r"[A-Za-z0-9_-]+", self.token_header)
        ):
            raise UsageError("token_header takes only a header's name, such as X-Api-Key, and needs token_from")
        if self.batch_size < 1:
            raise UsageError("batch_size must be at least 1")

    def destination(self) -> str:
        if self.url is None:
            return f"secret {self.url_from}"
        url = self._parsed(self.url)
        return f"{url.host} {url.port} {url.path.rstrip('/')}"

    def send(self, results: Sequence[Result]) -> Iterator[Sequence[Result]]:
        import httpx
        import orjson

        url = self._parsed(self.url or self.secret("url_from") or "")
        headers = self._headers(url)
        limits = {"timeout": httpx.Timeout(self.timeout_seconds).as_dict()}
        # Not a Client, which logs each URL and takes a proxy from the environment. A transport follows no redirect.
        with httpx.HTTPTransport(verify=self._context(url)) as transport:
            for first in range(0, len(results), self.batch_size):
                part = results[first : first + self.batch_size]
                body = orjson.dumps({"site": self.site, "results": [result._asdict() for result in part]})
                request = httpx.Request("POST", url, headers=headers, content=body, extensions=limits)
                # Nothing that the server wrote is repeated, as it may quote the request.
                try:
                    response = transport.handle_request(request)
                    response.close()
                except httpx.TimeoutException:
                    raise DataError(f"the webhook did not answer within {self.timeout_seconds:g} s") from None
                except httpx.ConnectError as error:
                    raise DataError(f"cannot connect to the webhook: {error}") from None
                except httpx.HTTPError as error:
                    raise DataError(f"the exchange with the webhook broke off ({type(error).__name__})") from None
                if not response.is_success:
                    status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}"
                    hint = "; redirects are not followed, so give the final URL" if response.is_redirect else ""
                    raise DataError(f"the webhook answered {status}{hint}")
                yield part

    def _context(self, url: "URL") -> "SSLContext":
        import ssl

        # Loading the system's authorities takes longer than a request, so plain HTTP gets a context that trusts none.
        return self.tls_context() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def _parsed(self, text: str) -> "URL":
        import httpx

        try:
            url = httpx.URL(text.strip())
            usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16
        except (httpx.InvalidURL, ValueError):
            usable = False
        if not usable:
            raise UsageError("the webhook's URL must have the form https://host/path")
        if url.scheme == "http" and self.encrypts(url.host):
            hint = "" if self.is_local(url.host) else ", or set tls: false to send results and secrets in clear"
            raise UsageError(f"the webhook's URL is not encrypted; use https{hint}")
        return url

    def _headers(self, url: "URL") -> dict[str, str]:
        from base64 import b64encode

        headers = {"Content-Type": "application/json", "User-Agent": "nird"}
        if url.userinfo:
            headers["Authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
        if token := self.secret("token_from"):
            if not token.isascii():
                raise DataError("the secret that token_from names must be ASCII, to fit in a header")
            token = token.strip()
            headers[self.token_header or "Authorization"] = token if self.token_header else f"Bearer {token}"
        return headers


@hookimpl
def nird_outputs() -> list[type[Output]]:
    return [WebhookOutput]
