"""What the daemon sends to a worker process."""

from collections.abc import Sequence
from typing import NamedTuple

from nird.lab.flow import Job
from nird.lab.outcomes import Snapshot
from nird.lab.plans import Plan


class Order(NamedTuple):
    """A job to do on some files."""

    job: Job
    plan: Plan
    files: Sequence[Snapshot]
    timeout_seconds: float  # 0 for none
    announce: bool = False  # send the name of each plugin before it is entered
