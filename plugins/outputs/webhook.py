"""Results posted to an HTTP server."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nird import DataError, Output, RemoteOutput, Result, UsageError, hookimpl

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpx import URL, HTTPTransport, Request


@dataclass(kw_only=True)
class WebhookOutput(RemoteOutput):
    """Posts results as JSON, in order and at least once.

    Parameters
    ----------
    url : str, optional
        Where to post. Give this or `url_from`.
    url_from : str, optional
        The name of the credential or environment variable that holds the URL, for one with a secret in it.
    token_from : str, optional
        The name of the credential or environment variable that holds a token.
    token_header : str, optional
        The header that carries the token. By default it is sent as a bearer token in Authorization.
    batch_size : int
        The most results in one request.
    """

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
        if self.url is not None:
            url = self._checked_url(self.url)
            if url.userinfo or url.query or url.fragment:
                raise UsageError("a URL with a user, a query or a fragment may hold a secret; give it through url_from")
        if self.token_header is not None:
            is_header_name = re.fullmatch(r"[A-Za-z0-9_-]+", self.token_header)
            if not (is_header_name and self.token_from):
                raise UsageError("token_header takes only a header's name, such as X-Api-Key, and needs token_from")
        if self.batch_size < 1:
            raise UsageError("batch_size must be at least 1")

    def destination(self) -> str:
        """The URL without its scheme, or the name of the secret that holds it."""
        if self.url is None:
            return f"secret {self.url_from}"
        url = self._checked_url(self.url)
        return f"{url.host} {url.port} {url.path.rstrip('/')}"

    def send(self, results: Sequence[Result]) -> Iterator[Sequence[Result]]:
        """Post the results in batches, and yield each batch that is answered with 2xx."""
        import httpx
        import orjson

        url = self._checked_url(self.url or self.secret("url_from") or "")
        headers = self._headers(url)
        limits = {"timeout": httpx.Timeout(self.timeout_seconds).as_dict()}
        # Not a Client, which logs each URL and takes a proxy from the environment. A transport follows no redirect.
        with httpx.HTTPTransport(verify=self._context_for(url)) as transport:
            for first in range(0, len(results), self.batch_size):
                part = results[first : first + self.batch_size]
                body = orjson.dumps({"site": self.site, "results": [result._asdict() for result in part]})
                request = httpx.Request("POST", url, headers=headers, content=body, extensions=limits)
                self._post(transport, request)
                yield part

    def _post(self, transport: "HTTPTransport", request: "Request") -> None:
        """No error repeats what the server wrote, as it may quote the request."""
        import httpx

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

    def _context_for(self, url: "URL") -> "SSLContext":
        import ssl

        # Loading the system's authorities takes longer than a request, so plain HTTP gets a context that trusts none.
        return self.tls_context() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def _checked_url(self, text: str) -> "URL":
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
            credentials = b64encode(f"{url.username}:{url.password}".encode()).decode()
            headers["Authorization"] = f"Basic {credentials}"
        token = self.secret("token_from")
        if token:
            if not token.isascii():
                raise DataError("the secret that token_from names must be ASCII, to fit in a header")
            if self.token_header:
                headers[self.token_header] = token.strip()
            else:
                headers["Authorization"] = f"Bearer {token.strip()}"
        return headers


@hookimpl
def nird_outputs() -> list[type[Output]]:
    """Register the output `webhook`."""
    return [WebhookOutput]
