"""What has changed in the cluster since the sync last looked, so that a pass can leave the rest alone."""

from collections.abc import Callable

from gitops.cluster.state import ClusterState
from gitops.core.live import source_of
from gitops.kube.apis import Json, annotations_of, is_terminating, key_of
from gitops.model import names

# The annotations by which a person overrules the sync.
_RULINGS = (names.PAUSED_ANNOTATION, names.OFFLINE_ANNOTATION, names.APPROVED_ANNOTATION)


class Changes:
    def __init__(self, state: ClusterState, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._is_broad = True
        self._touched: set[tuple[str, str]] = set()
        for cache in state.caches.values():
            cache.on_change(self._object_changed)
        state.stored.on_change(self._content_changed)
        state.namespaces.on_change(self._when(is_terminating))
        state.tenancy_records.on_change(self._when(lambda record: record["metadata"]["resourceVersion"]))

    def take(self) -> set[tuple[str, str]] | None:
        """The objects that may need writing again, or None if any verdict of the last pass may be out of date."""
        taken = None if self._is_broad else self._touched
        self._is_broad, self._touched = False, set()
        return taken

    def broaden(self) -> None:
        self._is_broad = True
        self._wake()

    def _when(self, view: Callable[[Json], object]) -> Callable[[Json | None, Json | None], None]:
        return lambda old, new: self.broaden() if not (old and new) or view(old) != view(new) else None

    def _object_changed(self, old: Json | None, new: Json | None) -> None:
        if not (old and new) or _bearing(old) != _bearing(new):
            self.broaden()
        elif new["kind"] == "ConfigRepo":
            self._wake()
        elif new["kind"] == "ComposedBundle" or _marks(old) != _marks(new):
            self._touched.add((new["kind"], key_of(new)))
            self._wake()
        elif new["kind"] == "Team" or _problems(old) != _problems(new):
            # The commit's status on the forge counts warnings, and names what could not be written.
            self._wake()

    def _content_changed(self, old: Json | None, new: Json | None) -> None:
        keys = {
            annotations_of(each).get(names.BUNDLE_ANNOTATION, "") if each else None for each in (old, new)
        }
        if len(keys) == 1:
            self._touched.add(("ComposedBundle", keys.pop() or ""))
            self._wake()
        else:
            self.broaden()


def _bearing(obj: Json) -> object:
    """All of an object that can bear on whether another is applied, blocked or pruned."""
    metadata, status, annotations = obj["metadata"], obj.get("status", {}), annotations_of(obj)
    return (
        [metadata["uid"], metadata["generation"], is_terminating(obj), source_of(obj)],
        [annotations.get(key) for key in _RULINGS],
        [status.get(key) for key in ("namespaces", "agentNamespace", "bundle", "placement", "heldDeletions")],
        status.get("offer", {}).get("namespace"),
    )


def _marks(obj: Json) -> object:
    return obj["metadata"].get("labels"), annotations_of(obj)


def _problems(obj: Json) -> object:
    return obj.get("status", {}).get("problems")
