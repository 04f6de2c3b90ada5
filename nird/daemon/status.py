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
from nird.monitoring.check_samples import CheckRules, check_rules, problems_now
from nird.store import StoreReader

ANSWER_SECONDS = 3
ALARM_HOURS = 24
SHOWN_FILES = 5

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
        named = live.get("outputs", dict.fromkeys(store.active_outputs()))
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
    now, problems = time.time(), list(live["problems"]) if live else []
    last = store.query(
        "SELECT file, processed_at FROM results WHERE instrument = ? ORDER BY sequence DESC LIMIT 1", name
    )
    last_file, age = (last[0][0], _age(last[0][1])) if last else (None, None)
    if live and (minutes := live["silent_after_minutes"]):
        silence = now - live["started"] if age is None else age
        if silence > 60 * minutes:
            problems.append(f"no result for {span(silence)}")
    if live and (rules := live.get("checks")):
        problems += problems_now(store, name, CheckRules(**rules))
    elif not live and configured and configured.checks:
        problems += problems_now(store, name, check_rules(configured))
    counts, latest = {}, []
    for state in ("rejected", "unmatched"):
        which = "FROM files INDEXED BY files_without_results WHERE instrument = ? AND state != 'done' AND state = ?"
        [(counts[state],)] = store.query(f"SELECT count(*) {which}", name, state)
        [(recent,)] = store.query(f"SELECT count(*) {which} AND handled > ?", name, state, now - 3600 * ALARM_HOURS)
        if recent:
            problems.append(f"{state} files in the last {ALARM_HOURS} h: {recent}")
        sql = f"SELECT handled, path, state, reason {which} ORDER BY handled DESC LIMIT ?"
        latest += store.query(sql, name, state, shown)
    files = [
        FailedFile(escaped_name(path), state, reason, _time(handled))
        for handled, path, state, reason in sorted(latest, reverse=True)[:shown]
    ]
    health, backlog = _health(live, problems), live["backlog"] if live else None
    return InstrumentStatus(
        name, health, problems, backlog, last_file, age, counts["rejected"], counts["unmatched"], files
    )


def _output(store: StoreReader, name: str, live: dict[str, Any] | None) -> OutputStatus:
    problems, behind, seconds = live["problems"] if live else [], 0, 0.0
    sql = """SELECT (SELECT max(sequence) FROM results) - sequence + 1, processed_at FROM results
        WHERE sequence > ? ORDER BY sequence LIMIT 1"""
    if waiting := store.query(sql, store.position(name)):
        behind, seconds = waiting[0][0], _age(waiting[0][1])
    return OutputStatus(name, _health(live, problems), problems, behind, seconds)


def _health(live: dict[str, Any] | None, problems: list[str]) -> Health:
    if live is None or live.get("refused"):
        return "stopped"
    return "degraded" if problems else "healthy"


def _age(moment: str) -> float:
    return round(max(0.0, time.time() - datetime.fromisoformat(moment).timestamp()), 1)


def _time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).astimezone().isoformat(timespec="seconds")
