"""Which builds a retention round deletes."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from gitops.model.durations import parse_days

ROUND_INTERVAL = timedelta(hours=1)
MOST_FOR_A_JOB = 1000
MOST_FOR_A_ROUND = 10_000


@dataclass(frozen=True, order=True, slots=True)
class Run:
    ended: float
    """In epoch seconds. It comes first, so that runs sort oldest first."""
    number: int
    cell: str
    team: str
    job: str


def has_expired(ended: float | None, window: str, now: datetime) -> bool:
    """A build that is running or is kept forever has no `ended`."""
    days = parse_days(window)
    return ended is not None and days is not None and ended < (now - timedelta(days=days)).timestamp()


class Allowance:
    """What one round may still delete. Only a build that has gone counts, so a refusal starves no other job."""

    def __init__(self) -> None:
        self._by_job: Counter[tuple[str, str, str]] = Counter()
        self._total = 0

    def covers(self, run: Run) -> bool:
        return self._total < MOST_FOR_A_ROUND and self._by_job[run.cell, run.team, run.job] < MOST_FOR_A_JOB

    def spend(self, run: Run) -> None:
        self._by_job[run.cell, run.team, run.job] += 1
        self._total += 1
