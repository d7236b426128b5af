"""Asking each cell about its tenants' builds, and giving it their numbers and the builds that it owes."""

import asyncio
import sys
from collections.abc import Iterable

import structlog

from gitops.cluster.context import Context
from gitops.features.cells.read_back import ReadBack
from gitops.features.history import builds, losses
from gitops.features.history.answers import REHYDRATE, TOPIC, Answer, TenantNews
from gitops.features.history.conversation import Conversation, Situation
from gitops.features.history.store import Histories, head_in, retries_in
from gitops.features.history.tenants import Tenant, Tenants
from gitops.jenkins.report import NoReport
from gitops.kube.controller import existence
from gitops.kube.errors import ApiError
from gitops.model import names
from gitops.model.live import seats_of
from gitops.model.seats import ACTIVE
from gitops.objects import Json, labels_of

_USUAL_SECONDS, _EAGER_SECONDS = 2, 0.25

log = structlog.get_logger()


class HistoryReconciler:
    def __init__(self, context: Context) -> None:
        self._context, self._state = context, context.state
        self._histories, self._tenants = context.the(Histories), context.the(Tenants)
        self._read_back, self._cells = context.the(ReadBack), context.state.caches["Cell"]
        self._seated = self._state.caches["Team"].index(seats_of)
        self._with_copy = self._histories.cache.index(_cells_in)
        self._turns = 0
        self._errors: dict[tuple[str, str], str] = {}
        # There is a worker for every cell, so one that hangs delays no other.
        self._controller = context.controller(
            "history", self._follow, workers=sys.maxsize, is_awaited=False, with_once=False
        )
        self._controller.watch(self._cells, when=existence)
        self._controller.watch(self._histories.cache, _cells_in, when=existence)
        context.controllers["team"].watch(self._histories.cache, lambda obj: [_team_of(obj)], when=_standing)

    async def _follow(self, cell: str) -> None:
        await self._read_back.until_asked()
        teams = {_team_of(self._histories.cache.objects[key]) for key in self._with_copy[cell]}
        is_eager = False
        if cell not in self._cells.objects:
            await self._unheard(cell, teams)
            if not self._with_copy[cell]:
                return
        elif REHYDRATE in (self._read_back.supports(cell) or ()):
            is_eager = await self._ask(cell, sorted({*teams, *self._seated[cell]}))
        elif self._read_back.answer(cell):
            await self._unheard(cell, teams)
        self._controller.add_after(cell, _EAGER_SECONDS if is_eager else _USUAL_SECONDS)

    async def _ask(self, cell: str, teams: list[str]) -> bool:
        """Whether something waits for the next question."""
        self._turns += 1
        # A cell leaves out those that come after its answer is full, so each takes a turn in front.
        first = self._turns % max(1, len(teams))
        asked: dict[str, tuple[Tenant, Conversation]] = {}
        questions = []
        for team in teams[first:] + teams[:first]:
            if (tenant := await self._tenants.get(team)) and self._matters(cell, team, tenant):
                conversation = tenant.conversations.setdefault(cell, Conversation())
                question = conversation.question(tenant.record, tenant.stored, self._situation(cell, team))
                asked[team] = tenant, conversation
                questions.append(question | {"team": team})
        if not asked:
            return False
        said = await self._read_back.ask_topic(cell, TOPIC, {"tenants": questions})
        if isinstance(said, NoReport):
            await self._unheard(cell, asked)
            return False
        answer, is_eager = Answer.read_back(said), False
        for team, (tenant, conversation) in asked.items():
            situation, news = self._situation(cell, team), self._news(cell, team, answer)
            tenant.record = conversation.take(tenant.record, answer, news, situation)
            if news and news.role == "home" and situation.pipelines and situation.active[:1] == [cell]:
                tenant.taken |= situation.asked
            is_eager |= await self._store(team, tenant) and (
                conversation.is_eager or bool(tenant.record.orders)
            )
            await asyncio.sleep(0)
        return is_eager

    def _matters(self, cell: str, team: str, tenant: Tenant) -> bool:
        """A cell that the tenant has left is asked until it has told of its last build."""
        if cell in seats_of(self._state.caches["Team"].get(team) or {}):
            return True
        copy = tenant.record.copies.get(cell)
        return bool(copy and (copy.open or copy.home or any(builds.running_in(tenant.record, copy.volume))))

    def _news(self, cell: str, team: str, answer: Answer) -> TenantNews | None:
        try:
            news = TenantNews.read_back(answer.tenants[team]) if team in answer.tenants else None
        except ValueError:
            # The error would quote the builds' parameters.
            news = TenantNews(error="its report cannot be read")
        if not (news and news.error):
            self._errors.pop((cell, team), None)
            return news
        if self._errors.get((cell, team)) != news.error:
            log.warning("a cell cannot report a tenant's builds", team=team, error=news.error)
        self._errors[cell, team] = news.error
        return news

    async def _unheard(self, cell: str, teams: Iterable[str]) -> None:
        now = int(self._context.clock.now().timestamp() * 1000)
        for team in teams:
            if not (tenant := await self._tenants.get(team)):
                continue
            situation, copy = self._situation(cell, team), tenant.record.copies.get(cell)
            if copy and cell not in self._cells.objects:
                # A Jenkins that answered until its Cell was deleted may be finishing its builds.
                retries = situation.retries and copy.silent is not None
                tenant.record = losses.after_loss(tenant.record, cell, now, retries=retries)
                tenant.conversations.pop(cell, None)
            elif copy and self._matters(cell, team, tenant):
                tenant.record = losses.after_silence(
                    tenant.record, cell, now, is_active=cell in situation.active
                )
            await self._store(team, tenant)

    async def _store(self, team: str, tenant: Tenant) -> bool:
        """Whether it has been written now. One tenant's failure stops no other."""
        if not tenant.is_urgent:
            if tenant.record is not tenant.stored or tenant.taken:
                self._tenants.write_soon(team)
            return False
        try:
            await self._tenants.write(team, tenant)
        except ApiError as error:
            log.warning("cannot store a tenant's builds", team=team, error=str(error))
            return False
        return True

    def _situation(self, cell: str, team: str) -> Situation:
        active = [seat.key for seat in self._state.status(team).placement if seat.role == ACTIVE]
        uid = (self._cells.get(cell) or {}).get("metadata", {}).get("uid", "")
        return Situation(cell, uid, active, self._state.policy(team), retries_in(self._histories.own(team)))


def _team_of(config_map: Json) -> str:
    return labels_of(config_map)[names.HISTORY_LABEL]


def _cells_in(config_map: Json) -> list[str]:
    return list(head.copies) if (head := head_in(config_map)) else []


def _standing(config_map: Json) -> object:
    """What the condition `Rehydrated` is made of."""
    head = head_in(config_map)
    return head and (head.uid, {cell: (c.open, c.late, c.silent) for cell, c in head.copies.items()})
