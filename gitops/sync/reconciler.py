"""The sync: from the config repo's latest commit to manifests and bundle content in the cluster."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import replace

import structlog

from gitops.bundles.compose import Remote
from gitops.cluster import metrics
from gitops.cluster.compaction import compacted, shared_lines
from gitops.cluster.conditions import condition, report
from gitops.cluster.context import Context
from gitops.cluster.leader_report import SyncRecord
from gitops.features.teams.secrets import TenantSecrets
from gitops.kube.effects import LONGEST_CHAIN, Effects, caused_by
from gitops.kube.status import timestamp
from gitops.model import names
from gitops.model.config_repo import ConfigRepoStatus
from gitops.model.diagnostics import some
from gitops.model.durations import parse_duration
from gitops.model.live import pause_of
from gitops.model.snapshot import Refused, Snapshot
from gitops.model.status import Condition, Pause
from gitops.objects import Json, annotations_of
from gitops.repo.manifests import ManifestFile, read_manifests
from gitops.repo.memo import Memo
from gitops.repo.overlays import Patcher
from gitops.repo.repository import Reader, without_commit
from gitops.sync.choice import Choice, CommitChooser
from gitops.sync.composer import Composer
from gitops.sync.decide import SyncPlan, decide
from gitops.sync.execute import Execution
from gitops.sync.forge_reports import ForgeReports
from gitops.sync.input_choice import InputChooser
from gitops.sync.input_recorder import InputRecorder
from gitops.sync.journal import ReleaseLog
from gitops.sync.pollers import Pollers, Target
from gitops.sync.recorder import Recorder
from gitops.sync.status import held_status, synced_status, with_origin_of_hold
from gitops.sync.unapplied import Unapplied

# How long status is left as it is while the reconcilers catch up, before it says that they have not.
_SETTLE_SECONDS = 30


class Sync:
    """A pass decides, and writes what the cluster lacks. When the passes that those writes caused have ended,
    it runs again. A commit is reported as applied by a pass that finds nothing left to write.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._state, self._cache = context, context.state, context.state.caches["ConfigRepo"]
        self._pollers, self._log = context.the(Pollers), context.the(ReleaseLog)
        self._recorder = context.the(Recorder)
        self._chooser, self._reports = context.the(CommitChooser), context.the(ForgeReports)
        self._reader, self._memo, self._composer = Reader(_read_to_keep), Memo(), context.the(Composer)
        self._patcher = Patcher()
        self._overlay: str | None = None
        self._unapplied = context.the(Unapplied)
        self._inputs, self._input_log = context.the(InputChooser), context.the(InputRecorder)
        self._secrets = context.the(TenantSecrets)
        self._remotes: dict[Remote, Target] = {}
        self._of_writes, self._of_request = Effects(self._wake), Effects(self._wake)
        self._request: str | None = None
        self._uid: str | None = None
        self._unsettled_since: float | None = None
        self._controller = context.controller("configrepo", self._reconcile, deadline=None, is_awaited=False)
        # Its status is our own doing, and a pass for each would write the next while effects are pending.
        # So a change of status wakes the sync only as any other cache does, below.
        self._controller.watch(self._cache, lambda repo: [names.SINGLETON], when=_without_status)
        for cache in self._state.informers:
            # While effects are pending most changes are those, and their end brings a pass anyway.
            cache.on_change(lambda old, new: self._wake() if self._of_writes.have_ended else None)
        self._wake()

    def _wake(self) -> None:
        self._controller.add(names.SINGLETON)

    async def _reconcile(self, name: str) -> None:
        live, found = self._cache.get(name), self._state.repos.get(name)
        if self._uid is None:
            # The last leader may have written a commit's manifests, and not all that they generate.
            self._wait_for_all(self._of_writes)
        if (uid := live["metadata"]["uid"] if live else "") != self._uid:
            self._uid = uid
            self._pollers.keep_only([])
            self._chooser.forget()
        if not live or not found:
            self._inputs.follow(None, None)
            # Disconnecting deletes nothing. Bundles that need no config repo are still resolved.
            self._overlay = None
            execution = await self._carry_out(None, [], is_quiet=True)
            if execution.failure:
                raise execution.failure
            return
        spec, faults = found[0].spec, found[1]
        if faults or spec.suspend:
            self._pollers.keep_only([])
            # Git goes on meanwhile, so the commit from before must not be applied again ahead of the next fetch.
            self._chooser.forget()
            pause = (pause_of(live) or Pause()) if spec.suspend else None
            await report(self._context, self._cache, live, held_status(live, faults, pause))
            return
        self._pollers.ask(
            annotations_of(live).get(names.SYNC_ANNOTATION, ""), parse_duration(spec.interval) or 0
        )
        choice = await self._chooser.choose(live, spec)
        if spec.overlay != self._overlay:
            self._overlay = spec.overlay
            self._log.overlay_changed()
        self._inputs.follow(choice, spec)
        with structlog.contextvars.bound_contextvars(revision=choice.released and choice.released.revision):
            await self._keep_at(choice, live, wants_tag=bool(spec.forge and spec.forge.tag_releases))

    async def _keep_at(self, choice: Choice, live: Json, *, wants_tag: bool) -> None:
        began = self._unsettled_since or time.monotonic()
        self._pollers.report_on(choice.targets[0])
        if choice.answered not in (None, self._request):
            self._request = choice.answered
            self._wait_for_all(self._of_request)
        # Read before the decision, which knows nothing of a pass that ends while it is being made.
        is_quiet, is_handled = self._of_writes.have_ended, self._of_request.have_ended
        execution = await self._carry_out(choice.released, choice.targets, is_quiet=is_quiet)
        await self._log.record(
            execution, since=live.get("status", {}).get("releasedRevision"), wants_tag=wants_tag
        )

        is_settled = is_quiet and not execution.has_written
        self._unsettled_since = None if is_settled else began
        if (execution.has_written or execution.has_written_aside) and self._of_writes.have_ended:
            self._wake()
        patience = 0 if is_settled else began + _SETTLE_SECONDS - time.monotonic()
        if not is_settled:
            self._controller.add_after(names.SINGLETON, patience if patience > 0 else _SETTLE_SECONDS)
        raced = execution.failure and not (execution.problems or execution.refused)
        if choice.answered is not None and patience <= 0 and not raced:
            status = synced_status(live, choice, execution, self._side_conditions(), is_settled=is_settled)
            status = with_origin_of_hold(status, self._log)
            if is_settled and is_handled and self._of_request.have_ended and not execution.has_written_aside:
                status = status.model_copy(update={"last_handled_sync": choice.answered or None})
            await report(self._context, self._cache, live, status)
            if choice.released and not choice.failure:
                is_refused = not execution.plan.repository.is_known
                self._reports.commit_synced(status, choice.released.commit if is_refused else None)
                if is_settled and not is_refused:
                    self._note(status, time.monotonic() - began)
        if failure := execution.failure or self._log.failure:
            raise failure

    def _side_conditions(self) -> Iterator[Condition]:
        if self._reports.failure:
            yield condition("Reported", False, "ForgeUnavailable", self._reports.failure)
        if trouble := self._recorder.trouble or self._input_log.trouble:
            yield condition("Logged", False, *trouble)
        if strays := self._secrets.strays:
            message = f"Labelled as a credential, but in no Team's namespace: Secret {some(strays)}"
            yield condition("StraySecrets", True, "CredentialSkipped", message)

    def _wait_for_all(self, effects: Effects) -> None:
        for controller in self._context.controllers.values():
            controller.hand_over(effects)

    async def _carry_out(
        self, snapshot: Snapshot | None, targets: list[Target], *, is_quiet: bool
    ) -> Execution:
        plan = await self._decide(snapshot)
        self._remotes = {remote: self._target(remote) for remote in plan.contents.needed_remotes}
        self._pollers.keep_only([*targets, *self._remotes.values(), *self._inputs.targets])
        for target in self._remotes.values():
            self._pollers.poller(target)
        # Whoever asked for a sync waits for all that it finds. A commit waits only for what it changes.
        aside = {self._of_request: LONGEST_CHAIN}
        with caused_by(aside):
            self._composer.take(dict(plan.contents.orders.whole()), plan.contents.with_remotes)
            self._unapplied.note(plan)
        execution = Execution(self._context, plan, aside)
        with self._of_writes.followed():
            await execution.run(is_quiet=is_quiet)
        self._inputs.record(plan)
        return execution

    async def _decide(self, snapshot: Snapshot | None) -> SyncPlan:
        """Off the event loop, since a first decision reads every file."""
        present, composed, overlay = self._state.copy(), self._composer.composed, self._overlay
        self._inputs.choose(self._remotes, present.stored.values())
        remotes, present = self._inputs.answers, present._replace(input_holds=self._inputs.holds)

        def read_and_decide() -> SyncPlan:
            repository = self._reader.read(snapshot) if snapshot else without_commit()
            repository = self._patcher.apply(repository, overlay)
            return decide(repository, present, remotes, self._memo, composed)

        return await asyncio.to_thread(read_and_decide)

    def _target(self, remote: Remote) -> Target:
        secret = remote.secret and f"{remote.namespace}/{remote.secret}"
        return Target(
            remote.url, remote.ref, secret=secret, tenant=self._composer.tenant_of(remote.namespace)
        )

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
        before, self._context.leader_report = (
            self._context.leader_report,
            self._context.leader_report.with_sync(record),
        )
        if self._context.leader_report is not before:
            metrics.SYNCS.labels(result).inc()


def _without_status(repo: Json) -> object:
    return repo["spec"], repo["metadata"] | {"resourceVersion": None}


def _read_to_keep(path: str, data: bytes | Refused) -> ManifestFile:
    """The manifests stay in memory until their file changes."""
    found = read_manifests(path, data)
    manifests = [
        replace(
            each,
            resource=compacted(each.resource),
            origin=replace(each.origin, lines=shared_lines(each.origin.lines)),
        )
        for each in found.manifests
    ]
    return replace(found, manifests=manifests)
