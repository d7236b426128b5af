"""Which builds a retention round deletes."""

from collections import Counter
from collections.abc import Iterable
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


def share_of_round(expired: Iterable[Run]) -> list[Run]:
    """What one round takes of the backlog, oldest first."""
    taken: Counter[tuple[str, str, str]] = Counter()
    chosen = []
    for run in sorted(expired):
        taken[job := (run.cell, run.team, run.job)] += 1
        if taken[job] <= MOST_FOR_A_JOB:
            chosen.append(run)
    return chosen[:MOST_FOR_A_ROUND]
