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
from nird.store import StoreReader
from nird.store.files import FileState, count_files, newest_files
from nird.store.outputs import active_outputs, output_backlog
from nird.store.results import last_result
from nird.store.series import SeriesKey, series_setups
from nird.trust.checks import CheckSchedule
from nird.trust.state import Trust, describe_doubts, trust_in

ANSWER_SECONDS = 3
ALARM_HOURS = 24
SHOWN_FILES = 5
FAILED_STATES: tuple[FileState, ...] = ("rejected", "unmatched")

Health = Literal["healthy", "degraded", "stopped"]
DaemonState = Literal["running", "stopped", "not answering"]
Live = dict[str, Any]  # what the running daemon says of itself, of an instrument or of an output


@dataclass(frozen=True)
class FailedFile:
    """A rejected or unmatched file: why it gave no result, and when."""

    file: str
    state: str
    reason: str
    at: str


@dataclass(frozen=True)
class InstrumentStatus:
    """How one instrument is doing."""

    name: str
    health: Health
    problems: list[str]
    backlog: int | None  # files; only a running daemon knows
    last_file: str | None  # the last that gave a result
    last_file_age_seconds: float | None
    rejected: int
    unmatched: int
    failed_files: list[FailedFile]  # the latest, newest first
    trust: list[Trust]


@dataclass(frozen=True)
class OutputStatus:
    """How one output is doing, and how far it is behind the store."""

    name: str
    health: Health
    problems: list[str]
    behind: int  # results
    behind_seconds: float  # the age of the oldest of them


@dataclass(frozen=True)
class Status:
    """How the lab is doing. It is healthy only if the daemon and every instrument and output are."""

    healthy: bool
    daemon: DaemonState
    pid: int | None
    started_at: str | None
    problems: list[str]
    failed_reload: str | None
    instruments: list[InstrumentStatus]
    outputs: list[OutputStatus]


def read_status(config: Config, shown_files: int = SHOWN_FILES) -> Status:
    """The status of a configured lab, with up to `shown_files` failed files for each instrument."""
    return status_at(config.state_dir, config.instruments, shown_files)


def status_at(
    state_dir: Path, configured: Mapping[str, Instrument] | None = None, shown_files: int = SHOWN_FILES
) -> Status:
    """The status from a state folder, for which no valid configuration is needed.

    The instruments and outputs are the daemon's if it runs, else those configured and those that ran last.
    """
    daemon, live = _ask_daemon(state_dir)
    configured = configured or {}
    with StoreReader(state_dir) as store:
        live_instruments = live.get("instruments", dict.fromkeys(configured))
        series_keys = list(series_setups(store))
        instruments = [
            _instrument(store, name, live_instrument, configured.get(name), series_keys, shown_files)
            for name, live_instrument in live_instruments.items()
        ]
        live_outputs = live.get("outputs", dict.fromkeys(active_outputs(store)))
        outputs = [_output(store, name, live_output) for name, live_output in live_outputs.items()]
    problems = live["problems"]
    failed_reload = live.get("failed_reload")
    healths = {instrument.health for instrument in instruments} | {output.health for output in outputs}
    return Status(
        healthy=healths == {"healthy"} and not (problems or failed_reload),
        daemon=daemon,
        pid=live.get("pid"),
        started_at=_local_time(live["started"]) if "started" in live else None,
        problems=problems,
        failed_reload=failed_reload,
        instruments=instruments,
        outputs=outputs,
    )


def describe_duration(seconds: float) -> str:
    """A duration in the largest unit of which it holds at least two, such as "90 min"."""
    for unit, unit_seconds in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * unit_seconds:
            return f"{seconds // unit_seconds:.0f} {unit}"
    return f"{seconds:.0f} s"


def _ask_daemon(state_dir: Path) -> tuple[DaemonState, Live]:
    try:
        return "running", ask(state_dir / STATUS, None, ANSWER_SECONDS)
    except DataError as error:
        state: DaemonState = "stopped" if isinstance(error, NotRunning) else "not answering"
        return state, {"problems": [str(error)]}


def _instrument(
    store: StoreReader,
    name: str,
    live: Live | None,
    configured: Instrument | None,
    series_keys: list[SeriesKey],
    shown_files: int,
) -> InstrumentStatus:
    last = last_result(store, name)
    age_seconds = _age_seconds(last.processed_at) if last else None

    problems = []
    if live:
        problems += live["problems"]
        problems += _silence_problems(live, age_seconds)
    trust = trust_in(store, name, series_keys)
    problems += describe_doubts(trust)
    check_hours = _check_hours(live, configured)
    if check_hours:
        problems += [finding.sentence for finding in CheckSchedule(store, name, check_hours).findings_now(time.time())]
    problems += _file_problems(store, name)

    return InstrumentStatus(
        name=name,
        health=_health(live, problems),
        problems=problems,
        backlog=live["backlog"] if live else None,
        last_file=last.file if last else None,
        last_file_age_seconds=age_seconds,
        rejected=count_files(store, name, "rejected"),
        unmatched=count_files(store, name, "unmatched"),
        failed_files=_latest_failed_files(store, name, shown_files),
        trust=trust,
    )


def _silence_problems(live: Live, age_seconds: float | None) -> list[str]:
    limit_minutes = live["silent_after_minutes"]
    if not limit_minutes:
        return []
    silence_seconds = time.time() - live["started"] if age_seconds is None else age_seconds
    if silence_seconds <= 60 * limit_minutes:
        return []
    return [f"no result for {describe_duration(silence_seconds)}"]


def _check_hours(live: Live | None, configured: Instrument | None) -> float | None:
    """How often the running daemon wants a check sample, since the file may have changed; else the file."""
    if live:
        return live.get("check_hours")
    return configured.checks.every_hours if configured and configured.checks else None


def _file_problems(store: StoreReader, instrument: str) -> list[str]:
    since = time.time() - 3600 * ALARM_HOURS
    problems = []
    for state in FAILED_STATES:
        recent = count_files(store, instrument, state, since=since)
        if recent:
            problems.append(f"{state} files in the last {ALARM_HOURS} h: {recent}")
    return problems


def _latest_failed_files(store: StoreReader, instrument: str, count: int) -> list[FailedFile]:
    files = []
    for state in FAILED_STATES:
        files += newest_files(store, instrument, state, count)
    files.sort(key=lambda file: (file.handled, file.path), reverse=True)
    return [
        FailedFile(file=escaped_name(file.path), state=file.state, reason=file.reason, at=_local_time(file.handled))
        for file in files[:count]
    ]


def _output(store: StoreReader, name: str, live: Live | None) -> OutputStatus:
    problems = live["problems"] if live else []
    backlog = output_backlog(store, name)
    return OutputStatus(
        name=name,
        health=_health(live, problems),
        problems=problems,
        behind=backlog.results if backlog else 0,
        behind_seconds=_age_seconds(backlog.oldest_processed_at) if backlog else 0.0,
    )


def _health(live: Live | None, problems: list[str]) -> Health:
    if live is None or live.get("refused"):
        return "stopped"
    return "degraded" if problems else "healthy"


def _age_seconds(moment: str) -> float:
    elapsed = time.time() - datetime.fromisoformat(moment).timestamp()
    return round(max(0.0, elapsed), 1)


def _local_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).astimezone().isoformat(timespec="seconds")
