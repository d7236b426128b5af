"""The controller as a whole: caches on every replica, and the queues on the leader."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

import structlog

from gitops.cluster.claims import Claims
from gitops.cluster.pulse import Pulse
from gitops.cluster.state import trouble_of
from gitops.controller import metrics
from gitops.controller.agent_pods import AgentPods
from gitops.controller.cells import CellReconciler
from gitops.controller.children import Children
from gitops.controller.claims import Turns
from gitops.controller.clock import Clock
from gitops.controller.clouds import CloudReconciler
from gitops.controller.context import Context
from gitops.controller.deploy_tokens import DeployTokens
from gitops.controller.environments import Environments
from gitops.controller.pollers import Pollers
from gitops.controller.release_log import ReleaseLog
from gitops.controller.retention import Retention
from gitops.controller.starts import Starts
from gitops.controller.sync import Sync
from gitops.controller.teams import TeamReconciler
from gitops.controller.tenant_secrets import TenantSecrets
from gitops.controller.tokens import SHARED_CLOUDS
from gitops.controller.triggers import Triggers
from gitops.core.access_objects import namespace_object
from gitops.core.agent_pods import CHECK_INTERVAL
from gitops.features.cells.read_back import ReadBack
from gitops.kube.client import Client
from gitops.kube.leader import LEASE_SECONDS, Leadership
from gitops.kube.workqueue import WorkQueue
from gitops.model import names
from gitops.serving import first_of
from gitops.source.git_commands import DEFAULT_TIMEOUT

_TEAM_WORKERS = 16
# With --once, a key that has failed this often in a row is taken to have failed for good.
_TRIES_WHEN_ONCE = 3
_FIRST_LIST_SECONDS_WHEN_ONCE = 20

log = structlog.get_logger()


@dataclass(frozen=True)
class Options:
    home: str = names.HOME_NAMESPACE
    once: bool = False
    lease_seconds: int = LEASE_SECONDS
    git_timeout: float = DEFAULT_TIMEOUT


class CachesNotFilled(Exception):
    pass


class Manager:
    def __init__(self, client: Client, options: Options, clock: Clock) -> None:
        self.context = context = Context(client, options.home, clock)
        self._options = options
        self._leadership = Leadership(client, options.home, names.LEASE, options.lease_seconds)
        children = Children(context)
        self._pods = AgentPods(context)
        secrets = TenantSecrets(context, children)
        self.claims = Claims(client, context.state)
        self._environments = Environments(context, children)
        self.informers = [
            self._environments.namespaces.registries,
            *self.claims.informers,
            *context.state.informers,
            *children.caches.values(),
            self._pods.cache,
            secrets.sources,
        ]

        self._read_back = ReadBack(
            context.state,
            children.caches,
            lambda cell: self._cell_queue.add(cell),
            lambda team: self._team_queue.add(team),
        )
        self._teams = TeamReconciler(context, children, self._pods, secrets, self._read_back)
        self._team_queue: WorkQueue = _queue("team", self._teams.reconcile, _TEAM_WORKERS)
        retention = Retention(context, lambda cell: self._cell_queue.add(cell))
        self._cells = CellReconciler(context, children, retention, self._read_back)
        self._cell_queue: WorkQueue = _queue("cell", self._cells.reconcile, 2)
        self._clouds = CloudReconciler(context, children, self._pods)
        # A round may take longer than any other pass is allowed to.
        self._retention_queue = WorkQueue("retention", lambda key: retention.run_if_due(), deadline=None)
        self._turns, self._starts = Turns(context, self.claims), Starts(context, self.claims)
        self._deploy_tokens = DeployTokens(context, children, self._team_queue.add)
        self.releases = ReleaseLog(context, children.caches["ConfigMap"])
        Triggers(context.state, self._team_queue, self._cell_queue).connect(children, self._pods, secrets)

    @property
    def trouble(self) -> str | None:
        return trouble_of(self.informers)

    @property
    def has_leader(self) -> bool:
        return self._leadership.has_leader

    @property
    def pulse(self) -> Pulse:
        return self.context.pulse if self._leadership.is_held else self._published_pulse()

    def _published_pulse(self) -> Pulse:
        return Pulse.read(self._leadership.annotations.get(names.PULSE_ANNOTATION, ""))

    async def run(self) -> None:
        """Until it is cancelled or loses the lease; with `once`, until nothing more can be done."""
        await first_of(self._lead(), *(informer.run() for informer in self.informers))

    async def _lead(self) -> None:
        await self._until_filled()
        client, state = self.context.client, self.context.state
        if not state.namespaces.get(state.home):
            await self.context.ensure(state.namespaces, namespace_object(state.home, {}))
        client.may_write = self._leadership.may_write
        try:
            await self._leadership.acquire(patient=not self._options.once)
            metrics.LEADER.set(1)
            self.context.pulse = self._published_pulse()
            await first_of(
                self._leadership.keep(lambda: {names.PULSE_ANNOTATION: self.context.pulse.model_dump_json()}),
                self._read_back.run(),
                self._work(),
            )
        finally:
            metrics.LEADER.set(0)
            await self._leadership.release()

    async def _until_filled(self) -> None:
        try:
            async with asyncio.timeout(_FIRST_LIST_SECONDS_WHEN_ONCE if self._options.once else None):
                for informer in self.informers:
                    await informer.synced.wait()
        except TimeoutError:
            raise CachesNotFilled(self.trouble) from None

    async def _work(self) -> None:
        def wake_sync(*change: object) -> None:
            sync_queue.add(names.SINGLETON)

        await self._read_back.until_asked()
        reconcilers = [self._team_queue, self._cell_queue, self._environments.queue, self._clouds.queue]
        with tempfile.TemporaryDirectory(prefix="varroa-clones-") as folder:
            pollers = Pollers(self.context, Path(folder), self._options.git_timeout, wake_sync)
            sync = Sync(self.context, pollers, self.releases, reconcilers, wake_sync)
            sync_queue = _queue("configrepo", sync.reconcile, 1)
            wake_sync()
            queues = [
                sync_queue,
                *reconcilers,
                sync.gate.queue,
                sync.reports.queue,
                self._deploy_tokens.queue,
            ]
            others = [_until_settled(queues, pollers)] if self._options.once else [self._serve_builds()]
            try:
                await first_of(self._tick(), *(queue.run() for queue in queues), *others)
            finally:
                await pollers.close()

    async def _serve_builds(self) -> None:
        queues = (self._turns.queue, self._starts.queue, self._retention_queue)
        await first_of(
            self._turns.watch_heartbeats(), self._starts.poll(), *(queue.run() for queue in queues)
        )

    async def _tick(self) -> None:
        while True:
            await self._pods.reap()
            await self.context.clock.sleep(CHECK_INTERVAL)
            self._team_queue.add_all(self._teams.due())
            self._deploy_tokens.wake_due()
            for cell, holder in self.context.renewals.start_rounds(self.context.clock.now()):
                if holder == SHARED_CLOUDS:
                    self._cell_queue.add(cell)
                else:
                    self._team_queue.add(holder)
            self._environments.wake_due()
            self._clouds.wake_due()
            self._retention_queue.add("round")


def _queue(name: str, reconcile: Callable[[str], Awaitable[None]], workers: int) -> WorkQueue:
    async def timed(key: str) -> None:
        with metrics.PASS_SECONDS.labels(name).time():
            await reconcile(key)

    queue = WorkQueue(name, timed, workers)
    metrics.QUEUE_DEPTH.labels(name).set_function(lambda: len(queue))
    metrics.QUEUE_FAILING.labels(name).set_function(lambda: len(queue.failures))
    return queue


async def _until_settled(queues: list[WorkQueue], pollers: Pollers) -> None:
    def is_settled(queue: WorkQueue) -> bool:
        return queue.idle.is_set() and all(tries >= _TRIES_WHEN_ONCE for tries in queue.failures.values())

    while not (pollers.all_answered and all(map(is_settled, queues))):
        await asyncio.sleep(0.02)
