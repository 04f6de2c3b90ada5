"""Files' contents in, outcomes out. This runs in a worker process."""

from collections.abc import Callable, Sequence
from copy import copy
from datetime import UTC, datetime
from functools import lru_cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from nird.data.exports import export_of
from nird.data.results import Result
from nird.data.source import Source
from nird.errors import NirdError
from nird.files.artifacts import load_model, load_transfer
from nird.files.content import read_source
from nird.files.paths import escaped_name
from nird.lab.plans import Plan, Route
from nird.lab.routes import choose_routes
from nird.model.model import Model
from nird.plugin_api.registry import Registry
from nird.prediction.pipeline import Measurement, Pipeline
from nird.store import Computed, Outcome, Snapshot, StoreReader

KEPT_ARTIFACTS = 32
PREDATES = "measured before the transfer was fitted"


class Row(NamedTuple):
    position: int
    route: int
    measurement: Measurement
    named: bool  # its ID is more than a row number
    fault: str  # why it is not the product's material


class Parsed(NamedTuple):
    rows: list[Row]
    outcome: Outcome  # so far without its measurements


class Computer:
    def __init__(self, state_dir: Path, plugin_dirs: Sequence[Path]) -> None:
        self._store, self._registry = StoreReader(state_dir), Registry(plugin_dirs)
        self._model = lru_cache(KEPT_ARTIFACTS)(self._load_model)
        self._pipeline = lru_cache(KEPT_ARTIFACTS)(self._load_pipeline)

    def announcing(self, announce: Callable[[str], None]) -> "Computer":
        """The same, but `announce` is told of each reader before it is called, and of "" after."""

        def call(name: str, method: Callable[[Source], Any], source: Source) -> Any:
            announce(name)
            answer = method(source)
            announce("")
            return answer

        computer = copy(self)
        computer._registry = copy(self._registry)
        computer._registry.readers = [copy(reader) for reader in self._registry.readers]
        for reader in computer._registry.readers:
            for method in ("recognises", "read"):
                vars(reader)[method] = partial(call, reader.name, getattr(reader, method))
        return computer

    def pipelines(self, plan: Plan) -> list[Pipeline]:
        return [self._pipeline(route.model, route.transfer) for route in plan.routes]

    def outcomes(
        self, plan: Plan, pipelines: list[Pipeline], files: Sequence[Snapshot], announce: Callable[[str], None]
    ) -> list[Outcome]:
        """An outcome for each file. `announce` is told of each transfer plugin before it is called."""
        parsed = [self._parse(plan, pipelines, file) for file in files]
        return _predict(plan, pipelines, parsed, announce)

    def _load_model(self, fingerprint: str) -> Model:
        return load_model(self._store.artifact(fingerprint))

    def _load_pipeline(self, model: str, transfer: str | None) -> Pipeline:
        loaded = self._model(model)
        if transfer is None:
            return Pipeline(loaded, None)
        return Pipeline(loaded, load_transfer(self._store.artifact(transfer), loaded, self._registry))

    def _parse(self, plan: Plan, pipelines: list[Pipeline], file: Snapshot) -> Parsed:
        path = escaped_name(file.path)
        if plan.ignores(path):
            return Parsed([], Outcome("ignored", "it matches a pattern in ignore"))
        routes = [
            index for index, route in enumerate(plan.routes[: -plan.identifies or None]) if route.takes_path(path)
        ]
        if not routes:
            return Parsed([], Outcome("unmatched", "it matches no product"))
        name, rows = f"{plan.folder}/{path}", list[Row]()
        try:
            modified_at = datetime.fromtimestamp(file.modified, UTC).astimezone()
            spectra = read_source(Source(name, file.data, plan.settings, modified_at), self._registry)
            choices = choose_routes(plan, routes, spectra, pipelines[-1] if plan.identifies else None)
            for index in {choice.route for choice in choices if choice}:
                taken = {row: each.fault for row, each in enumerate(choices) if each and each.route == index}
                its = spectra if len(taken) == len(spectra) else spectra.take(list(taken))
                measurements = pipelines[index].measurements(its, plan.instrument, plan.routes[index].product)
                rows += [
                    Row(row, index, each, not spectra.numbered, fault)
                    for (row, fault), each in zip(taken.items(), measurements, strict=True)
                ]
        except Exception as error:
            return Parsed([], Outcome("rejected", reason_for(error).removeprefix(f"{name}: ")))
        if left := [sample_id for sample_id, choice in zip(spectra.ids, choices, strict=True) if not choice]:
            reason = f'{len(left)} of {len(spectra)} spectra match no product, first "{left[0]}"'
            return Parsed(sorted(rows), Outcome("unmatched", reason))
        if len(spectra) != 1:
            return Parsed(sorted(rows), Outcome("done"))
        only = rows[0].measurement
        seen = sha256(ascii((only.sample_id, only.product)).encode() + only.spectrum.tobytes()).digest()[:16]
        return Parsed(rows, Outcome("done", export=export_of(path, spectra), seen=seen))


def reason_for(error: Exception) -> str:
    text = str(error) if isinstance(error, NirdError) else f"{type(error).__name__}: {error}"
    return text[:2000].encode(errors="backslashreplace").decode()


def _predict(
    plan: Plan, pipelines: list[Pipeline], files: list[Parsed], announce: Callable[[str], None]
) -> list[Outcome]:
    by_route: dict[int, list[Measurement]] = {}
    for file in files:
        for row in file.rows:
            by_route.setdefault(row.route, []).append(row.measurement)
    results = {}
    try:
        for index, measurements in by_route.items():
            if transfer := pipelines[index].transfer:
                announce(transfer.method)
            results[index] = iter(pipelines[index].results(measurements))
    except Exception as error:
        if len(files) == 1:
            return [Outcome("rejected", reason_for(error))]
        return [_predict(plan, pipelines, [file], announce)[0] for file in files]
    return [
        outcome._replace(measurements=[_computed(plan, row, next(results[row.route])) for row in rows])
        for rows, outcome in files
    ]


def _computed(plan: Plan, row: Row, results: Sequence[Result]) -> Computed:
    measurement, route = row.measurement, plan.routes[row.route]
    serial, faults = measurement.scan.serial.strip(), (row.fault,) if row.fault else tuple[str, ...]()
    if plan.serial and serial and serial.casefold() != plan.serial.casefold():
        faults += (f'the file is from serial number "{serial}", not "{plan.serial}"',)
    for fault in faults:
        results = [result.flagged("invalid", fault) for result in results]
    if predates(measurement, route):
        results = [result.flagged("warning", PREDATES) for result in results]
    if plan.is_check(measurement.sample_id):
        results = [result._replace(kind="check") for result in results]
    elif route.replicates and row.named:
        results = [result._replace(kind="replicate") for result in results]
    return Computed(measurement.identity, measurement.values_digest, row.position, route.setup, results, faults)


def predates(measurement: Measurement, route: Route) -> bool:
    time = measurement.scan.measured_at or measurement.scan.modified_at
    return bool(time and route.fitted_at and time.timestamp() < route.fitted_at)
