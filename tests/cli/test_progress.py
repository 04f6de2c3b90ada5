import io
import sys

import pytest

from nird.cli import progress
from nird.progress import report_progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "quiet_seconds", "drawn"),
    [(Terminal, 0, True), (Terminal, float("inf"), False), (io.StringIO, 0, False)],
    ids=["long", "short", "piped"],
)
def test_only_long_work_on_a_terminal_gets_a_bar(monkeypatch, stream, quiet_seconds, drawn):
    stderr = stream()
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress_bars():
        report_progress("finished work", 0.5)
        report_progress("finished work", 1)
        report_progress("interrupted work", 0.5)
    shown = stderr.getvalue()
    assert ("finished work" in shown) == drawn
    assert ("interrupted work" in shown) == drawn
    assert shown.count("\x1b[?25l") == shown.count("\x1b[?25h"), "the cursor must come back"
