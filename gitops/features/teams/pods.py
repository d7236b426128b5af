"""Deleting agent pods that no cell will come back for."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime

import structlog

from gitops.cluster import metrics
from gitops.cluster.context import Context
from gitops.features.teams.pod_lifetimes import (
    CHECK_INTERVAL,
    CONTROLLER_LABEL,
    REFRESH_ANNOTATION,
    controller_label,
    last_refresh,
    stale_after,
)
from gitops.kube import apis
from gitops.kube.errors import ApiError
from gitops.model import names
from gitops.model.cell import Cell
from gitops.objects import Json, annotations_of, is_terminating, key_of, labels_of

_KEPT_LABELS = (CONTROLLER_LABEL, names.CELL_LABEL, names.CELL_NAMESPACE_LABEL)

log = structlog.get_logger()


def _slim(pod: Json) -> Json:
    """Only what the rules read. A pod's spec is large, and holds its agent's secret."""
    kept = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp", "deletionTimestamp")
    metadata = {key: pod["metadata"][key] for key in kept if key in pod["metadata"]}
    metadata["labels"] = {key: value for key, value in labels_of(pod).items() if key in _KEPT_LABELS}
    metadata["annotations"] = {
        key: value for key, value in annotations_of(pod).items() if key == REFRESH_ANNOTATION
    }
    spec, status = (
        {"serviceAccountName": pod["spec"].get("serviceAccountName", "")},
        {"phase": pod["status"].get("phase")},
    )
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def team_of(pod: Json) -> str | None:
    account, prefix = str(pod["spec"]["serviceAccountName"]), names.agent_account("")
    return account.removeprefix(prefix) if account.startswith(prefix) else None


class AgentPods:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.cache = context.informer(apis.POD, selector=CONTROLLER_LABEL, slim=_slim)
        self._by_namespace = self.cache.index(lambda pod: [pod["metadata"]["namespace"]])
        self._by_team = self.cache.index(lambda pod: filter(None, [team_of(pod)]))
        self._reaper = context.controller("pods", self._reap, workers=4, is_awaited=False)
        self.cache.on_change(self._pod_changed)

    def of(self, team: str, namespaces: Iterable[str | None]) -> list[Json]:
        """Anyone can name an account `varroa-agent-<team>` in a namespace of their own, so that is given."""
        pods = (self.cache.objects[key] for key in self._by_team[team])
        wanted = set(namespaces)
        return [
            pod for pod in pods if pod["metadata"]["namespace"] in wanted and last_refresh(pod) is not None
        ]

    def in_namespace(self, namespace: str) -> list[Json]:
        return [self.cache.objects[key] for key in self._by_namespace[namespace]]

    async def catch_up(self, namespace: str) -> None:
        for pod in await self._context.client.list_all(apis.POD, namespace, CONTROLLER_LABEL):
            self.cache.observe(pod)

    def on_cell(self, team: str, namespace: str, cell: Cell) -> list[Json]:
        label = controller_label(cell.spec.jenkins_url)
        return [pod for pod in self.of(team, [namespace]) if labels_of(pod)[CONTROLLER_LABEL] == label]

    async def delete(self, pods: Iterable[Json], cause: str) -> list[str]:
        """The pods that were deleted. One that was refreshed meanwhile is a conflict, and is left."""
        deleted = []
        for pod in pods:
            if not is_terminating(pod):
                try:
                    await self._context.delete(self.cache, pod)
                except ApiError as error:
                    log.warning("agent pod not deleted", pod=key_of(pod), error=str(error))
                else:
                    metrics.REAPED_PODS.labels(cause).inc()
                    deleted.append(key_of(pod))
        return deleted

    def _pod_changed(self, old: Json | None, new: Json | None) -> None:
        if new and (team := team_of(new)):
            self._reaper.add_at(team, self._context.clock.now() + CHECK_INTERVAL)

    async def _reap(self, name: str) -> None:
        state, now = self._context.state, self._context.clock.now()
        team, status = state.caches["Team"].get(name), state.status(name)
        if self._by_team[name]:
            self._reaper.add_at(name, now + CHECK_INTERVAL)
        # A cache that may be behind would show live pods as stale.
        if not team or status.paused or self.cache.trouble:
            return
        limits = [(pod, stale_after(pod) or math.inf) for pod in self.of(name, [status.agent_namespace])]
        soonest = min((limit for _, limit in limits if limit >= now.timestamp()), default=math.inf)
        if soonest < (now + CHECK_INTERVAL).timestamp():
            self._reaper.add_at(name, datetime.fromtimestamp(soonest + 0.001, UTC))
        for pod in await self.delete([pod for pod, limit in limits if limit < now.timestamp()], "stale"):
            message = f"deleted the agent pod {pod}, which no cell has refreshed"
            await self._context.record_repair(team, "AgentPodReaped", message)
