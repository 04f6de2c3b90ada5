"""An instrument's configuration as plain data, which a worker process can be sent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from nird.data.source import ReadSettings
from nird.data.spectra import Scan


class Rules(NamedTuple):
    """What the configuration says of one property."""

    lower: float | None = None
    upper: float | None = None
    decimals: int | None = None
    check_tolerance: float | None = None
    replicate_tolerance: float | None = None


@dataclass(frozen=True, kw_only=True)
class Route:
    """One product on one instrument: what is applied to its spectra, and the conditions that they meet."""

    product: str
    model: str  # fingerprints
    transfer: str | None
    fitted_at: float | None = None  # the transfer's, in seconds since 1970
    setup: int = 0  # its number in the store
    rules: Mapping[str, Rules] = field(default_factory=dict)  # by property
    replicates: int = 0  # unless scans are averaged
    replicate_seconds: float = 0
    pattern: str | None = None
    subfolder: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    material: str | None = None  # the class that the identity model must find

    @property
    def conditions(self) -> tuple[object, ...]:
        """What, other than the spectrum, says that a scan is of this product."""
        return self.pattern, self.subfolder, self.metadata

    def takes_path(self, path: str) -> bool:
        """Whether a file, named from the watched folder, may hold this product."""
        if self.pattern and not _matches_file(path, self.pattern):
            return False
        if not self.subfolder:
            return True
        folders = path.rpartition("/")[0]
        return _matches(f"/{folders}/", f"*/{self.subfolder.strip('/')}/*")

    def takes_scan(self, sample_id: str, scan: Scan) -> bool:
        """Whether what a file states about a scan fits this product."""
        if not self.metadata:
            return True
        stated = {"sample_id": sample_id, "product": scan.product, "serial": scan.serial}
        fields = {key.casefold(): text for key, text in [*scan.metadata.items(), *stated.items()] if text}
        return all(_matches(fields.get(key.casefold(), ""), wanted) for key, wanted in self.metadata.items())


class Plan(NamedTuple):
    """One instrument."""

    instrument: str
    folder: str
    settings: ReadSettings
    serial: str | None
    timeout_seconds: float
    routes: tuple[Route, ...]
    identity: Route | None  # that of the model which tells materials apart
    ignore: tuple[str, ...]
    check_pattern: str | None
    check_hours: float | None

    @property
    def every_route(self) -> tuple[Route, ...]:
        """Those of the products, and then the identity model's."""
        return (*self.routes, self.identity) if self.identity else self.routes

    def is_check(self, sample_id: str) -> bool:
        """Whether this is the ID of a check sample."""
        return bool(self.check_pattern and _matches(sample_id, self.check_pattern))

    def ignores(self, path: str) -> bool:
        """Whether a file, named from the watched folder, is to be left alone."""
        return any(_matches_file(path, pattern) for pattern in self.ignore)


def _matches_file(path: str, pattern: str) -> bool:
    return _matches(path if "/" in pattern else path.rpartition("/")[2], pattern)


def _matches(text: str, pattern: str) -> bool:
    # Instruments run Windows, where nobody minds the case of a name.
    return fnmatchcase(text.strip().casefold(), pattern.casefold())
