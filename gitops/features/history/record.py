"""A tenant's stored record. Times are milliseconds since 1970, as Jenkins has them.

Its parts are dataclasses with slots, since the leader holds every tenant's builds in memory.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from pydantic import Field

from gitops.model.packed import Packed

Parameters = dict[str, bool | str]

SUCCESS, INTERRUPTED, UNKNOWN = "SUCCESS", "INTERRUPTED", "UNKNOWN"
WANTED, ORDERED, REFUSED = "wanted", "ordered", "refused"


@dataclass(frozen=True, slots=True)
class Build:
    number: int
    time: int
    volume: str
    """The Jenkins home that it ran in."""
    result: str | None = None
    """None while it runs."""
    commit: str | None = None
    parameters: Parameters | None = None
    """Kept only while it may be retried. None if one of them is secret."""
    again: bool = False
    """Whether it is itself a retry."""
    retry: str | None = None


@dataclass(frozen=True, slots=True)
class Schedule:
    spec: str
    through: int
    """No build is owed for a minute up to this."""
    missed: int = 0


@dataclass(frozen=True, slots=True)
class Job:
    next: int = 1
    builds: tuple[Build, ...] = ()
    """Newest first."""
    schedule: Schedule | None = None


@dataclass(frozen=True, slots=True)
class Copy:
    """The tenant on one cell."""

    uid: str
    """The Cell's."""
    volume: str
    url: str | None = None
    open: bool = False
    """Whether it may use numbers that the record does not have yet."""
    home: bool = False
    """Whether its timers may fire."""
    late: bool = False
    """Whether it has begun to build without its numbers."""
    silent: int | None = None
    """Since when the cell has not answered."""


@dataclass(frozen=True, slots=True)
class Order:
    """A build to start. It is stored before it is sent, and goes only to one Jenkins home, which takes it once."""

    id: str
    job: str
    volume: str
    time: int
    minute: int = 0
    spec: str = ""
    number: int = 0
    """Of the build that it retries."""
    parameters: Parameters = field(default_factory=dict)


class Record(Packed):
    compression = 1

    uid: str = ""
    """The Team's."""
    copies: dict[str, Copy] = Field(default={})
    """By Cell."""
    jobs: dict[str, Job] = Field(default={})
    first: int = 1
    """The least number of any job, also of one that no cell has reported."""
    orders: tuple[Order, ...] = ()
    backstop: bool = True
    """The Team's `cronBackstop`, as it last was."""

    def but(self, **changes: object) -> Self:
        """The same object if nothing changes, so that a caller can tell that at a glance."""
        is_same = all(getattr(self, name) == value for name, value in changes.items())
        return self if is_same else self.model_copy(update=changes)

    def with_jobs(self, jobs: Mapping[str, Job]) -> Self:
        changed = {name: job for name, job in jobs.items() if self.jobs.get(name) != job}
        return self.model_copy(update={"jobs": self.jobs | changed}) if changed else self

    def with_copy(self, cell: str, copy: Copy) -> Self:
        return self.but(copies=self.copies | {cell: copy})


def id_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def retry_id(job: str, build: Build) -> str:
    return id_of(job, build.number, build.volume)
