"""The Team reconciler. A Team is rendered, held (blocked or paused), or gone. Failure is never absence."""

from dataclasses import replace
from datetime import datetime

import structlog

from gitops.cluster import apis
from gitops.cluster.children import Children, Progress
from gitops.cluster.conditions import report
from gitops.cluster.context import Context
from gitops.features.cells.jcasc import role_in, tenant_key
from gitops.features.cells.read_back import ReadBack
from gitops.features.cells.runtime_data import without_scripts
from gitops.features.history.store import Histories
from gitops.features.policies.exemptions import expiries
from gitops.features.teams.assessment import assess
from gitops.features.teams.objects import render_team
from gitops.features.teams.placement import Placement, seats_in
from gitops.features.teams.pod_lifetimes import CHECK_INTERVAL, DRAIN_LIMIT, TEARDOWN_LIMIT
from gitops.features.teams.pods import AgentPods
from gitops.features.teams.runners import declared_runners
from gitops.features.teams.secrets import TenantSecrets
from gitops.features.teams.status import Outcome, team_status
from gitops.features.teams.watches import watch_for_teams
from gitops.kube.status import record_event, timestamp
from gitops.model import names
from gitops.model.diagnostics import Diagnostic, some
from gitops.model.generated import generated
from gitops.model.live import is_ours, pause_of, source_of
from gitops.model.seats import DRAINING
from gitops.model.status import Notice
from gitops.model.team import Seat, Team, TeamStatus, Teardown
from gitops.objects import Json, annotations_of, is_terminating, key_of, labels_of, title_of
from gitops.rules import validation

log = structlog.get_logger()


class TeamReconciler:
    def __init__(self, context: Context) -> None:
        self._context, self._state, self._cache = context, context.state, context.state.caches["Team"]
        self._children, self._pods = context.the(Children), context.the(AgentPods)
        self._secrets, self._read_back = context.the(TenantSecrets), context.the(ReadBack)
        self._histories = context.the(Histories)
        self._controller = context.controller("team", self._reconcile, workers=16)
        watch_for_teams(self._controller, context)
        self._files = self._children.caches["ConfigMap"].index(
            lambda file: [labels_of(file).get(names.TEAM_LABEL, "")]
        )
        self._state.seats_in_files = self._seats_in_files

    def _seats_in_files(self, name: str) -> list[Seat]:
        files = (self._children.caches["ConfigMap"].objects[key] for key in self._files[name])
        return seats_in(
            {cell: role_in(file, name) for file in files if is_ours(file) and (cell := _cell_of(file))}
        )

    async def _reconcile(self, name: str) -> None:
        await self._read_back.until_asked()
        progress = Progress()
        live, found = self._cache.get(name), self._state.teams.get(name)
        if live and found and not is_terminating(live):
            with structlog.contextvars.bound_contextvars(revision=self._revision(live, found[0])):
                await self._converge(live, *found, progress)
        else:
            self._state.release(name)
            self._secrets.forget(name)
            await (self._finalize(live, progress) if live else self._prune_after(name, progress))
        progress.finish()

    async def _converge(self, live: Json, team: Team, faults: list[Diagnostic], progress: Progress) -> None:
        state, name = self._state, team.name
        faults = state.settings_faults or [*faults, *validation.conflicts(team, state)]
        faults = faults or state.policy_faults(team.metadata.labels)
        pause = pause_of(live)
        if faults or pause:
            state.release(name)
            before = state.status(name)
            outcome = await self._hold(name, before, progress)
            await self._drop_scripts(live, progress)
            outcome.problems = faults
            outcome.projection = await self._secrets.project(
                name, outcome.agent_namespace, declared_runners(team)
            )
            await self._deliver(live, outcome, progress)
        else:
            # The finalizer comes first, so that no pod can exist that a deletion would not wait for.
            # Writing it queues the Team again, and that pass starts from fresh facts.
            if team.spec.pipelines and await self._set_finalizer(live, wanted=True):
                return
            before = state.status(name)
            outcome = await self._render(live, team, before, progress)
        outcome.teardown = await self._tear_down(live, before, outcome.agent_namespace)
        outcome.problems = [*outcome.problems, *progress.problems]
        outcome.forge_warnings = self._context.forge_warnings.get(name, [])
        outcome.pause, outcome.blocked_in_git = pause, self._blocked_in_git(name)
        outcome.loaded = self._read_back.loaded(name, outcome.seats)
        outcome.rehydrated = self._histories.rehydrated(name, outcome.seats)
        await report(self._context, self._cache, live, team_status(outcome))
        state.release(name)
        if outcome.assessment and not (outcome.agent_namespace or outcome.teardown):
            await self._set_finalizer(self._cache.get(name) or live, wanted=False)

    async def _render(self, live: Json, team: Team, before: TeamStatus, progress: Progress) -> Outcome:
        agent_namespace = team.spec.pipelines.agent_namespace if team.spec.pipelines else None
        projection = await self._secrets.project(team.name, agent_namespace, declared_runners(team))
        assessment = assess(team, self._state, projection.ids)
        placed, seats = assessment.placement.seats, self._timed(team, assessment.placement)
        # Offline these are told once, in the policy's file.
        ending = [
            replace(each, field=None)
            for policy in assessment.guardrails.policies
            for each in expiries(policy, team.name, self._state)
        ]
        placement, warnings = assessment.placement._replace(seats=seats), [*assessment.warnings, *ending]
        assessment = assessment._replace(placement=placement, warnings=warnings)
        self._state.reserve(team.name, seats)
        rendering = render_team(assessment, self._state)
        outcome = Outcome(before, sorted(team.spec.namespaces), seats, agent_namespace)
        outcome.assessment, outcome.projection = assessment, projection
        outcome.inputs = self._state.inputs(assessment.bundle)
        outcome.problems, outcome.revision = (
            [*assessment.problems, *rendering.problems],
            self._revision(live, team),
        )
        objects = rendering.objects
        if unreadable := self._state.unreadable(team.bundle_key, assessment.bundle):
            outcome.problems[:0] = unreadable
            objects = [obj for obj in objects if not self._is_on_cell(obj)]
        await self._children.apply(live, objects, progress)
        await self._deliver(live, outcome, progress)

        # A tenant leaves a cell only once both of its files are on every cell that it goes to.
        present = {(_cell_of(obj), obj["kind"]) for obj in self._children.of(title_of(live))}
        if not {(seat.key, kind) for seat in seats for kind in ("ConfigMap", "Secret")} <= present:
            outcome.seats = seats + [seat for seat in placed if seat.key not in {each.key for each in seats}]
        wanted, seated = (
            {*map(title_of, rendering.objects), *rendering.disputed},
            {seat.key for seat in outcome.seats},
        )
        await self._children.prune(
            title_of(live), lambda obj: title_of(obj) in wanted or _cell_of(obj) in seated, progress
        )
        return outcome

    def _is_on_cell(self, obj: Json) -> bool:
        return obj["kind"] == "ConfigMap" and key_of(obj) in self._children.caches["ConfigMap"].objects

    async def _deliver(self, live: Json, outcome: Outcome, progress: Progress) -> None:
        await self._secrets.deliver(
            live, outcome.agent_namespace, outcome.seats, outcome.projection, progress
        )

    async def _hold(self, name: str, before: TeamStatus, progress: Progress) -> Outcome:
        """Everything stays, but for rights in a namespace that has become another Team's."""

        def is_lost(namespace: str | None) -> bool:
            return namespace is not None and self._state.rival(name, namespace) is not None

        await self._children.prune(
            f"Team {name}", lambda obj: not is_lost(obj["metadata"].get("namespace")), progress
        )
        namespaces = [namespace for namespace in before.namespaces if not is_lost(namespace)]
        seats = [seat for seat in before.placement if not is_lost(seat.namespace)]
        agent_namespace = None if is_lost(before.agent_namespace) else before.agent_namespace
        return Outcome(before, namespaces, seats, agent_namespace)

    async def _drop_scripts(self, live: Json, progress: Progress) -> None:
        """A held Team keeps its files, less the script of an earlier release, which could delete its folder at boot."""
        key = tenant_key(key_of(live))
        for obj in self._children.of(title_of(live)):
            text = obj.get("data", {}).get(key, "") if obj["kind"] == "ConfigMap" else ""
            if (kept := without_scripts(text)) != text:
                name, namespace, data = obj["metadata"]["name"], obj["metadata"]["namespace"], obj["data"]
                file = generated("ConfigMap", name, namespace, labels_of(obj), data=data | {key: kept})
                await self._children.apply(live, [file], progress)

    def _timed(self, team: Team, placement: Placement) -> list[Seat]:
        """The seats, less the draining ones whose builds have ended or whose time is up."""
        now, cells = self._context.clock.now(), self._state.cells.by_key
        seats = [seat for seat in placement.seats if seat.role != DRAINING]
        for seat in placement.seats:
            if seat.role == DRAINING and team.spec.pipelines:
                since = seat.since or timestamp(now)
                deadline = datetime.fromisoformat(since) + DRAIN_LIMIT
                if now < deadline and self._pods.on_cell(
                    team.name, team.spec.pipelines.agent_namespace, cells[seat.key]
                ):
                    seats.append(seat.model_copy(update={"since": since}))
                    self._controller.add_at(team.name, deadline)
        return seats

    async def _tear_down(
        self, live: Json, before: TeamStatus, agent_namespace: str | None, since: str | None = None
    ) -> Teardown | None:
        """Deletes the pods in former agent namespaces. What is returned is still being waited for."""
        name, now = key_of(live), self._context.clock.now()
        former = {before.agent_namespace, *(before.teardown.namespaces if before.teardown else [])} - {
            agent_namespace
        }
        await self._pods.delete(self._pods.of(name, former), "teardown")
        if not (left := self._pods.of(name, former)):
            return None
        since = since or (before.teardown.since if before.teardown else timestamp(now))
        deadline = datetime.fromisoformat(since) + TEARDOWN_LIMIT
        if now >= deadline:
            message = f"gave up waiting for the agent pods {some([key_of(pod) for pod in left])}"
            log.warning(message)
            await record_event(self._context.client, live, "TeardownTimedOut", message, warning=True)
            return None
        self._controller.add_at(name, min(deadline, now + CHECK_INTERVAL))
        return Teardown(namespaces=sorted({pod["metadata"]["namespace"] for pod in left}), since=since)

    async def _finalize(self, live: Json, progress: Progress) -> None:
        """Works from status alone, since the spec may have become invalid."""
        name, metadata = key_of(live), live["metadata"]
        waiting = None
        # `kubectl delete --cascade=orphan` asks for everything to be left running.
        if "orphan" not in metadata.get("finalizers", []) and not self._was_orphaned(name):
            await self._children.prune(title_of(live), lambda obj: False, progress)
            waiting = await self._tear_down(
                live, self._state.status(name), None, metadata["deletionTimestamp"]
            )
        if not waiting:
            await self._set_finalizer(live, wanted=False)

    def _was_orphaned(self, name: str) -> bool:
        """The garbage collector may have let go of the children, and dropped its finalizer, before we look."""
        key = f"{self._state.status(name).agent_namespace}/{names.agent_account(name)}"
        account = self._children.caches["ServiceAccount"].get(key)
        return account is not None and not account["metadata"].get("ownerReferences")

    async def _prune_after(self, name: str, progress: Progress) -> None:
        # One cache can be ahead of another, so absence is confirmed before anything goes for it.
        if self._children.of(f"Team {name}") and not await self._context.client.get(apis.TEAM, name):
            await self._children.prune(f"Team {name}", lambda obj: False, progress)

    async def _set_finalizer(self, live: Json, *, wanted: bool) -> bool:
        """Whether it had to be written."""
        written = await self._context.set_finalizer(
            self._cache, live, names.TEARDOWN_FINALIZER, wanted=wanted
        )
        return written is not live

    def _revision(self, live: Json, team: Team) -> str | None:
        stored = self._state.stored_content(team.bundle_key) if team.bundle_key else None
        marked = live if source_of(live) else stored
        return annotations_of(marked).get(names.REVISION_ANNOTATION) if marked else None

    def _blocked_in_git(self, name: str) -> Notice | None:
        repo = self._state.caches["ConfigRepo"].get(names.SINGLETON) or {}
        notice = repo.get("status", {}).get("blockedTeams", {}).get(name)
        return Notice.read_back(notice) if notice else None


def _cell_of(obj: Json) -> str | None:
    cell = labels_of(obj).get(names.CELL_LABEL)
    return f"{obj['metadata'].get('namespace')}/{cell}" if cell else None
