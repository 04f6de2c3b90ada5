"""Read, align and predict: the steps that flow.py has a worker process take with each file."""

from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

from nird.data.exports import export_of
from nird.data.findings import WRONG_SERIAL, Finding
from nird.data.results import Kind
from nird.data.source import Source
from nird.data.spectra import Spectra
from nird.files.content import read_source
from nird.files.paths import escaped_name
from nird.lab.outcomes import Outcome, Predicted, Snapshot, reason_for
from nird.lab.plans import Plan, Route
from nird.lab.routes import Choice
from nird.lab.workbench import Workbench
from nird.prediction.pipeline import Measurement, Prediction
from nird.store.watches import Use


class AlignedRow(NamedTuple):
    """One spectrum of a file, on the axis of its product's model."""

    position: int
    route: Route
    measurement: Measurement
    kind: Kind
    findings: tuple[Finding, ...]


class AlignedFile(NamedTuple):
    """A file before prediction."""

    outcome: Outcome  # so far without its spectra
    rows: Sequence[AlignedRow] = ()


def read_file(plan: Plan, file: Snapshot, workbench: Workbench) -> Spectra:
    """The spectra in a file's content."""
    modified_at = datetime.fromtimestamp(file.modified, UTC).astimezone()
    source = Source(f"{plan.folder}/{escaped_name(file.path)}", file.data, plan.settings, modified_at)
    return read_source(source, workbench.registry, workbench.announce)


def rejection(plan: Plan, path: str, error: Exception) -> AlignedFile:
    """A file that failed. The store names the file, so the reason does not."""
    return AlignedFile(Outcome("rejected", reason_for(error).removeprefix(f"{plan.folder}/{path}: ")))


def align_file(
    plan: Plan, path: str, spectra: Spectra, choices: Sequence[Choice | None], workbench: Workbench
) -> AlignedFile:
    """Bring each spectrum that has a product onto that product's axis."""
    rows = []
    for route in plan.every_route:
        chosen = {position: choice for position, choice in enumerate(choices) if choice and choice.route is route}
        if not chosen:
            continue
        taken = spectra if len(chosen) == len(spectra) else spectra.take(list(chosen))
        measurements = workbench.pipeline(route).align(taken, plan.instrument, route.product)
        for (position, choice), measurement in zip(chosen.items(), measurements, strict=True):
            kind = _kind_of(plan, route, measurement.sample_id, spectra.numbered)
            findings = choice.findings + _check_serial(plan, measurement)
            rows.append(AlignedRow(position, route, measurement, kind, findings))
    rows.sort(key=lambda row: row.position)

    unmatched = [sample_id for sample_id, choice in zip(spectra.ids, choices, strict=True) if not choice]
    if unmatched:
        reason = f'{len(unmatched)} of {len(spectra)} spectra match no product, first "{unmatched[0]}"'
        return AlignedFile(Outcome("unmatched", reason), rows)
    if len(spectra) != 1:
        return AlignedFile(Outcome("done"), rows)
    only = rows[0].measurement
    seen = sha256(ascii((only.sample_id, only.product)).encode() + only.spectrum.tobytes()).digest()[:16]
    return AlignedFile(Outcome("done", export=export_of(path, spectra), seen=seen), rows)


def predict_aligned(plan: Plan, files: Sequence[AlignedFile], workbench: Workbench) -> list[Outcome]:
    """Check, transfer and predict the spectra of all files together. A failure costs only the file that causes it."""
    waiting: dict[Use, list[AlignedRow]] = {}
    for file in files:
        for row in file.rows:
            waiting.setdefault(row.route.use_on(plan.instrument), []).append(row)
    predictions = {}
    try:
        for use, rows in waiting.items():
            pipeline = workbench.pipeline(rows[0].route)
            if pipeline.transfer:
                workbench.announce(pipeline.transfer.method)
            known_changes = workbench.known_changes[use]
            predictions[use] = iter(pipeline.predict([row.measurement for row in rows], known_changes))
    except Exception as error:
        if len(files) == 1:
            return [Outcome("rejected", reason_for(error))]
        return [predict_aligned(plan, [file], workbench)[0] for file in files]

    outcomes = []
    for file in files:
        spectra = [_predicted(row, next(predictions[row.route.use_on(plan.instrument)])) for row in file.rows]
        outcomes.append(file.outcome._replace(spectra=spectra))
    return outcomes


def _kind_of(plan: Plan, route: Route, sample_id: str, is_row_number: bool) -> Kind:
    if plan.is_check(sample_id):
        return "check"
    return "replicate" if route.replicates and not is_row_number else "sample"


def _check_serial(plan: Plan, measurement: Measurement) -> tuple[Finding, ...]:
    stated = measurement.scan.serial.strip()
    if plan.serial and stated and stated.casefold() != plan.serial.casefold():
        return (WRONG_SERIAL.finding("invalid", stated=stated, expected=plan.serial),)
    return ()


def _predicted(row: AlignedRow, prediction: Prediction) -> Predicted:
    if row.kind != "sample":
        prediction = prediction._replace(results=[result._replace(kind=row.kind) for result in prediction.results])
    measurement = row.measurement
    return Predicted(
        identity=measurement.identity,
        values_digest=measurement.values_digest,
        position=row.position,
        route=row.route,
        prediction=prediction,
        findings=row.findings,
        spectrum=measurement.compact_spectrum(),
    )
