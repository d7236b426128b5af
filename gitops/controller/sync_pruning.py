"""Deleting what left git, unless there is any doubt that it did, or that its author meant it to."""

from gitops.cluster import apis
from gitops.cluster.context import Context
from gitops.controller.sync_pass import SyncPass, for_each
from gitops.core import deletions
from gitops.core.codes import Code
from gitops.core.diagnostics import Diagnostic, count, some
from gitops.core.live import is_online, pause_of, seats_of, source_of
from gitops.kube.apis import Json, annotations_of, is_terminating, key_of, title_of
from gitops.kube.errors import ApiError
from gitops.kube.status import record_event
from gitops.model import names

# Each goes before what it uses.
_KINDS = (
    "Environment",
    "Team",
    "VarroaRoleBinding",
    "EnvironmentTemplate",
    "ComposedBundle",
    "SharedCloud",
    "Cell",
    "PlatformSettings",
)


class Pruner:
    def __init__(self, context: Context, sync: SyncPass, repo: Json) -> None:
        self._context, self._state, self._sync, self._repo = context, context.state, sync, repo
        self._shown: list[str] = repo.get("status", {}).get("heldDeletions", [])
        self._approved = False
        self._doomed: set[str] = set()

    async def decide(self) -> None:
        """Before anything is applied, and kept in status at once: new Teams must not dilute a mass deletion."""
        leaving = set(map(title_of, self._leaving()))
        if not (leaving or self._shown):
            return
        in_git = {" ".join(identity) for identity in self._sync.repository.manifests}
        # An approval is for the set that status showed. It still holds if a pass got only partway through it.
        approval = annotations_of(self._repo).get(names.APPROVED_ANNOTATION)
        same_set = leaving <= set(self._shown) and in_git.isdisjoint(self._shown)
        self._approved = same_set and approval == deletions.approval_of(self._shown)

        live = {title_of(obj): obj for obj in self._live().values()}
        teams = [obj for obj in live.values() if obj["kind"] == "Team"]
        staying = [team for team in teams if title_of(team) not in leaving]
        undecided = {title for title in self._shown if title in live and title not in in_git}
        occupied = {key for team in staying for key in seats_of(team)}
        from_git = sum(1 for team in teams if source_of(team))
        held = deletions.held(leaving, from_git, occupied, teams_stay=bool(staying), held_before=undecided)
        self._sync.held = [title for title in held if not (self._approved and title in leaving)]
        if not self._approved and not set(held) <= set(self._shown):
            await self._patch({"status": {"heldDeletions": held}}, "status")
        self._doomed = leaving - set(self._sync.held)

    async def prune(self) -> None:
        if held := self._sync.held:
            message = f"{count(len(held), 'deletion')} held: {some(held)}"
            hint = "run varroa-gitops approve, or revert the commit"
            self._sync.problems.append(Diagnostic(Code.DELETION_HELD, message, hint=hint))
        # Looked at again, since a new object that the API server has just refused may be a renaming.
        going = [obj for obj in self._leaving() if title_of(obj) in self._doomed] if self._doomed else []
        for kind in _KINDS:
            await for_each((obj for obj in going if obj["kind"] == kind), self._delete)
        if self._approved and self._sync.failure:
            self._sync.held = self._shown
        elif names.APPROVED_ANNOTATION in annotations_of(self._repo):
            # Used or not, it must not wait around for a later commit that happens to delete the same.
            path = f"/metadata/annotations/{names.APPROVED_ANNOTATION.replace('/', '~1')}"
            approval = annotations_of(self._repo)[names.APPROVED_ANNOTATION]
            await self._patch(
                [{"op": "test", "path": path, "value": approval}, {"op": "remove", "path": path}]
            )

    def _live(self) -> dict[deletions.Identity, Json]:
        caches = self._state.caches
        return {
            (kind, key): obj
            for kind in _KINDS
            for key, obj in caches[kind].objects.items()
            if not is_terminating(obj)
        }

    def _leaving(self) -> list[Json]:
        caches, in_git = self._state.caches, self._sync.repository.manifests
        if not any(
            (kind, key) not in in_git and source_of(obj)
            for kind in _KINDS
            for key, obj in caches[kind].objects.items()
        ):
            return []
        live = self._live()
        sources = {identity: source for identity, obj in live.items() if (source := source_of(obj))}
        frozen = {identity for identity, obj in live.items() if pause_of(obj)}
        frozen |= {("ComposedBundle", key) for key in self._sync.frozen_bundles}
        frozen |= {
            (kind, key)
            for kind, key in live
            if kind == "Environment" and key.partition("/")[0] in self._sync.paused_namespaces
        }
        claims = {
            key: obj["spec"].get("namespaces", []) for (kind, key), obj in live.items() if kind == "Team"
        }
        online = [key for (kind, key), obj in live.items() if kind == "SharedCloud" and is_online(obj)]
        going, doubts = deletions.leaving(
            self._sync.repository, sources, claims, self._sync.blocked, frozen, online
        )
        self._sync.problems += doubts
        return [live[identity] for identity in going]

    async def _patch(self, patch: Json | list[Json], subresource: str = "") -> None:
        written = await self._context.client.patch(apis.CONFIG_REPO, names.SINGLETON, patch, subresource)
        self._state.caches["ConfigRepo"].observe(written)

    async def _delete(self, obj: Json) -> None:
        cache = self._state.caches[obj["kind"]]
        # Its status may have been written since, which is no reason to spare it. A pause is.
        latest = cache.get(key_of(obj))
        if not latest or latest["metadata"]["uid"] != obj["metadata"]["uid"] or pause_of(latest):
            return
        try:
            await self._context.delete(cache, latest)
        except ApiError as error:
            self._sync.failure = error
            if error.status != 409:
                self._sync.problems.append(
                    Diagnostic(Code.APPLY_FAILED, f"deleting {title_of(obj)}: {error}")
                )
        else:
            message = f"deleted {title_of(obj)}, which is not in commit {self._sync.revision[:12]}"
            await record_event(self._context.client, self._repo, "Pruned", message)
