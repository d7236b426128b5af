"""The leases of a shared cloud, which are agent pods, and when one counts as lost."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from gitops.features.teams.pod_lifetimes import (
    CONTROLLER_LABEL,
    IDLE_POD_LIMIT,
    controller_label,
    last_refresh,
)
from gitops.model import names
from gitops.model.cell import Cell
from gitops.objects import Json

# With a look every minute, this is within the fifteen that are promised.
LOST_AFTER = timedelta(minutes=10)
# A Jenkins that has just started answers before it has taken up its agents again.
ALIVE_FOR = timedelta(minutes=3)
_BIRTH_SECONDS = 30


@dataclass(frozen=True)
class Lease:
    pod: Json
    cell: str | None
    """The Cell's `namespace/name`. None if the pod's labels lead to no Cell."""
    refreshed: float | None

    @property
    def name(self) -> str:
        return str(self.pod["metadata"]["name"])

    def is_silent(self, now: datetime, limit: timedelta = IDLE_POD_LIMIT) -> bool:
        return self.refreshed is not None and now.timestamp() - self.refreshed > limit.total_seconds()

    def is_fresh(self, now: datetime) -> bool:
        return self.refreshed is not None and not self.is_silent(now)

    @property
    def was_renewed(self) -> bool:
        """A pod is born with a refresh time, which shows only that its cell could create it."""
        created = datetime.fromisoformat(self.pod["metadata"]["creationTimestamp"])
        return self.refreshed is not None and self.refreshed - created.timestamp() > _BIRTH_SECONDS

    @property
    def takes_room(self) -> bool:
        return self.pod["status"].get("phase") not in ("Succeeded", "Failed")


def leases_of(pods: Iterable[Json], cells: Iterable[Cell]) -> list[Lease]:
    """A cloud marks its pods with the cell. The plugin's own mark, of the cell's address, is the fallback."""
    addresses = {cell.key: controller_label(cell.spec.jenkins_url) for cell in cells}

    def holder(labels: dict[str, str]) -> str | None:
        marked = f"{labels.get(names.CELL_NAMESPACE_LABEL)}/{labels.get(names.CELL_LABEL)}"
        found = (
            [marked]
            if marked in addresses
            else [x for x in addresses if addresses[x] == labels[CONTROLLER_LABEL]]
        )
        return found[0] if len(found) == 1 else None

    return [
        Lease(pod, holder(pod["metadata"]["labels"]), last_refresh(pod))
        for pod in sorted(
            pods, key=lambda pod: (pod["metadata"]["creationTimestamp"], pod["metadata"]["name"])
        )
    ]
