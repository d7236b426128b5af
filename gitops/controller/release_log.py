"""Recording releases, in a ConfigMap of the product's namespace."""

from gitops.cluster import stored_content
from gitops.cluster.children import Children
from gitops.cluster.context import Context
from gitops.cluster.derived import Derived
from gitops.controller.sync_pass import SyncPass
from gitops.core.bundles import remotes_of
from gitops.core.content import Content
from gitops.core.live import pause_of, source_of
from gitops.core.manifests import Manifest
from gitops.core.releases import History, fingerprint
from gitops.kube.apis import is_terminating
from gitops.kube.status import timestamp
from gitops.model import limits, names
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.team import Team


class ReleaseLog:
    def __init__(self, context: Context) -> None:
        self._context, self._cache = context, context.the(Children).caches["ConfigMap"]
        self._stored = Derived(self._cache, lambda config_map: stored_content.unpack(History, config_map))
        self._known: dict[str, tuple[Manifest, Content | None, str]] = {}

    @property
    def history(self) -> History:
        return self._stored.get(f"{self._context.state.home}/{names.RELEASES}") or History()

    async def record(self, sync: SyncPass, *, since: str | None, wants_tag: bool) -> None:
        before, commit = self.history, sync.repository.shelf.snapshot.commit
        if commit is None or sync.scope == set():
            return
        now = timestamp(self._context.clock.now())
        history = before.after(
            commit, self._fingerprints(sync, before), now, since=since, wants_tag=wants_tag
        )
        if history is not before:
            while len(history.releases) > 1 and len(history.pack()) > limits.OBJECT_BYTES:
                history = History(releases=history.releases[:-1], fingerprints=history.fingerprints)
            desired = stored_content.packed(self._context.state.home, names.RELEASES, history, {})
            await self._context.ensure(self._cache, desired, lambda live: True)

    def _fingerprints(self, sync: SyncPass, before: History) -> dict[str, str]:
        """What was not applied, or not deleted, counts as it was."""
        caches, is_narrow = self._context.state.caches, sync.scope is not None
        found = dict(before.fingerprints) if is_narrow else {}
        for title, earlier in () if is_narrow else before.fingerprints.items():
            kind, _, key = title.partition(" ")
            live = caches[kind].get(key) if kind in caches else None
            if (kind, key) in sync.repository.manifests or (
                live and source_of(live) and not is_terminating(live)
            ):
                found[title] = earlier
        known, self._known = self._known, self._known if is_narrow else {}
        for (kind, key), manifest in sync.manifests.items():
            live, title = caches[kind].get(key), f"{kind} {key}"
            frozen = (live and pause_of(live)) or (kind == "ComposedBundle" and key in sync.frozen_bundles)
            if (kind, key) not in sync.blocked and not frozen:
                content, last = self._content_of(manifest, sync), known.get(title)
                same = last and last[0] is manifest and last[1] is content
                found[title] = last[2] if last and same else fingerprint(manifest.resource, content)
                self._known[title] = (manifest, content, found[title])
        return found

    def _content_of(self, manifest: Manifest, sync: SyncPass) -> Content | None:
        """A bundle with an input in another repository changes on its own time, and makes no release."""
        key = manifest.resource.bundle_key if isinstance(manifest.resource, Team) else None
        declared = sync.repository.manifests.get(("ComposedBundle", key or ""))
        local = (
            declared and isinstance(declared.resource, ComposedBundle) and not remotes_of(declared.resource)
        )
        return self._context.state.content(key) if key and local else None
