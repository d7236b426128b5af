"""Asking each cell which builds of limited jobs wait and run, and giving it the permits that are stored.

It runs on the leader. Limits.groovy is the other end.
"""

import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime

from pydantic import ValidationError

from gitops.cluster.context import Context
from gitops.features.builds.effects import LIMITS
from gitops.features.builds.slots import Build, OnCell, Sighting
from gitops.features.builds.store import Claims, precise
from gitops.features.cells.read_back import ReadBack
from gitops.jenkins.report import NoReport
from gitops.kube.controller import existence
from gitops.model.base import Model
from gitops.model.live import pipelines_of, seats_of
from gitops.objects import Json, key_of

_POLL_SECONDS = 1
# A cell may still hold builds for a limit that its Team no longer has. And one that had jobs before its runtime
# knew limits supports them only once it has been asked.
_IDLE_SECONDS = 10
# The runtime's own words may name another tenant's job, and a Team's page shows these.
_FAILS = "its runtime fails to list the limited builds; the log of Jenkins says why"
_UNREACHED = "the controller's POST to /varroa-topic/ gets no answer from its runtime; run `cell verify`"


class _Entry(Model):
    job: str
    since: int
    queue_id: int
    number: int | None = None


class _OfTeam(Model):
    loaded: list[str]
    active: list[_Entry]
    waiting: list[_Entry]
    waiting_count: int


class _Answer(Model):
    life: str
    now: int
    teams: dict[str, _OfTeam]


def clock_offset(before: float | None, sent: float, received: float, theirs: float) -> float:
    """What to add to a cell's time. It stays until an answer disproves it, so that times are steady."""
    least, most = sent - theirs, received - theirs
    return (least + most) / 2 if before is None else min(max(before, least), most)


class CellQueues:
    def __init__(self, context: Context) -> None:
        self._state, self._claims, self._read_back = context.state, context.the(Claims), context.the(ReadBack)
        self._context = context
        self.on_news: Callable[[str], None] = lambda team: None
        self.silent: set[str] = set()
        self._sightings: dict[str, dict[str, Sighting]] = {}
        self._faults: dict[str, str | None] = {}
        self._offsets: dict[str, float] = {}
        self._asked_at: dict[str, float] = {}
        self._limited = self._state.caches["Team"].index(
            lambda team: seats_of(team) if pipelines_of(team).get("concurrencyLimits") else []
        )
        # There is a worker for every cell, so one that hangs delays no other.
        self._controller = context.controller(
            "queues", self._follow, workers=sys.maxsize, is_awaited=False, with_once=False
        )
        self._controller.watch(self._state.caches["Cell"], when=existence)

    def of_team(self, team: str) -> dict[str, Sighting]:
        """By cell. A cell that has stopped answering has none."""
        return {cell: teams[team] for cell, teams in self._sightings.items() if team in teams}

    def fault_of(self, cell: Json) -> str | None:
        """For the Cell's status. What an earlier leader found stands until this one has asked."""
        if LIMITS not in (self._read_back.supports(key_of(cell)) or ()):
            return None
        return self._faults.get(key_of(cell), cell.get("status", {}).get("limitsFault"))

    def ask_soon(self, cell: str) -> None:
        self._controller.add(cell)

    async def _follow(self, cell: str) -> None:
        if cell not in self._state.caches["Cell"].objects:
            for kept in (self._sightings, self._faults, self._offsets, self._asked_at):
                kept.pop(cell, None)
            self.silent.discard(cell)
            return
        teams = {*self._limited[cell], *self._claims.teams_on(cell), *self._sightings.get(cell, {})}
        supports = self._read_back.supports(cell)
        is_idle_over = time.monotonic() - self._asked_at.get(cell, -_IDLE_SECONDS) >= _IDLE_SECONDS
        if supports is not None and (
            is_idle_over or ((teams or self._faults.get(cell)) and LIMITS in supports)
        ):
            self._asked_at[cell] = time.monotonic()
            found = await self._ask(cell)
            self._note_fault(cell, found if isinstance(found, str) else None)
            self._record(cell, teams, None if isinstance(found, str) else found)
        elif self._read_back.answer(cell) and LIMITS not in (supports or ()):
            self._record(cell, teams, None)
        self._controller.add_after(cell, _POLL_SECONDS)

    def _note_fault(self, cell: str, fault: str | None) -> None:
        if self._faults.get(cell, "") != fault:
            self._faults[cell] = fault
            self._context.wake("cell", cell)

    async def _ask(self, cell: str) -> dict[str, Sighting] | str:
        """What the cell says of each tenant, or why it says nothing."""
        stored = {team: self._claims.slots_of(team).cells[cell] for team in self._claims.teams_on(cell)}
        question = {team: _question(each) for team, each in stored.items()}
        for _, claim in self._claims:
            start = claim.start
            if (
                start
                and start.cell == cell
                and start.phase in ("calling", "queued")
                and claim.team in question
            ):
                question[claim.team]["starts"].append({"job": claim.job, "queueId": start.queue_item})
        sent = time.time()
        found = await self._read_back.ask_topic(cell, LIMITS, {"teams": question})
        if isinstance(found, NoReport):
            return _FAILS if found.reason == "TopicFailed" else _UNREACHED
        try:
            answer = _Answer.read_back(found)
        except ValidationError:
            return "its runtime lists the limited builds in a form that this release cannot read"
        offset = clock_offset(self._offsets.get(cell), sent, time.time(), answer.now / 1000)
        self._offsets[cell] = offset
        return {
            team: Sighting(
                OnCell(
                    holders=[_build(entry, answer.life, offset) for entry in each.active],
                    waiting=[_build(entry, answer.life, offset) for entry in each.waiting],
                    waiting_count=each.waiting_count,
                    loaded=each.loaded,
                ),
                stored.get(team, OnCell()).holders,
            )
            for team, each in answer.teams.items()
        }

    def _record(self, cell: str, teams: set[str], sightings: dict[str, Sighting] | None) -> None:
        before, was_silent = self._sightings.get(cell, {}), cell in self.silent
        after = self._sightings[cell] = sightings or {}
        if sightings is None:
            self.silent.add(cell)
        else:
            self.silent.discard(cell)
        for team in teams | after.keys():
            if was_silent != (sightings is None) or before.get(team) != after.get(team):
                self.on_news(team)


def _question(stored: OnCell) -> Json:
    """`holders` are jobs whose builds the cell reports even if, by its files, no limit matches them."""
    return {
        "permits": [
            {"life": each.life, "queueId": each.queue_id} for each in stored.holders if each.is_owed_permit
        ],
        "holders": sorted({each.job for each in stored.holders}),
        "starts": [],
    }


def _build(entry: _Entry, life: str, offset: float) -> Build:
    since = precise(datetime.fromtimestamp(entry.since / 1000 + offset, UTC))
    return Build(
        job=entry.job,
        since=since,
        queue_id=entry.queue_id,
        number=entry.number,
        life=None if entry.number else life,
    )
