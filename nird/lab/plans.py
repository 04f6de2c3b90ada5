"""What a worker needs to know about an instrument, and which product a spectrum belongs to."""

from collections.abc import Mapping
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


class Route(NamedTuple):
    """One product: the conditions that its spectra meet, and what is applied to them."""

    product: str
    pattern: str | None
    subfolder: str | None
    metadata: Mapping[str, str]
    model: str  # fingerprints
    transfer: str | None
    fitted_at: float | None
    setup: int
    rules: Mapping[str, Rules]  # by property
    replicates: int  # 0 unless scans are averaged
    replicate_seconds: float
    material: str | None  # the class that the identity model must find

    @property
    def conditions(self) -> tuple[object, ...]:
        """What, other than the spectrum, says that a scan is of this product."""
        return self.pattern, self.subfolder, self.metadata

    def takes_path(self, path: str) -> bool:
        folders = path.split("/")[:-1]
        if self.pattern and not _matches_file(path, self.pattern):
            return False
        return not self.subfolder or _matches(f"/{'/'.join(folders)}/", f"*/{self.subfolder.strip('/')}/*")

    def takes_scan(self, sample_id: str, scan: Scan) -> bool:
        if not self.metadata:
            return True
        stated = {"sample_id": sample_id, "product": scan.product, "serial": scan.serial}
        fields = {key.casefold(): text for key, text in [*scan.metadata.items(), *stated.items()] if text}
        return all(_matches(fields.get(key.casefold(), ""), wanted) for key, wanted in self.metadata.items())


class Plan(NamedTuple):
    instrument: str
    folder: str
    settings: ReadSettings
    serial: str | None
    timeout_seconds: float
    routes: tuple[Route, ...]
    ignore: tuple[str, ...]
    check_pattern: str | None
    check_hours: float | None
    identifies: bool  # then the last route is the identity model's

    def is_check(self, sample_id: str) -> bool:
        return bool(self.check_pattern and _matches(sample_id, self.check_pattern))

    def ignores(self, path: str) -> bool:
        return any(_matches_file(path, pattern) for pattern in self.ignore)


def _matches_file(path: str, pattern: str) -> bool:
    return _matches(path if "/" in pattern else path.rpartition("/")[2], pattern)


def _matches(text: str, pattern: str) -> bool:
    # Instruments run Windows, where nobody minds the case of a name.
    return fnmatchcase(text.strip().casefold(), pattern.casefold())
