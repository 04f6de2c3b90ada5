"""How the lab is doing, from the store and the running daemon. It needs only read access."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from nird.config import Config, Instrument
from nird.daemon.control.sockets import STATUS, NotRunning, ask
from nird.errors import DataError
from nird.files.paths import escaped_name
from nird.monitoring.check_samples import CheckRules, check_rules, findings_now
from nird.store import StoreReader
from nird.store.files import FileState, count_files, newest_files
from nird.store.outputs import active_outputs, output_backlog
from nird.store.results import last_result

ANSWER_SECONDS = 3
ALARM_HOURS = 24
SHOWN_FILES = 5
FAILED_STATES: tuple[FileState, ...] = ("rejected", "unmatched")

Health = Literal["healthy", "degraded", "stopped"]


@dataclass(frozen=True)
class FailedFile:
    file: str
    state: str
    reason: str
    at: str


@dataclass(frozen=True)
class InstrumentStatus:
    name: str
    health: Health
    problems: list[str]
    backlog: int | None  # files; only a running daemon knows
    last_file: str | None  # the last that gave a result
    last_file_age_seconds: float | None
    rejected: int
    unmatched: int
    failed_files: list[FailedFile]  # the latest, newest first


@dataclass(frozen=True)
class OutputStatus:
    name: str
    health: Health
    problems: list[str]
    behind: int  # results
    behind_seconds: float  # the age of the oldest of them


@dataclass(frozen=True)
class Status:
    healthy: bool
    daemon: Literal["running", "stopped", "not answering"]
    pid: int | None
    started_at: str | None
    problems: list[str]
    failed_reload: str | None
    instruments: list[InstrumentStatus]
    outputs: list[OutputStatus]


def read_status(config: Config, shown_files: int = SHOWN_FILES) -> Status:
    return status_at(config.state_dir, config.instruments, shown_files)


def status_at(
    state_dir: Path, configured: Mapping[str, Instrument] | None = None, shown_files: int = SHOWN_FILES
) -> Status:
    """The instruments and outputs are the daemon's if it runs, else those configured and those that ran last."""
    daemon: Literal["running", "stopped", "not answering"] = "running"
    try:
        live = ask(state_dir / STATUS, None, ANSWER_SECONDS)
    except DataError as error:
        daemon = "stopped" if isinstance(error, NotRunning) else "not answering"
        live = {"problems": [str(error)]}
    configured = configured or {}
    with StoreReader(state_dir) as store:
        named = live.get("instruments", dict.fromkeys(configured))
        instruments = [
            _instrument(store, name, each, configured.get(name), shown_files) for name, each in named.items()
        ]
        named = live.get("outputs", dict.fromkeys(active_outputs(store)))
        outputs = [_output(store, name, each) for name, each in named.items()]
    problems, failed_reload = live["problems"], live.get("failed_reload")
    healths = {each.health for each in instruments} | {each.health for each in outputs}
    healthy = healths == {"healthy"} and not (problems or failed_reload)
    started_at = _time(live["started"]) if "started" in live else None
    return Status(healthy, daemon, live.get("pid"), started_at, problems, failed_reload, instruments, outputs)


def span(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds:.0f} s"


def _instrument(
    store: StoreReader, name: str, live: dict[str, Any] | None, configured: Instrument | None, shown: int
) -> InstrumentStatus:
    now = time.time()
    problems = list(live["problems"]) if live else []
    last = last_result(store, name)
    age = _age(last.processed_at) if last else None
    if live and live["silent_after_minutes"]:
        silence = now - live["started"] if age is None else age
        if silence > 60 * live["silent_after_minutes"]:
            problems.append(f"no result for {span(silence)}")

    rules = None
    if live and live.get("checks"):
        rules = CheckRules(**live["checks"])
    elif not live and configured and configured.checks:
        rules = check_rules(configured)
    if rules:
        problems += [finding.sentence for finding in findings_now(store, name, rules)]

    failed = []
    for state in FAILED_STATES:
        recent = count_files(store, name, state, since=now - 3600 * ALARM_HOURS)
        if recent:
            problems.append(f"{state} files in the last {ALARM_HOURS} h: {recent}")
        failed += newest_files(store, name, state, shown)
    failed.sort(key=lambda file: (file.handled, file.path), reverse=True)

    return InstrumentStatus(
        name=name,
        health=_health(live, problems),
        problems=problems,
        backlog=live["backlog"] if live else None,
        last_file=last.file if last else None,
        last_file_age_seconds=age,
        rejected=count_files(store, name, "rejected"),
        unmatched=count_files(store, name, "unmatched"),
        failed_files=[
            FailedFile(escaped_name(file.path), file.state, file.reason, _time(file.handled)) for file in failed[:shown]
        ],
    )


def _output(store: StoreReader, name: str, live: dict[str, Any] | None) -> OutputStatus:
    problems = live["problems"] if live else []
    backlog = output_backlog(store, name)
    return OutputStatus(
        name=name,
        health=_health(live, problems),
        problems=problems,
        behind=backlog.results if backlog else 0,
        behind_seconds=_age(backlog.oldest_processed_at) if backlog else 0.0,
    )


def _health(live: dict[str, Any] | None, problems: list[str]) -> Health:
    if live is None or live.get("refused"):
        return "stopped"
    return "degraded" if problems else "healthy"


def _age(moment: str) -> float:
    return round(max(0.0, time.time() - datetime.fromisoformat(moment).timestamp()), 1)


def _time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).astimezone().isoformat(timespec="seconds")
