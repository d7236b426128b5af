"""Resolving every ComposedBundle, from git or not, and storing its content for the reconciler."""

import asyncio
from collections.abc import Iterator

from gitops.cluster.conditions import MOST_NOTICES, readiness, report
from gitops.cluster.context import Context
from gitops.cluster.stored_content import to_config_map
from gitops.controller.pollers import Pollers, Target
from gitops.controller.reading import Reading, Recipe
from gitops.controller.sync_pass import SyncPass, for_each
from gitops.core import validation
from gitops.core.bundle_files import Shelf
from gitops.core.bundles import Remote, compose_cloud, remotes_of
from gitops.core.cloud_templates import item_refs
from gitops.core.codes import Code
from gitops.core.content import Content
from gitops.core.diagnostics import Diagnostic, quote
from gitops.core.live import bundles_of, is_ours, source_of
from gitops.core.manifests import Manifest
from gitops.core.preview import fleet_content, located
from gitops.kube.apis import Json, annotations_of, is_terminating, key_of
from gitops.kube.errors import ApiError
from gitops.model import names
from gitops.model.composed_bundle import ComposedBundle, ComposedBundleStatus
from gitops.model.shared_cloud import SharedCloud
from gitops.model.snapshot import Snapshot

_NO_FILES = Shelf(Snapshot({}))


class BundleSync:
    """Its methods take no pass while there is no commit to work from. What is stored then stands."""

    def __init__(self, context: Context, pollers: Pollers, reading: Reading) -> None:
        self._context, self._state, self._pollers, self._reading = context, context.state, pollers, reading
        self._users = self._state.caches["Team"].index(bundles_of)
        self._shelves: dict[Target, Shelf] = {}
        self._answers: dict[Target, tuple[str | None, str | None]] = {}
        self.targets: set[Target] = set()
        """The other repositories that the last call of `resolve` needed."""

    async def resolve(self, sync: SyncPass | None) -> None:
        self.targets, self._answers = set(), {}
        recipes: dict[str, Recipe] = {}
        contents: dict[str, Content] = {}
        manifests: dict[str, Manifest | None] = {}
        for bundle, manifest, faults in self._bundles(sync):
            manifests[bundle.key] = manifest
            remotes = None if faults else self._remotes(bundle)
            if faults:
                contents[bundle.key] = Content(faults=faults)
            elif remotes is not None and (sync or len(remotes_of(bundle)) == len(bundle.spec.inputs)):
                recipes[bundle.key] = Recipe(bundle, manifest, remotes)
        self._shelves = {target: shelf for target, shelf in self._shelves.items() if target in self.targets}
        contents |= await asyncio.to_thread(
            self._reading.contents, recipes, sync.repository.shelf if sync else _NO_FILES
        )
        failures: list[ApiError] = []

        async def store(key: str) -> None:
            manifest, content = manifests[key], contents[key]
            if sync and manifest and manifest.identity not in sync.blocked:
                # A tenant's own repository is not the platform team's to fix, so its faults stay with the tenant.
                own = not remotes_of(recipes[key].bundle)
                sync.problems += content.faults if own else []
            if sync and key in sync.frozen_bundles and (kept := self._state.content(key)):
                sync.withheld_bundles.update([key] if kept.meaning != content.meaning else [])
            else:
                try:
                    await self._store(key, content, manifest.origin.file if manifest else None, sync)
                except ApiError as error:
                    failures.append(error)
                    if sync and error.status != 409:
                        sync.problems.append(
                            Diagnostic(Code.APPLY_FAILED, f"the content of {quote(key)}: {error}")
                        )

        await for_each(contents, store)
        if failures and not sync:
            raise failures[0]
        if failures and sync:
            sync.failure = failures[0]

    def users_of(self, key: str) -> list[str]:
        return self._users[key]

    @property
    def remotes_have_moved(self) -> bool:
        """Since the last call of `resolve`."""
        return any(self._answer_of(target) != self._answers[target] for target in self.targets)

    def _answer_of(self, target: Target) -> tuple[str | None, str | None]:
        poller = self._pollers.poller(target)
        return poller.failure, poller.snapshot.revision if poller.snapshot else None

    async def store_again(self, contents: dict[str, Content], sync: SyncPass) -> None:
        """For a narrow pass."""
        for key, content in contents.items():
            manifest = sync.repository.manifests.get(("ComposedBundle", key))
            await self._store(key, content, manifest.origin.file if manifest else None, sync)
            if live := self._state.caches["ComposedBundle"].get(key):
                await self._report(live)

    async def resolve_catalog(self, sync: SyncPass) -> None:
        """The catalog items that the PlatformSettings and each SharedCloud name are stored like a bundle's content."""
        state, shelf = self._state, sync.repository.shelf
        contents: dict[str, Content | None] = {names.fleet_bundle(state.home): None}
        if sync.facts.settings.pipeline_templates:
            contents[names.fleet_bundle(state.home)] = fleet = fleet_content(sync.repository, sync.facts)
            sync.problems += fleet.faults
        for cloud, faults in state.clouds.parsed.values():
            if not faults and any(item_refs(cloud)):
                contents[names.cloud_bundle(state.home, cloud.name)] = compose_cloud(cloud, shelf)
        for cloud, manifest in sync.repository.of_kind(SharedCloud):
            if manifest.identity not in sync.blocked and any(item_refs(cloud)):
                contents[names.cloud_bundle(state.home, cloud.name)] = items = located(
                    compose_cloud(cloud, shelf), manifest
                )
                sync.problems += items.faults
        for key, content in contents.items():
            try:
                if content:
                    await self._store(key, content, None, sync)
                elif stored := state.stored_content(key):
                    await self._context.delete(state.stored, stored)
            except ApiError as error:
                sync.failure = error
                if error.status != 409:
                    sync.problems.append(
                        Diagnostic(Code.APPLY_FAILED, f"the content of {quote(key)}: {error}")
                    )

    async def finish(self, sync: SyncPass | None) -> None:
        """Writes each ComposedBundle's status, and drops the content that nothing needs any more."""
        for stored in list(self._state.stored.objects.values()):
            await self._tidy(stored, sync)
        await for_each(list(self._state.caches["ComposedBundle"].objects.values()), self._report)

    def _bundles(
        self, sync: SyncPass | None
    ) -> Iterator[tuple[ComposedBundle, Manifest | None, list[Diagnostic]]]:
        if sync:
            for bundle, manifest in sync.repository.of_kind(ComposedBundle):
                yield bundle, manifest, sync.blocked.get(manifest.identity, [])
        for key, live in sorted(self._state.caches["ComposedBundle"].objects.items()):
            # One from git that the commit does not show is unreadable or waits for deletion, and stands.
            from_git = source_of(live) or (sync and sync.facts.has_bundle(key))
            if not from_git and (found := self._state.bundles.get(key)):
                yield found[0], None, [*found[1], *validation.conflicts(found[0], self._state)]

    def _remotes(self, bundle: ComposedBundle) -> dict[Remote, Shelf | str] | None:
        """None until each has been asked once."""
        remotes: dict[Remote, Shelf | str] = {}
        for remote in remotes_of(bundle):
            target = Target(
                remote.url, remote.ref, secret=remote.secret and f"{remote.namespace}/{remote.secret}"
            )
            self.targets.add(target)
            self._answers[target] = self._answer_of(target)
            poller = self._pollers.poller(target)
            if poller.failure:
                remotes[remote] = poller.failure
            elif poller.snapshot:
                if target not in self._shelves or self._shelves[target].snapshot is not poller.snapshot:
                    self._shelves[target] = Shelf(poller.snapshot, f"{remote.url}//")
                remotes[remote] = self._shelves[target]
        return remotes if remotes.keys() == set(remotes_of(bundle)) else None

    async def _store(self, key: str, content: Content, source: str | None, sync: SyncPass | None) -> None:
        last, stored = self._state.content(key), self._state.stored_content(key)
        if content.faults and last:
            content = last.with_faults(content.faults)
        annotations = annotations_of(stored) if stored else {}
        # Compared as content, since another build of zlib may pack the same content differently.
        if last and last.digest == content.digest and annotations.get(names.SOURCE_ANNOTATION) == source:
            return
        marks = {names.SOURCE_ANNOTATION: source, names.REVISION_ANNOTATION: sync.revision if sync else None}
        desired = to_config_map(
            self._state.home, key, content, {name: mark for name, mark in marks.items() if mark}
        )
        await self._context.ensure(self._state.stored, desired, lambda live: True)

    async def _tidy(self, stored: Json, sync: SyncPass | None) -> None:
        key = annotations_of(stored).get(names.BUNDLE_ANNOTATION, "")
        in_use = key in self._state.caches["ComposedBundle"].objects or key == names.fleet_bundle(
            self._state.home
        )
        cloud = key.removeprefix(names.cloud_bundle(self._state.home, ""))
        if (
            in_use
            or self._state.has_cloud(cloud)
            or (sync and sync.facts.has_cloud(cloud))
            or not is_ours(stored)
        ):
            return
        from_git = names.SOURCE_ANNOTATION in annotations_of(stored)
        if from_git and (not sync or sync.repository.unreadable or sync.facts.has_bundle(key)):
            return
        if not self._users[key]:
            await self._context.delete(self._state.stored, stored)
        elif from_git and (content := self._state.content(key)):
            # Its Team keeps these templates, and from now on says that the bundle is missing.
            await self._store(key, content, None, sync)

    async def _report(self, live: Json) -> None:
        stored, content = self._state.stored_content(key_of(live)), self._state.content(key_of(live))
        if stored and content and not is_terminating(live):
            problems = [fault.to_notice() for fault in content.faults[:MOST_NOTICES]]
            status = ComposedBundleStatus(
                conditions=readiness(problems, "Resolved", "every input has been read"),
                problems=problems,
                revision=annotations_of(stored).get(names.REVISION_ANNOTATION),
            )
            await report(self._context, self._state.caches["ComposedBundle"], live, status)
