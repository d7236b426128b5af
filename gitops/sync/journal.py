"""Recording releases, in a ConfigMap of the product's namespace."""

import asyncio
from collections.abc import Collection

from gitops.cluster.context import Context
from gitops.cluster.stored_content import fits
from gitops.features.delivery.log_store import LogStore
from gitops.features.delivery.pins import is_overruled
from gitops.features.delivery.releases import History, Release, Rollback, fingerprint
from gitops.kube.errors import ApiError
from gitops.kube.status import timestamp
from gitops.model import names
from gitops.model.live import source_of
from gitops.model.snapshot import Commit
from gitops.model.status import Pause
from gitops.model.team import Team
from gitops.objects import Json, annotations_of, is_terminating
from gitops.repo.manifests import Identity
from gitops.sync.execute import Execution


class ReleaseLog:
    def __init__(self, context: Context) -> None:
        self._context, self.store = context, LogStore(context, names.RELEASES, History)
        self._fingerprints: dict[str, str] | None = None
        self._recorded: tuple[str, History | None] | None = None
        self.origin: Release | None = None
        """The commit that is being synced."""
        self.refused: Release | None = None
        """The last commit that failed a required check."""
        self.logged: Release | None = None
        """The last commit whose changes are in the log."""
        self.failure: ApiError | None = None
        """Why the last release is not in the log. The sync goes on all the same."""

    @property
    def history(self) -> History:
        return self.store.cached or History()

    def held_by(self, titles: Collection[str]) -> list[str]:
        """The versions of the commits that removed these objects from git, oldest first.

        People revert what it names, so it is empty unless the very commit is known for each object.
        """
        wanted = set(titles)
        found = [each for each in self.history.leaving if each.is_one_commit and each.changes.keys() & wanted]
        is_known = wanted <= {title for each in found for title in each.changes}
        return list(dict.fromkeys(each.version for each in reversed(found))) if is_known else []

    def origin_of(self, commit: Commit, since: str | None) -> Release:
        """How the commit came to be synced. `since` is the one that status names, which may lag behind the log."""
        if not self.origin or self.origin.revision != commit.id:
            repo = self._context.state.caches["ConfigRepo"].get(names.SINGLETON) or {}
            left = repo.get("status", {}).get("version")
            if since and self.logged:
                since, left = self.logged.revision, self.logged.version
            origin = Release.of(commit, since, self._rollback(commit, left, repo) if left else None)
            self.origin = origin.making({}, order=self._context.clock.now().timestamp())
        return self.origin

    def overlay_changed(self) -> None:
        """What follows is not the doing of the commit, so nobody must be told to revert that."""
        if self.origin and self.logged:
            self.origin = self.origin.model_copy(update={"is_one_commit": False})

    def _rollback(self, commit: Commit, left: str, repo: Json) -> Rollback | None:
        if commit.number >= int(left.partition(".")[0]):
            return None
        if repo["spec"].get("pin") or repo["spec"].get("trigger") == "manual":
            mark = names.PINNED_ANNOTATION if repo["spec"].get("pin") else names.PROMOTED_ANNOTATION
            signature = None if is_overruled(repo) else Pause.read(annotations_of(repo).get(mark))
            return Rollback(left=left, by=signature.by if signature else "")
        # Another branch or repository may simply be shorter.
        was_out = commit.id[:12] in repo["status"].get("appliedAncestors", []) or any(
            each.revision == commit.id for each in self.history.releases
        )
        return Rollback(left=left) if was_out else None

    async def record(self, execution: Execution, *, since: str | None, wants_tag: bool) -> None:
        commit = execution.plan.repository.tree.snapshot.commit
        if not commit or (
            not execution.has_written
            and self._recorded == (commit.id, self.store.cached)
            and all(self._source(title) for each in self.history.leaving for title in each.changes)
        ):
            return
        self._recorded = None
        # Dated by the start of its writes, since the first of them can cause an entry before the last is done.
        began = timestamp(execution.began)
        origin = self.origin_of(commit, since).making({}, released=began, wants_tag=wants_tag)
        try:
            stored, is_due = await self.store.load()
            # After damage it is not known what was there before, so nothing counts as added.
            stored = stored or History(lacks_fingerprints=is_due)
            fingerprints, desired = await asyncio.to_thread(
                self._next, stored, execution, origin, is_due=is_due
            )
            if desired:
                await self.store.save(desired)
        except ApiError as error:
            self.failure = error
        else:
            self.failure, self._fingerprints, self.logged = None, fingerprints, origin
            self._recorded = commit.id, self.store.cached

    def _next(
        self, stored: History, execution: Execution, origin: Release, *, is_due: bool
    ) -> tuple[dict[str, str], Json | None]:
        known = self._fingerprints if stored.lacks_fingerprints else stored.fingerprints
        left = {title for each in stored.leaving for title in each.changes}
        fingerprints, leaving = self._fingerprints_after(execution, known or {}, left)
        before = stored.model_copy(
            update={"fingerprints": fingerprints if known is None else known, "lacks_fingerprints": False}
        )
        now = self._context.clock.now()
        history = before.after(origin, fingerprints, leaving, timestamp(now), now.timestamp())
        if history is before and not is_due:
            return fingerprints, None
        packed = self.store.packed(history)
        return fingerprints, packed if fits(packed) else self.store.packed(history.trimmed())

    def _source(self, title: str) -> str | None:
        """The file that the object came from, for as long as it is in the cluster, even while being deleted."""
        return source_of(live) if (live := self._live(title)) else None

    def _live(self, title: str) -> Json | None:
        kind, _, key = title.partition(" ")
        cache = self._context.state.caches.get(kind)
        return cache.get(key) if cache else None

    def _fingerprints_after(
        self, execution: Execution, before: dict[str, str], left: set[str]
    ) -> tuple[dict[str, str], set[str]]:
        """What was not applied, or is not gone yet, counts as it was. With the objects that have left git."""
        plan = execution.plan

        def of_applied(identity: Identity) -> tuple[str, str] | None:
            resource = plan.facts.manifests[identity].resource
            key = resource.bundle_key if isinstance(resource, Team) else None
            # A bundle with an input in another repository changes on its own time, and makes no release.
            content = plan.contents.after(key) if key and plan.contents.is_all_in_repo(key) else None
            return None if identity in plan.holds else (" ".join(identity), fingerprint(resource, content))

        found = dict(plan.memo.derive("fingerprints", plan.facts.manifests, of_applied).whole().values())
        for identity in execution.refused:
            found.pop(" ".join(identity), None)
        repository, leaving = plan.repository, set()
        unreadable = {fault.file for fault in repository.unreadable}
        for title in before.keys() - found.keys():
            if tuple(title.split(" ", 1)) in repository.manifests:
                found[title] = before[title]
            elif source := self._source(title):
                found[title] = before[title]
                if title in left or not (source in unreadable or repository.hides(source)):
                    leaving.add(title)
        # One that is back in git while it is being deleted goes all the same, and is then made anew.
        for title in (left | (found.keys() - before.keys())) - leaving:
            if is_terminating(self._live(title) or {"metadata": {}}):
                found.pop(title, None)
        return found, leaving
