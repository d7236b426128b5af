"""Carrying out a plan. A write that fails stops no other."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from gitops.cluster import apis
from gitops.cluster.children import failed_write
from gitops.cluster.context import Context
from gitops.cluster.snapshot import Stored
from gitops.cluster.stored_content import to_config_map
from gitops.features.teams.placement import place
from gitops.kube.apis import Api
from gitops.kube.apply import Action
from gitops.kube.effects import Causes, caused_by, causes
from gitops.kube.errors import ApiError
from gitops.kube.status import record_event
from gitops.model import names
from gitops.model.base import Resource
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, quote
from gitops.model.environment import STARTED, Environment
from gitops.model.generated import namespace_object
from gitops.model.live import DIGESTS, pause_of, source_of
from gitops.model.team import Team
from gitops.objects import Json, annotations_of, is_terminating, key_of, title_of
from gitops.repo.manifests import Identity, Manifest
from gitops.rules import validation
from gitops.rules.kinds import KINDS
from gitops.sync.decide import SyncPlan, desired_object, makes_its_namespace
from gitops.sync.deletions import perhaps_renamed

T = TypeVar("T")

_CONCURRENT_WRITES = 16
# What a Team uses is written before it, so that its first pass finds everything, and is deleted after it.
# A grant comes before a Team too, since it may narrow what a new member gets.
_FIRST = ("PlatformSettings", "Cell", "SharedCloud")
_LAST = ("Team", "ComposedBundle", "Environment")
_BEFORE_TEAMS = (*_FIRST, *(kind for kind in KINDS if kind not in (*_FIRST, *_LAST, "ConfigRepo")))


class Execution:
    def __init__(self, context: Context, plan: SyncPlan, aside: Causes) -> None:
        """A write that no commit asked for is a part of `aside`, so that no commit waits for what it causes."""
        self._context, self._state, self.plan, self._aside = context, context.state, plan, aside
        self._revision = plan.repository.tree.snapshot.revision or ""
        self._with_remotes = plan.contents.with_remotes
        self._creating = asyncio.Lock()
        self.began = context.clock.now()
        self.has_written = self.has_written_aside = False
        self.refused: dict[Identity, Diagnostic] = {}
        """The manifests that the API server did not take."""
        self.deleted: set[Identity] = set()
        self.problems: list[Diagnostic] = []
        """What else it did not do."""
        self.failure: ApiError | None = None
        self.held = plan.deletions.held

    async def run(self, *, is_quiet: bool) -> None:
        """`is_quiet` says that the reconcilers have done all that earlier writes asked of them."""
        plan = self.plan
        # Stored before anything is applied, so that new Teams cannot dilute a mass deletion.
        if not plan.deletions.is_approved and not set(self.held) <= set(plan.present.held_deletions):
            await self._patch_repo({"status": {"heldDeletions": self.held}}, "status")
        await _for_each([*plan.contents.writes.values(), *plan.contents.orphans], self._store)
        for kind in _BEFORE_TEAMS:
            await _for_each(self._writes(kind), self._apply)
        await self._apply_teams()
        # Environments start before any stops, so that a namespace which two of them share is not deleted in between.
        await _for_each(filter(_starts, self._writes("Environment")), self._apply)
        if self._may_stop_environments(is_quiet) or all(
            kind != "Environment" for kind, _ in plan.deletions.due
        ):
            await self._prune()
        elif plan.deletions.is_approved:
            self.held = list(plan.present.held_deletions)
        await _for_each(self._writes("ComposedBundle"), self._apply)
        if self._may_stop_environments(is_quiet):
            await _for_each((each for each in self._writes("Environment") if not _starts(each)), self._apply)
        await _for_each(plan.contents.unused, self._drop)

    def _may_stop_environments(self, is_quiet: bool) -> bool:
        """Not while one that waits for its namespace may yet get it."""
        return (is_quiet and not self.has_written) or not any(map(_starts, self.plan.waiting))

    async def _write(self, write: Awaitable[Action], *, is_aside: bool) -> Action:
        with caused_by(self._aside if is_aside else causes.get()):
            action = await write
        self.has_written |= action is not Action.UNCHANGED and not is_aside
        self.has_written_aside |= action is not Action.UNCHANGED and is_aside
        return action

    def _follows_a_remote(self, key: str | None) -> bool:
        """Whether the bundle's content comes in its own time. The commit's part is to say that it is behind."""
        content = self.plan.contents.after(key) if key in self._with_remotes and key else None
        return content is not None and all(fault.code is not Code.PROGRESSING for fault in content.faults)

    def _writes(self, kind: str) -> list[Manifest]:
        return [manifest for manifest in self.plan.writes if manifest.kind == kind]

    async def _store(self, stored: Stored) -> None:
        desired = to_config_map(self._state.home, stored, self._revision)
        try:
            write = self._context.ensure(self._state.stored, desired, lambda live: True)
            await self._write(write, is_aside=self._follows_a_remote(stored.key))
        except ApiError as error:
            self._fail(f"the content of {quote(stored.key)}", error)

    async def _drop(self, key: str) -> None:
        if config_map := self._state.stored.get(key):
            try:
                await self._context.delete(self._state.stored, config_map)
            except ApiError as error:
                self._fail(f"deleting {title_of(config_map)}", error)

    async def _apply_teams(self) -> None:
        state, existing = self._state, self._state.caches["Team"].objects
        teams = [(each.resource, each) for each in self.plan.writes if isinstance(each.resource, Team)]
        # New tenants are seated first, by name, so that they land as `render` and `plan` said and not by a race.
        new = [team for team, _ in teams if team.name not in existing]
        for team in new:
            state.reserve(team.name, place(team, state).seats)
        # Namespaces are given up before any is added, so that one can change hands in one commit.
        gives_up = {
            team.name
            for team, _ in teams
            if set(state.status(team.name).namespaces) - set(team.spec.namespaces)
        }
        try:
            await _for_each((each for team, each in teams if team.name in gives_up), self._apply)
            await _for_each((each for team, each in teams if team.name not in gives_up), self._apply)
        finally:
            for team in new:
                if team.name not in existing:
                    state.release(team.name)

    async def _apply(self, manifest: Manifest) -> None:
        (kind, key), resource, state = manifest.identity, manifest.resource, self._state
        live = state.caches[kind].get(key)
        if live and kind == "Team" and pause_of(live):
            return
        content = (
            state.content(resource.bundle_key) if isinstance(resource, Team) and resource.bundle_key else None
        )
        desired = desired_object(manifest, live, content, self._revision)

        def has_spec(api: Api, obj: Json, desired: Json) -> bool:
            return validation.read(type(resource), obj)[0].spec == resource.spec

        try:
            if makes_its_namespace(manifest, self.plan.facts):
                await self._make_namespace(resource.metadata.namespace)
            # Git wins over kubectl: an object of the same name is adopted.
            write = self._context.ensure(
                state.caches[kind], desired, lambda live: True, has_spec, adopting=True
            )
            action = await self._write(
                write, is_aside=live is not None and self._is_aside(resource, live, desired)
            )
        except ApiError as error:
            self.failure = error
            if not error.is_race:
                self.refused[kind, key] = manifest.locate(failed_write(f"{kind} {quote(key)}", error))
            return
        if live and action is Action.REPAIRED:
            await self._context.record_repair(
                live, "DriftRepaired", f"undid an edit; change {manifest.origin.file} instead"
            )
        elif live and not source_of(live):
            await record_event(
                self._context.client, live, "Adopted", f"now comes from {manifest.origin.file}"
            )

    def _is_aside(self, resource: Resource, live: Json, desired: Json) -> bool:
        """Whether the write only repairs an edit, or only marks a Team whose own repository has moved."""
        if isinstance(resource, Team) and self._follows_a_remote(resource.bundle_key):
            digest = annotations_of(live).get(names.BUNDLE_DIGEST_ANNOTATION)
            annotations = annotations_of(desired) | {names.BUNDLE_DIGEST_ANNOTATION: digest}
            annotations = {key: value for key, value in annotations.items() if value is not None}
            desired = desired | {"metadata": desired["metadata"] | {"annotations": annotations}}
        return DIGESTS.was_written_from(live, desired)

    async def _make_namespace(self, name: str) -> None:
        async with self._creating:
            if not self._state.namespaces.get(name):
                await self._context.ensure(self._state.namespaces, namespace_object(name, {}))

    async def _prune(self) -> None:
        plan, due = self.plan, self.plan.deletions.due
        spared = perhaps_renamed(
            due, (plan.repository.manifests[each] for each in self.refused), plan.present
        )
        for kind in ("Environment", "Team", "ComposedBundle", *reversed(_BEFORE_TEAMS)):
            await _for_each(
                (obj for each, obj in due.items() if each[0] == kind and each not in spared), self._delete
            )
        if plan.deletions.is_approved and self.failure:
            self.held = list(plan.present.held_deletions)
        elif plan.repository.is_known and plan.present.approval is not None:
            # Used or not, it must not wait around for a later commit that happens to delete the same.
            path = f"/metadata/annotations/{names.APPROVED_ANNOTATION.replace('/', '~1')}"
            await self._patch_repo(
                [{"op": "test", "path": path, "value": plan.present.approval}, {"op": "remove", "path": path}]
            )

    async def _delete(self, obj: Json) -> None:
        cache = self._state.caches[obj["kind"]]
        # Its status may have been written since the decision, which is no reason to spare it. A pause is.
        latest = cache.get(key_of(obj))
        if (
            not latest
            or latest["metadata"]["uid"] != obj["metadata"]["uid"]
            or pause_of(latest)
            or is_terminating(latest)
        ):
            return
        try:
            await self._context.delete(cache, latest)
        except ApiError as error:
            self._fail(f"deleting {title_of(obj)}", error)
            return
        self.has_written = True
        self.deleted.add((obj["kind"], key_of(obj)))
        if repo := self._state.caches["ConfigRepo"].get(names.SINGLETON):
            message = f"deleted {title_of(obj)}, which is not in commit {self._revision[:12]}"
            await record_event(self._context.client, repo, "Pruned", message)

    async def _patch_repo(self, patch: Json | list[Json], subresource: str = "") -> None:
        written = await self._context.client.patch(apis.CONFIG_REPO, names.SINGLETON, patch, subresource)
        self._state.caches["ConfigRepo"].observe(written)

    def _fail(self, what: str, error: ApiError) -> None:
        self.failure = error
        if not error.is_race:
            self.problems.append(failed_write(what, error))


def _starts(manifest: Manifest) -> bool:
    return isinstance(manifest.resource, Environment) and manifest.resource.spec.state == STARTED


async def _for_each(items: Iterable[T], work: Callable[[T], Awaitable[None]]) -> None:
    """Starts the items in order, several at a time."""
    remaining = iter(items := list(items))

    async def worker() -> None:
        for item in remaining:
            await work(item)

    async with asyncio.TaskGroup() as group:
        for _ in range(min(len(items), _CONCURRENT_WRITES)):
            group.create_task(worker())
