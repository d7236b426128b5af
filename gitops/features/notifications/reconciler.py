"""Telling each route its news, and keeping in its status what it has been told."""

import sys
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import structlog
from prometheus_client import Counter

from gitops.cluster.conditions import readiness, report
from gitops.cluster.context import Context
from gitops.cluster.evidence import Evidence
from gitops.cluster.verdict import Verdict
from gitops.features.notifications import rules, watches
from gitops.features.notifications.model import ADDRESS_KEY, NotificationRoute, RouteStatus, Trial
from gitops.features.notifications.news import Message, Trouble, message_of, news, trial_message
from gitops.features.notifications.pacing import Pace
from gitops.features.notifications.sending import Sender
from gitops.features.notifications.troubles import platform_troubles, team_troubles
from gitops.kube.controller import existence
from gitops.kube.secrets import read_secret
from gitops.kube.status import timestamp
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, quote
from gitops.model.durations import parse_duration
from gitops.model.status import Notice
from gitops.objects import Json, annotations_of, is_terminating

MESSAGES = Counter("varroa_notifications", "Tries to send a message, by result.", ["result"])

_OF_SENDING = (Code.ADDRESS_REFUSED, Code.NOTIFICATION_FAILED)
_DOUBT_SECONDS = 1
# Secrets are not watched, and neither is a watch's recovery.
_LOOK_AGAIN_SECONDS = 15

log = structlog.get_logger()


@dataclass
class _Memory:
    """It is ahead of the stored status if that cannot be written, and then nothing is told twice."""

    uid: str
    status: RouteStatus
    generation: int = 0
    pace: Pace = field(default_factory=Pace)
    failure: Notice | None = None
    """Why the last message was not delivered."""
    has_secret: bool = False
    """Once it has been seen, it is read only to send."""

    def note(self, **changes: object) -> None:
        self.status = self.status.model_copy(update=changes)


class RouteReconciler:
    def __init__(self, context: Context) -> None:
        self._context, self._state = context, context.state
        self._cache, self._parsed = (
            self._state.caches["NotificationRoute"],
            self._state.parsed(NotificationRoute),
        )
        self._sender = Sender()
        self._memories: dict[str, _Memory] = {}
        self._uncertain: set[str] = set()
        self._doubts: list[str] = []
        # No commit waits for these, and every route has a worker.
        self._controller = context.controller(
            "route", self._reconcile, with_once=False, workers=sys.maxsize, is_awaited=False
        )
        watches.watch(self._controller, self._state, self._uncertain)
        self._timer = context.controller("doubts", self._follow_doubts, with_once=False, is_awaited=False)
        self._timer.watch(self._cache, lambda route: [names.SINGLETON], when=existence)

    async def _follow_doubts(self, key: str) -> None:
        """Git that does not answer changes no object, so no watch would tell of it."""
        if not self._cache.objects:
            return
        before, self._doubts = self._doubts, self._state.verdict(self._evidence()).doubts
        if before != self._doubts:
            self._controller.add_all(
                name for name, live in self._cache.objects.items() if not live["spec"].get("team")
            )
        self._timer.add_after(key, _DOUBT_SECONDS)

    async def _reconcile(self, key: str) -> None:
        live, found = self._cache.get(key), self._parsed.get(key)
        if not live or not found or is_terminating(live):
            self._memories.pop(key, None)
            self._uncertain.discard(key)
            return
        route, memory = found[0], self._memory(key, live)
        request = annotations_of(live).get(names.TEST_ANNOTATION)
        is_tested = request is not None and request != (memory.status.last_test or Trial()).request
        if not is_tested and (wait := memory.pace.due - time.monotonic()) > 0:
            self._controller.add_after(key, wait)
            if key not in self._controller.failures:
                return

        faults = found[1] or self._faults(route)
        if not faults and not memory.has_secret:
            await self._address(route, memory)
        if request and is_tested:
            await self._test(route, memory, request, faults)
        if not faults and memory.has_secret and not self._state.trouble:
            await self._tell(route, memory)
        else:
            self._controller.add_after(key, _LOOK_AGAIN_SECONDS)
        if not faults and not memory.has_secret:
            faults = [self._no_secret(route)]
        await self._report(live, memory, [each.to_notice() for each in faults])

    def _memory(self, key: str, live: Json) -> _Memory:
        memory, metadata = self._memories.get(key), live["metadata"]
        if not memory or memory.uid != metadata["uid"]:
            status = RouteStatus.read_back(live.get("status", {}))
            failure = next((each for each in status.problems if each.reason in _OF_SENDING), None)
            memory = self._memories[key] = _Memory(metadata["uid"], status, failure=failure)
        if memory.generation != metadata["generation"]:
            memory.generation, memory.pace, memory.has_secret = metadata["generation"], Pace(), False
        return memory

    def _faults(self, route: NotificationRoute) -> list[Diagnostic]:
        state = self._state
        if not route.spec.team:
            return []
        return (
            state.settings_faults
            or [*rules.can_be_used(route, state)]
            or [*rules.secret_is_held(route, state)]
        )

    async def _test(
        self, route: NotificationRoute, memory: _Memory, request: str, faults: list[Diagnostic]
    ) -> None:
        had_failed = memory.failure is not None
        fault = faults[0] if faults else await self._send(route, memory, trial_message(route.name))
        memory.note(last_test=Trial(request=request, problems=[fault.to_notice()] if fault else []))
        if had_failed and not fault:
            memory.pace.due = 0

    async def _tell(self, route: NotificationRoute, memory: _Memory) -> None:
        if memory.pace.due <= time.monotonic() and await self._catch_up(route, memory):
            memory.pace = Pace()
        else:
            self._controller.add_after(route.name, memory.pace.due - time.monotonic())

    async def _catch_up(self, route: NotificationRoute, memory: _Memory) -> bool:
        """Whether nothing is left to tell."""
        verdict, troubles = self._judge(route.spec.team)
        found = news(troubles, memory.status.told, route.spec.events)
        (self._uncertain.add if found.is_uncertain else self._uncertain.discard)(route.name)
        if found.told == memory.status.told:
            return True
        delay = parse_duration(route.spec.delay) or 0
        if not memory.pace.is_ripe(
            found.told, time.monotonic(), delay, is_catching_up=verdict.is_catching_up
        ):
            return False
        version = self._repo.get("status", {}).get("version")
        footer = f"{verdict.headline}. " * (not route.spec.team) + f"Version {version}. " * bool(version)
        footer += f"Route {route.name}. See: {names.PRODUCT} status {route.spec.team or ''}".strip()
        if (message := message_of(found, footer)) and await self._send(route, memory, message):
            memory.pace.failed(time.monotonic())
            return False
        memory.note(told=dict(found.told))
        return True

    async def _send(self, route: NotificationRoute, memory: _Memory, message: Message) -> Diagnostic | None:
        if not (address := await self._address(route, memory)):
            return self._no_secret(route)
        hosts = self._state.settings.allowed_notification_hosts if route.spec.team else None
        fault = await self._sender.send(memory.uid, address, message, hosts)
        memory.failure = fault.to_notice() if fault else None
        MESSAGES.labels("failed" if fault else "delivered").inc()
        if fault:
            log.warning("message not delivered", error=fault.message)
        else:
            log.info("message delivered")
            memory.note(last_sent=timestamp(self._context.clock.now()))
        return fault

    async def _report(self, live: Json, memory: _Memory, faults: list[Notice]) -> None:
        problems = [*faults, *filter(None, [memory.failure])]
        if memory.status.last_sent:
            conditions = readiness(problems, "Delivered", "the receiver took the last message")
        else:
            conditions = readiness(problems, "NotTried", "its Secret is there; notify test tries the address")
        memory.note(conditions=conditions, problems=problems)
        await report(self._context, self._cache, live, memory.status)

    async def _address(self, route: NotificationRoute, memory: _Memory) -> str:
        secret = await read_secret(self._context.client, self._secret_key(route)) or {}
        memory.has_secret = bool(address := secret.get(ADDRESS_KEY, b""))
        return address.decode(errors="replace")

    def _no_secret(self, route: NotificationRoute) -> Diagnostic:
        message = f"there is no Secret {quote(self._secret_key(route))} with the key {ADDRESS_KEY}"
        return Diagnostic(Code.SECRET_MISSING, message, "spec.secretRef")

    def _secret_key(self, route: NotificationRoute) -> str:
        return f"{route.spec.secret_ref.namespace or self._state.home}/{route.spec.secret_ref.name}"

    @property
    def _repo(self) -> Json:
        return self._state.caches["ConfigRepo"].get(names.SINGLETON) or {}

    def _evidence(self) -> Evidence:
        return Evidence(True, self._context.leader_report, datetime.now(UTC), bool(self._state.trouble))

    def _judge(self, team: str | None) -> tuple[Verdict, list[Trouble]]:
        evidence, teams = self._evidence(), self._state.caches["Team"].objects
        if team:
            verdict = self._state.verdict(evidence, lambda each: each == team)
            return verdict, team_troubles(verdict, self._repo, teams, team)
        verdict = self._state.verdict(evidence)
        # A doubt that a fetch at this moment would not remove is more than a new leader's ignorance.
        fetched = evidence.report.model_copy(update={"last_fetch": timestamp(datetime.now(UTC))})
        has_asked = (
            evidence.report.last_fetch or self._state.verdict(replace(evidence, report=fetched)).doubts
        )
        return verdict, platform_troubles(verdict, self._repo, teams, has_asked_git=bool(has_asked))
