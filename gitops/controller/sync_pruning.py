"""Deleting what left git, unless there is any doubt that it did, or that its author meant it to."""

from collections.abc import Iterator

from gitops.cluster import apis
from gitops.cluster.apis import source_of
from gitops.controller.conditions import pause_of
from gitops.controller.context import Context
from gitops.controller.sync_pass import SyncPass, for_each
from gitops.controller.triggers import seats_of
from gitops.core import deletions
from gitops.core.codes import Code
from gitops.core.diagnostics import Diagnostic, count, some
from gitops.kube.apis import Json, annotations_of, is_terminating, key_of, title_of
from gitops.kube.errors import ApiError
from gitops.kube.status import record_event
from gitops.model import names

# A Team goes before what it uses.
_KINDS = ("Team", "ComposedBundle", "Cell", "PlatformSettings")


class Pruner:
    def __init__(self, context: Context, sync: SyncPass, repo: Json) -> None:
        self._context, self._state, self._sync, self._repo = context, context.state, sync, repo

    async def prune(self) -> None:
        if self._sync.repository.unreadable:
            await self._withdraw_approval()
            return
        leaving = {title_of(obj): obj for obj in self._leaving()}
        teams = [team for team in self._state.caches["Team"].objects.values() if not is_terminating(team)]
        occupied = {key for team in teams if title_of(team) not in leaving for key in seats_of(team)}
        approved = self._approved(set(leaving))
        if not approved:
            self._sync.held = deletions.held(
                list(leaving), sum(1 for team in teams if source_of(team)), occupied
            )
        if held := self._sync.held:
            message = f"{count(len(held), 'deletion')} held: {some(held)}"
            hint = "run varroa-gitops approve, or revert the commit"
            self._sync.problems.append(Diagnostic(Code.DELETION_HELD, message, hint=hint))
        for kind in _KINDS:
            going = (obj for title, obj in leaving.items() if obj["kind"] == kind and title not in held)
            await for_each(going, self._delete)
        if approved and self._sync.failure:
            self._sync.held = self._repo["status"]["heldDeletions"]
        else:
            await self._withdraw_approval()

    def _leaving(self) -> Iterator[Json]:
        repository = self._sync.repository
        # A new object that could not be applied may be the renaming of an old one in the same file.
        unsettled = {
            repository.manifests[kind, key].origin.file
            for kind, key in self._sync.blocked
            if not self._state.caches[kind].get(key)
        }
        for kind in _KINDS:
            for key, obj in sorted(self._state.caches[kind].objects.items()):
                source = source_of(obj)
                if source is None or (kind, key) in repository.manifests or is_terminating(obj):
                    continue
                frozen = pause_of(obj) or (kind == "ComposedBundle" and key in self._sync.frozen_bundles)
                if doubt := repository.hides(source):
                    self._sync.problems.append(doubt)
                elif source not in unsettled and not frozen:
                    yield obj

    def _approved(self, leaving: set[str]) -> bool:
        """An approval is for the set that status showed. It still holds if a pass got only partway through it."""
        shown = self._repo.get("status", {}).get("heldDeletions", [])
        if not shown or annotations_of(self._repo).get(names.APPROVED_ANNOTATION) != deletions.approval_of(
            shown
        ):
            return False
        rest = (
            self._state.caches[kind].get(key)
            for kind, key in (title.split(" ") for title in set(shown) - leaving)
        )
        return leaving <= set(shown) and all(obj is None or is_terminating(obj) for obj in rest)

    async def _withdraw_approval(self) -> None:
        """Used or not, it must not wait around for a later commit that happens to delete the same."""
        if names.APPROVED_ANNOTATION in annotations_of(self._repo):
            metadata = {"annotations": {names.APPROVED_ANNOTATION: None}}
            metadata |= {"resourceVersion": self._repo["metadata"]["resourceVersion"]}
            written = await self._context.client.patch(
                apis.CONFIG_REPO, names.SINGLETON, {"metadata": metadata}
            )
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
