"""The Environment reconciler. One pass takes all of a Team's, since they share namespaces and a cap."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from gitops.cluster.children import Children, Progress, owners_of
from gitops.cluster.conditions import condition, readiness, report
from gitops.cluster.context import Context
from gitops.features.environments.namespaces import EnvironmentNamespaces
from gitops.features.environments.naming import account_of
from gitops.features.environments.objects import joined, left, narrowed, template_of
from gitops.features.environments.rules import team_has_room
from gitops.kube import apis
from gitops.kube.controller import Controller
from gitops.kube.errors import ApiError
from gitops.kube.status import timestamp
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, quote
from gitops.model.durations import parse_duration
from gitops.model.environment import STARTED, Environment, EnvironmentStatus
from gitops.model.environment_template import CREATE
from gitops.model.live import pause_of
from gitops.objects import Json, is_terminating, key_of, labels_of
from gitops.rules import validation


@dataclass
class _Case:
    live: Json
    environment: Environment
    before: EnvironmentStatus
    faults: list[Diagnostic]
    """With any, nothing is done for it, and what it has stays."""
    started_at: datetime | None
    problems: list[Diagnostic] = field(default_factory=list)

    @property
    def expires_at(self) -> datetime | None:
        seconds = parse_duration(self.environment.spec.ttl or "")
        return self.started_at + timedelta(seconds=seconds) if self.started_at and seconds else None

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def should_run(self, now: datetime) -> bool:
        return (
            self.environment.spec.state == STARTED
            and not is_terminating(self.live)
            and not self.has_expired(now)
        )


class Environments:
    def __init__(self, context: Context) -> None:
        self._context, self._state = context, context.state
        self._cache = context.state.caches["Environment"]
        self.namespaces = EnvironmentNamespaces(context)
        self._by_source = self._cache.index(lambda live: [live["metadata"]["namespace"]])
        self._waiting: set[str] = set()
        self._controller = context.controller("environments", self._reconcile, workers=4)
        self._watch(self._controller)

    def _watch(self, teams: Controller) -> None:
        state = self._state

        def owner(namespace: str) -> list[str]:
            return [record.team] if (record := state.namespace_records.by_namespace.get(namespace)) else []

        def every(obj: Json) -> Iterator[str]:
            yield from map(self._team_of, self._cache.objects)
            yield from (record.team for record in state.namespace_records.by_namespace.values())

        def concerned_by(team: Json) -> Iterator[str]:
            sources = team["spec"].get("namespaces", [])
            yield from (self._team_of(key) for source in sources for key in self._by_source[source])
            yield from (record.team for record in state.namespace_records.of_team(key_of(team)))

        def owner_of_child(child: Json) -> list[str]:
            namespace = child["metadata"].get("namespace")
            return owner(namespace) if f"Namespace {namespace}" in owners_of(child) else []

        teams.watch(self._cache, lambda live: [self._team_of(key_of(live))])
        teams.watch(state.caches["Team"], concerned_by)
        teams.watch(state.namespaces, lambda namespace: owner(key_of(namespace)))
        teams.watch(state.stored_records, lambda stored: [labels_of(stored)[names.RECORD_LABEL]])
        teams.watch(state.caches["EnvironmentTemplate"], every)
        teams.watch(state.caches["PlatformSettings"], every)
        teams.watch(self.namespaces.registries, every)
        for cache in self._context.the(Children).caches.values():
            teams.watch(cache, owner_of_child)
        # What goes may free the name that a refused Environment wants.
        for cache in (state.namespaces, state.stored_records, state.caches["Team"]):
            teams.watch_changes(cache, lambda old, new: () if new else self._waiting)

    def _team_of(self, key: str) -> str:
        """Empty for one that is nobody's."""
        record = self._state.namespace_records.of_member(key)
        return record.team if record else self._state.holder(key.partition("/")[0]) or ""

    async def _reconcile(self, team: str) -> None:
        state, now, progress = self._state, self._context.clock.now(), Progress()
        if not state.has_team(team):
            await self._hand_over(team)
        cases = self._cases(team)
        # Stops come first, so that one commit can replace an Environment at the cap.
        for case in sorted(cases, key=lambda case: case.should_run(now)):
            try:
                if not case.faults or (is_terminating(case.live) and await self._is_kind_going()):
                    await (self._start(case, team, now) if case.should_run(now) else self._stop(case, team))
            except ApiError as error:
                progress.fail(f"Environment {quote(case.environment.name)}", error)
                case.problems.append(progress.problems[-1])
        found: dict[str, list[Diagnostic]] = {}
        for record in [] if self._hold_on(team) else state.namespace_records.of_team(team):
            own = Progress()
            try:
                # One that went without a stop, as with its CRD, leaves its namespace behind.
                for key in [key for key, member in record.members.items() if member.running]:
                    if not self._cache.get(key):
                        await self.namespaces.save(record := left(record, key, keep=True))
                await self.namespaces.save(record := narrowed(record, state))
                await self.namespaces.converge(record, own)
            except ApiError as error:
                own.fail(f"namespace {quote(record.namespace)}", error)
            found[record.namespace], progress.failure = own.problems, own.failure or progress.failure
        for case in cases:
            await self._report(case, team, found, now)
        self._remember(team, cases, now)
        progress.finish()

    async def _hand_over(self, team: str) -> None:
        """A Team that takes over a deleted one's namespace, as in a renaming, gets its Environments too."""
        for record in self._state.namespace_records.of_team(team):
            heirs = {self._state.holder(key.partition("/")[0]) for key in record.members}
            if len(heirs) == 1 and (heir := heirs.pop()) and self._state.team(heir):
                await self.namespaces.save(record.model_copy(update={"team": heir}), former=team)

    def _hold_on(self, team: str) -> list[Diagnostic]:
        live = self._state.caches["Team"].get(team)
        paused = (
            [Diagnostic(Code.TEAM_PAUSED, f"Team {quote(team)} is paused")] if live and pause_of(live) else []
        )
        return self._state.settings_faults or paused

    def _cases(self, team: str) -> list[_Case]:
        """Oldest first."""
        cases, hold = [], self._hold_on(team)
        found, namespace_records = self._state.teams.get(team), self._state.namespace_records
        sources = found[0].spec.namespaces if found else [] if team else self._by_source.values()
        keys = {key for source in sources for key in self._by_source[source]}
        keys |= {key for record in namespace_records.of_team(team) for key in record.members}
        for key in sorted(keys):
            if self._team_of(key) == team and (parsed := self._state.environments.get(key)):
                live = self._cache.objects[key]
                before = EnvironmentStatus.read_back(live.get("status", {}))
                is_same = before.started_at and before.observed_generation == live["metadata"]["generation"]
                started_at = datetime.fromisoformat(str(before.started_at)) if is_same else None
                faults = hold or ([] if is_terminating(live) else parsed[1])
                cases.append(_Case(live, parsed[0], before, faults, started_at))
        return sorted(cases, key=lambda case: case.live["metadata"]["creationTimestamp"])

    async def _start(self, case: _Case, team: str, now: datetime) -> None:
        state, environment = self._state, case.environment
        record = state.namespace_records.of_member(environment.key)
        case.problems = [*validation.conflicts(environment, state), *team_has_room(environment, state)]
        template = template_of(environment, state)
        if not case.problems and not state.team(team):
            case.problems = [Diagnostic(Code.TEAM_INVALID, f"Team {quote(team)} is invalid")]
        elif template and template.spec.on_start != CREATE and case.before.namespace and not record:
            message = "its namespace was purged, and with onStart: none the template does not make it again"
            case.problems.append(
                Diagnostic(Code.TEMPLATE_UNUSABLE, message, hint="delete it and create it anew")
            )
        if template and not case.problems:
            # The finalizer comes first, so that no namespace exists that a deletion would not purge.
            case.live = await self._context.set_finalizer(
                self._cache, case.live, names.PURGE_FINALIZER, wanted=True
            )
            # That may have waited, and another Team's pass may have taken the name meanwhile.
            case.problems = validation.conflicts(environment, state)
            if not case.problems:
                await self.namespaces.save(joined(environment, team, template, state))
        elif record:
            member = record.members[environment.key].model_copy(update={"static": environment.spec.static})
            await self.namespaces.save(record.having(environment.key, member))
        if (record := state.namespace_records.of_member(environment.key)) and record.members[
            environment.key
        ].running:
            case.started_at = case.started_at or now.replace(microsecond=0)

    async def _stop(self, case: _Case, team: str) -> None:
        key = case.environment.key
        if record := self._state.namespace_records.of_member(key):
            member = record.members[key].model_copy(update={"static": case.environment.spec.static})
            # Whoever has the Environment's namespace now may not purge what was another Team's.
            is_anothers = self._state.holder(key.partition("/")[0]) not in (None, team)
            keep = member.keeps or not member.running or is_anothers or await self._is_kind_going()
            await self.namespaces.save(left(record.having(key, member), key, keep=keep))
        if is_terminating(case.live):
            await self._context.set_finalizer(self._cache, case.live, names.PURGE_FINALIZER, wanted=False)

    async def _is_kind_going(self) -> bool:
        """Deleting the CRD deletes every Environment, and must not be taken for as many requests to purge."""
        crd = await self._context.client.get(apis.CRD, f"{Environment.plural}.{names.GROUP}")
        return crd is None or is_terminating(crd)

    async def _report(
        self, case: _Case, team: str, found: dict[str, list[Diagnostic]], now: datetime
    ) -> None:
        key, namespace_records = case.environment.key, self._state.namespace_records
        if is_terminating(case.live):
            return
        record = namespace_records.of_member(key)
        member, namespace = (
            record.members[key] if record else None,
            record.namespace if record else case.before.namespace,
        )
        problems = case.faults or case.problems
        if case.faults:
            phase = case.before.phase or "Starting"
            conditions = readiness([each.to_notice() for each in problems], "", "")
        elif case.should_run(now):
            problems = [*problems, *found.get(namespace or "", [])] if record else problems
            phase = "Started" if record and record.uid and not problems else "Starting"
            conditions = readiness(
                [each.to_notice() for each in problems], "Started", f"in namespace {namespace}"
            )
        else:
            last = namespace_records.by_namespace.get(namespace or "")
            phase = "Expired" if case.environment.spec.state == STARTED else "Stopped"
            fate = "is kept" if member else "stays for the others in it" if last else "is gone"
            if not last and self._state.has_namespace(namespace or ""):
                fate = "is no longer ours, and is left as it is"
            if problems or (last and last.team == team and not last.members):
                phase, fate = "Stopping", "is being deleted"
            message = f"namespace {namespace} {fate}" if namespace else "it has never been started"
            conditions = [
                condition("Ready", False, phase, "; ".join([message, *(each.text for each in problems)]))
            ]
        case.problems = problems
        status = EnvironmentStatus(
            conditions=conditions,
            problems=[each.to_notice() for each in problems],
            phase=phase,
            team=team or None,
            namespace=namespace,
            service_account=account_of(key) if member else None,
            on_stop=member.on_stop if member else case.before.on_stop,
            started_at=timestamp(case.started_at) if case.started_at else None,
            expires_at=timestamp(case.expires_at) if case.expires_at else None,
        )
        await report(self._context, self._cache, case.live, status)

    def _remember(self, team: str, cases: list[_Case], now: datetime) -> None:
        (self._waiting.add if any(case.problems for case in cases) else self._waiting.discard)(team)
        if moments := [case.expires_at for case in cases if case.expires_at and case.expires_at > now]:
            self._controller.add_at(team, min(moments))
