"""What follows when a tenant's copy on a cell can no longer be heard. Silence is never taken for loss."""

from dataclasses import replace

from gitops.features.history.backstop import excused
from gitops.features.history.record import INTERRUPTED, UNKNOWN, WANTED, Build, Copy, Record
from gitops.features.history.retries import without_orders

GAP = 100
"""How many numbers each job skips when a cell may have started builds that it never reported."""
PATIENCE = 30_000
"""How long a tenant's new cell waits for the last word of a silent one that it has left."""


def after_silence(record: Record, cell: str, now: int, *, is_active: bool) -> Record:
    copy = record.copies[cell]
    record = record.with_copy(cell, replace(copy, silent=(since := copy.silent or now)))
    # It may be running its timers still, so nothing is made up for it.
    return _closed(record, cell, now) if not is_active and now - since >= PATIENCE else record


def after_leaving(record: Record, cell: str, now: int) -> Record:
    """The cell is there, and no longer knows the tenant."""
    return _ended(_closed(record, cell, now), record.copies[cell], UNKNOWN, retries=False)


def after_loss(record: Record, cell: str, now: int, *, retries: bool) -> Record:
    """The cell has come back with another home, or its Cell has been deleted."""
    copy = record.copies[cell]
    record = _ended(_closed(record, cell, copy.silent or now), copy, INTERRUPTED, retries=retries)
    record = without_orders(record, {each.id: False for each in record.orders if each.volume == copy.volume})
    return record.but(copies={key: each for key, each in record.copies.items() if key != cell})


def _closed(record: Record, cell: str, timers_until: int) -> Record:
    copy = record.copies[cell]
    if copy.open:
        record = record.with_jobs(
            {name: replace(job, next=max(job.next, record.first) + GAP) for name, job in record.jobs.items()}
        ).but(first=record.first + GAP)
    if copy.home:
        record = excused(record, timers_until)
    return record.with_copy(cell, replace(copy, open=False, home=False))


def _ended(record: Record, copy: Copy, result: str, *, retries: bool) -> Record:
    def ended(build: Build) -> Build:
        if build.result or build.volume != copy.volume:
            return build
        parameters = build.parameters if result == INTERRUPTED else None
        is_retried = retries and parameters is not None and not build.again
        return replace(build, result=result, parameters=parameters, retry=WANTED if is_retried else None)

    return record.with_jobs(
        {name: replace(job, builds=tuple(map(ended, job.builds))) for name, job in record.jobs.items()}
    )
