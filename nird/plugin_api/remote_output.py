"""What outputs to a server share: secrets, the choice of TLS, and errors that are safe to show."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

from nird.data.results import Result
from nird.errors import DataError, NirdError, UsageError
from nird.plugin_api.credentials import read_secret
from nird.plugin_api.outputs import Output

if TYPE_CHECKING:
    from ssl import SSLContext

MOST_TIMEOUT_SECONDS = 600


@dataclass(kw_only=True)
class RemoteOutput(Output):
    """A base for outputs to a server. Define `send`, and connect anew in each call, so that nothing goes stale.

    Options named `..._from` name a secret. They are looked up on connecting, as `nird check` runs outside the unit.
    No message repeats such an option or an address that was refused: a secret may have been pasted there.

    Parameters
    ----------
    site
        This daemon's name among several, to send with the results.
    tls
        Whether to encrypt. By default, everywhere but on this machine.
    ca_file
        A PEM file of the authorities to trust in place of the system's.
    timeout_seconds
        The wait for a connection, and for each answer.
    """

    site: str = ""
    tls: bool | None = None
    ca_file: Path | None = None
    timeout_seconds: float = 10

    def __post_init__(self) -> None:
        self._secrets: set[str] = set()
        self._acknowledged: set[Result] = set()
        if not 0 < self.timeout_seconds <= MOST_TIMEOUT_SECONDS:
            raise UsageError(f"timeout_seconds must be above 0 and at most {MOST_TIMEOUT_SECONDS}")
        if len(self.site) > 100 or not self.site.isprintable():
            raise UsageError("site must be one line of at most 100 characters")
        for option in (field.name for field in fields(self) if field.name.endswith("_from")):
            name = getattr(self, option)
            if name is not None and not re.fullmatch(r"\w[\w.-]{0,200}", name):
                raise UsageError(f"{option} takes the name of a credential or an environment variable, not the secret")
        if self.ca_file:
            if self.tls is False:
                raise UsageError("ca_file has no use with tls: false")
            self.tls_context()

    def send(self, results: Sequence[Result]) -> Iterator[Sequence[Result]]:
        """Send the `results` in order, and yield each part once the server has acknowledged it."""
        raise NotImplementedError

    def write(self, results: Sequence[Result]) -> None:
        """Send those of the `results` that are not yet acknowledged. Any error is freed of secrets."""
        # If each try began at the start, a server that limits its rate would never see the end of a long batch.
        waiting = [result for result in results if result not in self._acknowledged]
        try:
            for part in self.send(waiting) if waiting else ():
                self._acknowledged.update(part)
        except Exception as error:
            text = str(error) if isinstance(error, NirdError) else f"{type(error).__name__}: {error}"
            for secret in sorted(self._secrets, key=len, reverse=True):
                text = text.replace(secret, "***")
            raise DataError(" ".join(text.split())) from None
        self._acknowledged.clear()

    def secret(self, option: str) -> str | None:
        """The systemd credential or else the environment variable that the `option` names, or None if it is unset."""
        name = getattr(self, option)
        if name is None:
            return None
        value = read_secret(name, f"the secret that {option} names")
        if not value:
            raise DataError(f"{option} names no systemd credential or environment variable, or an empty one")
        self._secrets.add(value)
        return value

    def encrypts(self, host: str) -> bool:
        """Whether the options call for TLS to this `host`."""
        if self.tls is not None:
            return self.tls
        return bool(self.ca_file) or not self.is_local(host)

    def tls_context(self) -> "SSLContext":
        """Verifies the chain and the host's name, against `ca_file` or else the system's authorities."""
        import ssl

        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            reason = "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
            raise UsageError(f"ca_file {self.ca_file}: {reason}") from None

    def require_library(self, module: str, remedy: str) -> None:
        """Raise `UsageError` with the `remedy` unless the `module` is installed. It is not imported."""
        if not find_spec(module):
            raise UsageError(f"{self.name} needs {module}; {remedy}")

    @staticmethod
    def is_local(host: str) -> bool:
        """Whether the `host` is loopback or a Unix socket. Names are not resolved, since the answer could change."""
        try:
            return ip_address(host).is_loopback
        except ValueError:
            return host.lower() == "localhost" or host.startswith("/")

    @staticmethod
    def check_address(host: str, port: int | None) -> None:
        """Raise `UsageError`, which repeats neither, unless `host` is a bare name or address and `port` fits."""
        if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F.]*(:[0-9a-fA-F.]*){2,}", host):
            raise UsageError("host takes one name or address, without a scheme, user, password or port")
        if port is not None and not 0 < port < 2**16:
            raise UsageError("port must be from 1 to 65535")
