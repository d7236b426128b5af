"""What a cell says on the topic `history`. History.groovy and Ledger.groovy write it."""

from pydantic import Field

from gitops.features.history.record import Parameters
from gitops.model.base import Model
from gitops.objects import Json

TOPIC = "history"
REHYDRATE = "rehydrate"
HOME, ABSENT = "home", "absent"


class JobNews(Model):
    name: str
    next: int
    schedule: str | None = None
    """Empty if it has none or is disabled. None if this cell cannot tell."""
    mark: int = 0
    """When its timer last fired, or its schedule changed."""


class BuildNews(Model):
    job: str
    number: int
    time: int | None = None
    """None for one that was asked for, and is not there."""
    result: str | None = None
    commit: str | None = None
    parameters: Parameters | None = None
    again: bool = False
    was_seen_running: bool = False
    """Only of the build of `cell verify`."""


class Due(Model):
    job: str
    spec: str
    until: int
    """The schedule has been looked at up to this."""
    next: int
    count: int = 0
    newest: int = 0


class TenantNews(Model):
    error: str | None = None
    uid: str = ""
    epoch: str = ""
    cursor: int = 0
    fresh: bool = False
    """Whether this is all that the cell has in memory, and not what has changed since the cursor."""
    role: str = ""
    stopped: bool = False
    """Whether it starts no more builds, and has told of every number."""
    waiting: int = 0
    """Since when its builds wait for their numbers."""
    late: bool = False
    first: int | None = None
    """The least number that it gives any job. None from a runtime that cannot be told one."""
    jobs: list[JobNews] = Field(default=[])
    builds: list[BuildNews] = Field(default=[])
    read: list[BuildNews] = Field(default=[])
    due: list[Due] = Field(default=[])
    outcomes: dict[str, str] = Field(default={})
    probe: BuildNews | None = None
    hourly: int = 0
    """For `cell verify`: how many minutes of the last hour an hourly schedule has."""


class Answer(Model):
    volume: str
    now: int
    url: str | None = None
    tenants: dict[str, Json] = Field(default={})
    """Each is read on its own, so that one which cannot be read harms no other."""
