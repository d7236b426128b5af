"""Counting the changes in the caches that a page may show."""

from collections.abc import Iterable
from functools import partial

from gitops.cluster.state import ClusterState
from gitops.kube import apis
from gitops.kube.informer import Informer
from gitops.objects import Json, annotations_of


class Changes:
    def __init__(self, state: ClusterState, caches: Iterable[Informer]) -> None:
        self._state, self.count = state, 0
        for cache in caches:
            # What follows from a Secret reaches the pages through a status.
            if cache.api != apis.SECRET:
                cache.on_change(partial(self._note, cache))

    def _note(self, cache: Informer, old: Json | None, new: Json | None) -> None:
        self.count += self._shown(cache, old) != self._shown(cache, new)

    def _shown(self, cache: Informer, obj: Json | None) -> object:
        """Heartbeats and tenants' own agent pods change all day, and no page shows them."""
        if obj and cache.api == apis.LEASE:
            return obj["metadata"]["uid"], annotations_of(obj)
        if obj and cache.api == apis.POD:
            is_lease = self._state.clouds.in_namespace[obj["metadata"]["namespace"]]
            return (obj["metadata"]["uid"], obj["status"]) if is_lease else None
        return obj and obj["metadata"]["resourceVersion"]
