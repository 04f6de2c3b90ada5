"""An instrument's configuration as plain data, which a worker process can be sent."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from nird.data.source import ReadSettings
from nird.data.spectra import Scan
from nird.monitoring.check_samples import CheckRules
from nird.store.watches import Use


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
    never_negative: tuple[str, ...] = ()  # the properties with no negative reference value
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

    def use_on(self, instrument: str) -> Use:
        """What it applies, as the store names it."""
        return Use(instrument, self.product, self.model, self.transfer or "none")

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

    def check_rules(self) -> CheckRules | None:
        """Those of its check samples, if it has any."""
        if not self.check_pattern:
            return None
        tolerances = {
            route.product: {name: rules.check_tolerance for name, rules in route.rules.items()}
            for route in self.every_route
        }
        return CheckRules(self.check_hours, tolerances)

    def is_check(self, sample_id: str) -> bool:
        """Whether this is the ID of a check sample."""
        return bool(self.check_pattern and _matches(sample_id, self.check_pattern))

    def ignores(self, path: str) -> bool:
        """Whether a file, named from the watched folder, is to be left alone."""
        return any(_matches_file(path, pattern) for pattern in self.ignore)


def uses_of_routes(instrument: str, folder: str, routes: Iterable[Route]) -> dict[Use, Callable[[str], bool]]:
    """What each route applies, and whether it takes a file that is named as in results."""

    def takes_file(route: Route, file: str) -> bool:
        return route.takes_path(file.removeprefix(f"{folder}/"))

    return {route.use_on(instrument): partial(takes_file, route) for route in routes}


def _matches_file(path: str, pattern: str) -> bool:
    return _matches(path if "/" in pattern else path.rpartition("/")[2], pattern)


def _matches(text: str, pattern: str) -> bool:
    # Instruments run Windows, where nobody minds the case of a name.
    return fnmatchcase(text.strip().casefold(), pattern.casefold())
