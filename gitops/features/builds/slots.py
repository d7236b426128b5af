"""The builds of a tenant's limited jobs, as its cells have reported them, and how they take part in the turns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import Field

from gitops.features.builds.cell_data import digest_of
from gitops.features.builds.claims import Claim, Start
from gitops.features.builds.effects import LIMITS, Supports
from gitops.features.builds.policy import limits_of
from gitops.model.base import Model
from gitops.model.seats import STANDBY
from gitops.model.team import Pipelines, Seat

MOST_HOLDERS = 1000
"""Of one tenant. A cell reports no more than this."""


class Build(Model):
    job: str
    since: str
    """On the leader's clock."""
    queue_id: int
    number: int | None = None
    life: str | None = None
    """While it has no number: the run of Jenkins in which `queue_id` names it."""
    is_owed_permit: bool | None = None
    """It has been given its slots, and the cell has not yet shown that it knows."""

    @property
    def key(self) -> str:
        return f"{self.job}#{self.number}" if self.number else f"{self.life}:{self.queue_id:012}"


class OnCell(Model):
    holders: list[Build] = Field(default=[])
    waiting: list[Build] = Field(default=[])
    """The oldest few."""
    waiting_count: int = 0
    loaded: list[str] = Field(default=[])
    """The digest of each limit that the cell holds builds for."""
    is_silent: bool = False


class Slots(Model):
    cells: dict[str, OnCell] = Field(default={})

    @property
    def unlisted(self) -> int:
        return sum(max(0, each.waiting_count - len(each.waiting)) for each in self.cells.values())


@dataclass(frozen=True)
class Sighting:
    """What one answer of a cell says of one tenant."""

    seen: OnCell
    known: Sequence[Build]
    """The holders that were stored before the cell was asked. The answer can free no other."""


def updated(stored: OnCell, sighting: Sighting, pipelines: Pipelines | None) -> OnCell:
    known = {each.key for each in sighting.known}
    # A build that is owed a permit is freed only by the answer to a question that carried it.
    carried = {each.key for each in sighting.known if each.is_owed_permit}
    holders = {b.key: b for b in stored.holders if b.key not in (carried if b.is_owed_permit else known)}
    holders |= {
        each.key: each for each in sighting.seen.holders if not pipelines or limits_of(pipelines, each.job)
    }
    waiting = [each for each in sighting.seen.waiting if each.key not in holders]
    count = sighting.seen.waiting_count - (len(sighting.seen.waiting) - len(waiting))
    return sighting.seen.model_copy(
        update={"holders": _in_order(holders.values()), "waiting": waiting, "waiting_count": count}
    )


def with_turns(slots: Slots, team: str, turns: Collection[str]) -> Slots:
    cells, room = {}, max(0, MOST_HOLDERS - sum(len(each.holders) for each in slots.cells.values()))
    for cell, each in slots.cells.items():
        chosen = [build.key for build in each.waiting if _key(team, cell, build) in turns][:room]
        room -= len(chosen)
        owed = [b.model_copy(update={"is_owed_permit": True}) for b in each.waiting if b.key in chosen]
        cells[cell] = each.model_copy(
            update={
                "holders": _in_order([*each.holders, *owed]),
                "waiting": [build for build in each.waiting if build.key not in chosen],
                "waiting_count": each.waiting_count - len(chosen),
            }
        )
    return Slots(cells=cells)


def unheard(slots: Slots, pipelines: Pipelines, seats: Iterable[Seat], supports: Supports) -> dict[str, str]:
    """For a limit, by name, a cell that has not reported under it. Any number of builds may be running there."""
    cells = [seat.key for seat in seats if seat.role != STANDBY and seat.key in supports]
    return {
        limit.name: cell
        for cell in cells
        if (has := supports[cell]) is None or LIMITS in has
        for limit in pipelines.concurrency_limits
        if digest_of(limit) not in slots.cells.get(cell, OnCell()).loaded
    }


@dataclass
class Contenders:
    holders: dict[str, Claim] = field(default_factory=dict)
    waiters: dict[str, Claim] = field(default_factory=dict)
    starts: dict[str, list[str]] = field(default_factory=dict)
    """For a build that starts have caused, their keys. The build counts, and they do not."""


def contenders(team: str, slots: Slots, running: Mapping[str, Claim]) -> Contenders:
    """The builds as claims. `running` are the claims that have their slots."""
    found = Contenders()
    sent: dict[tuple[str | None, str], dict[str, Claim]] = {}
    for key, claim in running.items():
        if claim.team == team and claim.start and not claim.is_unsent:
            sent.setdefault((claim.start.cell, claim.job), {})[key] = claim
    for cell, each in slots.cells.items():
        for claims, builds in ((found.holders, each.holders), (found.waiters, each.waiting)):
            for build in builds:
                key, starts = _key(team, cell, build), sent.get((cell, build.job), {})
                since = build.since
                if causes := _starts_of(build, starts):
                    found.starts[key], since = causes, min(starts.pop(start).since for start in causes)
                claims[key] = Claim(
                    id="", team=team, job=build.job, since=since, caller=team, build=build.number, cell=cell
                )
    return found


def eligible(
    found: Contenders, slots: Slots, pipelines: Pipelines, unsure: Collection[str]
) -> dict[str, Claim]:
    """The waiters that may be given a turn. One that a start has caused has had its turn, and so goes first."""
    waiters = {
        key: claim.model_copy(update={"since": ""}) if key in found.starts else claim
        for key, claim in found.waiters.items()
        if not slots.cells[claim.cell or ""].is_silent
        and not any(limit.name in unsure for limit in limits_of(pipelines, claim.job))
    }
    return waiters if len(found.holders) < MOST_HOLDERS else {}


def _starts_of(build: Build, starts: Mapping[str, Claim]) -> list[str]:
    """Jenkins merges like requests, so one build can be the answer to several starts.

    A start whose answer was lost may have caused any build that is new enough.
    """
    sure, possible = [], []
    for key, claim in starts.items():
        start = claim.start or Start()
        if claim.build == build.number if claim.build else start.queue_item == build.queue_id:
            sure.append(key)
        elif start.phase == "calling" and (not build.number or build.number >= (start.next_build or 0)):
            possible.append(key)
    return sure or possible[:1]


def _key(team: str, cell: str, build: Build) -> str:
    return f"{team} {cell} {build.key}"


def _in_order(builds: Iterable[Build]) -> list[Build]:
    return sorted(builds, key=lambda build: (build.since, build.key))
