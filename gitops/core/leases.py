"""The leases of a shared cloud, which are agent pods, and when one counts as lost."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from gitops.core.agent_pods import CONTROLLER_LABEL, IDLE_POD_LIMIT, controller_label, last_refresh
from gitops.model.base import Json
from gitops.model.cell import Cell

# With a look every minute, this is within the fifteen that are promised.
LOST_AFTER = timedelta(minutes=10)
# A Jenkins that has just started answers before it has taken up its agents again.
ALIVE_FOR = timedelta(minutes=3)


@dataclass(frozen=True)
class Lease:
    pod: Json
    cell: str | None
    """The Cell's `namespace/name`. None if no Cell has the address that the pod is marked with."""
    refreshed: float | None

    @property
    def name(self) -> str:
        return str(self.pod["metadata"]["name"])

    def is_silent(self, now: datetime, limit: timedelta = IDLE_POD_LIMIT) -> bool:
        return self.refreshed is not None and now.timestamp() - self.refreshed > limit.total_seconds()

    def is_fresh(self, now: datetime) -> bool:
        return self.refreshed is not None and not self.is_silent(now)


def leases_of(pods: Iterable[Json], cells: Iterable[Cell]) -> list[Lease]:
    by_label = {controller_label(cell.spec.jenkins_url): cell.key for cell in cells}
    return [
        Lease(pod, by_label.get(pod["metadata"]["labels"][CONTROLLER_LABEL]), last_refresh(pod))
        for pod in sorted(
            pods, key=lambda pod: (pod["metadata"]["creationTimestamp"], pod["metadata"]["name"])
        )
    ]
