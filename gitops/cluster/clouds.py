"""The SharedClouds of a cluster."""

from gitops.cluster.derived import Derived
from gitops.model.diagnostics import Diagnostic
from gitops.model.shared_cloud import SharedCloud, SharedCloudStatus
from gitops.objects import Json


def status_of(live: Json) -> SharedCloudStatus:
    return SharedCloudStatus.read_back(live.get("status", {}))


class CloudCache:
    def __init__(self, parsed: Derived[tuple[SharedCloud, list[Diagnostic]]]) -> None:
        self.parsed = parsed
        self._cache = cache = parsed.cache
        self._statuses = Derived(cache, status_of)
        self.in_namespace = cache.index(
            lambda live: [
                live["spec"].get("namespace", ""),
                live.get("status", {}).get("offer", {}).get("namespace", ""),
            ]
        )

    def status(self, name: str) -> SharedCloudStatus:
        return self._statuses.get(name) or SharedCloudStatus()

    @property
    def statuses(self) -> dict[str, SharedCloudStatus]:
        return {name: self.status(name) for name in self._cache.objects}

    def holder(self, namespace: str) -> str | None:
        """The one whose offer is already in it, else the oldest."""

        def precedence(name: str) -> tuple[bool, str]:
            offer = self.status(name).offer
            return not (offer and offer.namespace == namespace), self._cache.objects[name]["metadata"][
                "creationTimestamp"
            ]

        return min(self.in_namespace[namespace], key=precedence, default=None) if namespace else None
