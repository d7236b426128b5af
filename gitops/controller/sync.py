"""The sync: from the config repo's latest commit to manifests and bundle content in the cluster."""

import asyncio
import contextlib
import time
from dataclasses import replace

import structlog

from gitops.cluster import metrics
from gitops.cluster.conditions import report
from gitops.cluster.context import Context
from gitops.cluster.present import present_of
from gitops.cluster.pulse import Head, SyncRecord
from gitops.controller.forge_reports import ForgeReports
from gitops.controller.gate import Choice, Gate
from gitops.controller.pollers import Pollers, Target
from gitops.controller.reading import Reading
from gitops.controller.release_log import ReleaseLog
from gitops.controller.sync_bundles import BundleSync
from gitops.controller.sync_changes import Changes
from gitops.controller.sync_manifests import ManifestApplier
from gitops.controller.sync_pass import SyncPass
from gitops.controller.sync_pruning import Pruner
from gitops.controller.sync_status import held_status, synced_status
from gitops.core.deletions import Identity
from gitops.core.live import bundles_of, pause_of
from gitops.core.manifests import Manifest
from gitops.core.repo_facts import Present, RepoFacts
from gitops.kube.apis import Json, annotations_of
from gitops.kube.errors import ApiError
from gitops.kube.status import timestamp
from gitops.model import names
from gitops.model.config_repo import ConfigRepoStatus
from gitops.model.durations import parse_duration
from gitops.model.environment import STARTED, Environment
from gitops.model.snapshot import Snapshot
from gitops.model.status import Pause

# How long a pass waits for the reconcilers to catch up, before it says that they have not and looks at git again.
_SETTLE_SECONDS = 30


class Sync:
    def __init__(self, context: Context) -> None:
        self._context, self._state, self._cache = context, context.state, context.state.caches["ConfigRepo"]
        self._pollers, self._log = context.the(Pollers), context.the(ReleaseLog)
        self._controller = context.controller("configrepo", self.reconcile, is_awaited=False)
        self._reading = Reading()
        self._bundles = BundleSync(context, self._pollers, self._reading)
        self.gate, self.reports = context.the(Gate), context.the(ForgeReports)
        self._wake()
        self._changes = Changes(context.state, self._wake)
        self._last: SyncPass | None = None
        """The last pass, if it got through all that it meant to."""
        self._uid, self._started = "", 0.0

    def _wake(self) -> None:
        self._controller.add(names.SINGLETON)

    async def reconcile(self, name: str) -> None:
        live, found = self._cache.get(name), self._state.repos.get(name)
        if (uid := live["metadata"]["uid"] if live else "") != self._uid:
            self._uid = uid
            self._pollers.keep_only([])
            self.gate.forget()
        if not live or not found:
            # Disconnecting deletes nothing. Bundles that need no config repo are still resolved.
            await self._without_commit([])
            return
        spec, faults = found[0].spec, found[1]
        if faults or spec.suspend:
            self._last = None
            self._pollers.keep_only([])
            pause = (pause_of(live) or Pause()) if spec.suspend else None
            await report(self._context, self._cache, live, held_status(live, faults, pause))
            return
        self._pollers.ask(
            annotations_of(live).get(names.SYNC_ANNOTATION, ""), parse_duration(spec.interval) or 0
        )
        choice = await self.gate.choose(live, spec)
        with structlog.contextvars.bound_contextvars(revision=choice.released and choice.released.revision):
            await self._keep_at(choice, live, wants_tag=bool(spec.forge and spec.forge.tag_releases))

    async def _keep_at(self, choice: Choice, live: Json, *, wants_tag: bool) -> None:
        if not self._last or self._last.is_settled:
            self._started = time.monotonic()
        if commit := choice.head and choice.head.commit:
            head = Head(
                revision=commit.id, author=commit.author, committed=commit.time, subject=commit.subject
            )
            self._context.pulse = self._context.pulse.model_copy(update={"head": head})
        touched, last, self._last = self._changes.take(), self._last, None
        sync = None
        if choice.released and last and touched is not None:
            sync = await self._apply_narrowly(choice.released, last, touched)
        if choice.released and not sync:
            sync = await self._apply(choice.released, live)
        if sync:
            self._pollers.keep_only([*choice.targets, *self._bundles.targets])
            await self._log.record(
                sync, since=live.get("status", {}).get("releasedRevision"), wants_tag=wants_tag
            )
        else:
            await self._without_commit(choice.targets)
        # A write that only lost a race is tried again at once, and status need not flap for it.
        raced = sync and sync.failure and not (sync.problems or sync.blocked)
        if choice.answered is not None and not raced:
            status = synced_status(live, choice, sync, self.reports.failure)
            await report(self._context, self._cache, live, status)
            if sync and not choice.failure:
                self.reports.commit_synced(status)
            if sync and sync.is_settled and not choice.failure:
                self._note(status, time.monotonic() - self._started)
        if sync and sync.failure:
            raise sync.failure
        self._last = sync
        if sync and not sync.is_settled:
            self._wake()

    def _note(self, status: ConfigRepoStatus, seconds: float) -> None:
        result = (
            "Synced" if status.applied_revision == status.released_revision else status.conditions[0].reason
        )
        record = SyncRecord(
            at=timestamp(self._context.clock.now()),
            version=status.version or "",
            seconds=round(seconds, 2),
            result=result,
        )
        before, self._context.pulse = self._context.pulse, self._context.pulse.with_sync(record)
        if self._context.pulse is not before:
            metrics.SYNCS.labels(result).inc()

    async def _without_commit(self, targets: list[Target]) -> None:
        self._last = None
        await self._bundles.resolve(None)
        self._pollers.keep_only([*targets, *self._bundles.targets])
        await self._bundles.finish(None)

    async def _apply_narrowly(
        self, snapshot: Snapshot, last: SyncPass, touched: set[Identity]
    ) -> SyncPass | None:
        """Most commits edit a bundle's files and no more. None if this may be anything else."""
        if last.held or self._bundles.remotes_have_moved or not self._log.history.releases:
            return None
        if not (revised := self._reading.revised(snapshot)):
            return None
        repository, keys = revised
        keys |= {key for kind, key in touched if kind == "ComposedBundle"}
        if not keys.isdisjoint(last.frozen_bundles):
            return None
        if (contents := await asyncio.to_thread(self._reading.recomposed, keys, repository.shelf)) is None:
            return None
        scope = touched | {("Team", name) for key in keys for name in self._bundles.users_of(key)}
        sync = replace(last, repository=repository, scope=scope, blocked=dict(last.blocked))
        try:
            await self._bundles.store_again(contents, sync)
        except ApiError:
            return None
        manifests = ManifestApplier(self._context, sync)
        for kind in sorted({kind for kind, _ in scope}):
            await manifests.apply(kind)
        await self._settle(sync)
        return sync

    async def _apply(self, snapshot: Snapshot, live: Json) -> SyncPass:
        sync = await asyncio.to_thread(self._judge, snapshot, present_of(self._state))
        for name, team in self._state.caches["Team"].objects.items():
            if ("Team", name) in sync.blocked or pause_of(team):
                sync.frozen_bundles.update(bundles_of(team))
            if pause_of(team):
                sync.paused_namespaces |= dict.fromkeys(self._state.status(name).namespaces, name)
        manifests, pruner = ManifestApplier(self._context, sync), Pruner(self._context, sync, live)
        await pruner.decide()
        # What a Team uses comes before the Team, so that its first pass finds everything.
        await manifests.apply("PlatformSettings")
        await manifests.apply("Cell")
        await self._bundles.resolve(sync)
        await self._bundles.resolve_catalog(sync)
        await manifests.apply("SharedCloud")
        # A grant may narrow what a new member gets.
        await manifests.apply("VarroaRoleBinding")
        await manifests.apply("EnvironmentTemplate")
        await manifests.apply_teams()
        # One that arrives keeps a shared namespace from going with one that stops or leaves.
        await manifests.apply("Environment", only=_is_started)
        await pruner.prune()
        await self._settle(sync)
        # These may be in a namespace that a Team has only now made.
        while manifests.has_stragglers:
            await manifests.apply("Cell")
            await manifests.apply("ComposedBundle")
            await manifests.apply("Environment", only=_is_started)
            await manifests.apply("Environment")
            await self._settle(sync)
        sync.problems += manifests.without_namespace()
        await self._bundles.finish(sync)
        sync.problems += manifests.withheld()
        return sync

    def _judge(self, snapshot: Snapshot, present: Present) -> SyncPass:
        repository = self._reading.repository(snapshot)
        facts = RepoFacts(repository, present)
        faults = {identity: facts.faults(manifest) for identity, manifest in repository.manifests.items()}
        return SyncPass(repository, facts, {identity: found for identity, found in faults.items() if found})

    async def _settle(self, sync: SyncPass) -> None:
        sync.is_settled = False
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                while not all(each.is_idle for each in self._context.controllers.values() if each.is_awaited):
                    await asyncio.sleep(0.005)
                sync.is_settled = True


def _is_started(manifest: Manifest) -> bool:
    return isinstance(manifest.resource, Environment) and manifest.resource.spec.state == STARTED
