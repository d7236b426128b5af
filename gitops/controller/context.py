"""What every reconciler works with."""

from collections.abc import Callable

import structlog

from gitops.cluster.pulse import Pulse
from gitops.cluster.state import ClusterState
from gitops.controller import metrics
from gitops.controller.clock import Clock
from gitops.controller.tokens import Renewals
from gitops.core.diagnostics import Diagnostic
from gitops.kube.apis import Api, Json, is_terminating, key_of, title_of
from gitops.kube.apply import Action, Applier, applied_by, same_content
from gitops.kube.client import Client
from gitops.kube.delete import delete
from gitops.kube.informer import Informer
from gitops.kube.status import record_event
from gitops.model import names

log = structlog.get_logger()


def is_ours(obj: Json) -> bool:
    return applied_by(obj, names.FIELD_MANAGER)


class Context:
    def __init__(self, client: Client, home: str, clock: Clock) -> None:
        self.client, self.clock = client, clock
        self.state = ClusterState(client, home)
        self.forge_warnings: dict[str, list[Diagnostic]] = {}
        """By Team. The queues that talk to the forge leave them here, for the Team's status."""
        self.pulse = Pulse()
        self.renewals = Renewals()
        self.applier = Applier(client, names.DIGEST_ANNOTATION, unhashed=(names.REVISION_ANNOTATION,))

    async def ensure(
        self,
        cache: Informer,
        desired: Json,
        may_take: Callable[[Json], bool] = is_ours,
        same: Callable[[Api, Json, Json], bool] = same_content,
    ) -> Action:
        action = await self.applier.ensure(cache, desired, may_take=may_take, same=same)
        if action not in (Action.UNCHANGED, Action.SKIPPED):
            _wrote(desired, action)
        return action

    async def record_repair(self, about: Json, reason: str, message: str) -> None:
        """An Event with the label by which the dashboard finds it."""
        await record_event(self.client, about, reason, message, labels={names.ACTIVITY_LABEL: "true"})

    async def set_finalizer(self, cache: Informer, live: Json, finalizer: str, *, wanted: bool) -> Json:
        """The object as it then is, which is `live` itself if nothing had to be written."""
        present = live["metadata"].get("finalizers", [])
        if (finalizer in present) == wanted:
            return live
        finalizers = [each for each in present if each != finalizer] + [finalizer] * wanted
        patch = {
            "metadata": {"finalizers": finalizers, "resourceVersion": live["metadata"]["resourceVersion"]}
        }
        written = await self.client.patch(cache.api, key_of(live), patch)
        if is_terminating(live) and not finalizers:
            cache.forget(live)
            return written
        return cache.observe(written)

    async def delete(self, cache: Informer, obj: Json) -> None:
        await delete(self.client, cache, obj)
        _wrote(obj, "deleted")


def _wrote(obj: Json, action: str) -> None:
    metrics.WRITES.labels(obj["kind"], action).inc()
    log.info(str(action), object=title_of(obj))
