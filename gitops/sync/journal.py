"""Recording releases, in a ConfigMap of the product's namespace."""

import asyncio

from gitops.cluster import stored_content
from gitops.cluster.children import Children
from gitops.cluster.context import Context
from gitops.cluster.derived import Derived
from gitops.features.delivery.releases import History, fingerprint
from gitops.kube.errors import ApiError
from gitops.kube.status import timestamp
from gitops.model import names
from gitops.model.live import source_of
from gitops.model.team import Team
from gitops.objects import Json, is_terminating
from gitops.repo.manifests import Identity
from gitops.sync.execute import Execution


class ReleaseLog:
    def __init__(self, context: Context) -> None:
        self._context, self._cache = context, context.the(Children).caches["ConfigMap"]
        self._stored = Derived(self._cache, lambda config_map: stored_content.unpack(History, config_map))
        self._key = f"{context.state.home}/{names.RELEASES}"
        self._fingerprints: dict[str, str] | None = None
        self._recorded: tuple[str, History | None] | None = None
        self.failure: ApiError | None = None
        """Why the last release is not in the log. The sync goes on all the same."""

    @property
    def history(self) -> History:
        return self._stored.get(self._key) or History()

    async def record(self, execution: Execution, *, since: str | None, wants_tag: bool) -> None:
        commit = execution.plan.repository.tree.snapshot.commit
        if not commit or (
            not execution.has_written and self._recorded == (commit.id, self._stored.get(self._key))
        ):
            return
        stored, now, home = self.history, timestamp(self._context.clock.now()), self._context.state.home

        def next_record() -> tuple[dict[str, str], Json | None]:
            known = self._fingerprints if stored.lacks_fingerprints else stored.fingerprints
            fingerprints = self._fingerprints_after(execution, known or {})
            before = stored.model_copy(update={"fingerprints": fingerprints if known is None else known})
            history = before.after(commit, fingerprints, now, since=since, wants_tag=wants_tag)
            return fingerprints, None if history is before else stored_content.packed(
                home, names.RELEASES, history.trimmed(), {}
            )

        self._recorded, (fingerprints, desired) = None, await asyncio.to_thread(next_record)
        try:
            if desired:
                await self._context.ensure(self._cache, desired, lambda live: True)
        except ApiError as error:
            self.failure = error
        else:
            self.failure, self._fingerprints = None, fingerprints
            self._recorded = commit.id, self._stored.get(self._key)

    def _fingerprints_after(self, execution: Execution, before: dict[str, str]) -> dict[str, str]:
        """What was not applied, or not deleted, counts as it was."""
        plan = execution.plan

        def of_applied(identity: Identity) -> str | None:
            resource = plan.facts.manifests[identity].resource
            key = resource.bundle_key if isinstance(resource, Team) else None
            # A bundle with an input in another repository changes on its own time, and makes no release.
            content = plan.contents.after(key) if key and plan.contents.is_all_in_repo(key) else None
            return None if identity in plan.holds else fingerprint(resource, content)

        applied = plan.memo.derive("fingerprints", plan.facts.manifests, of_applied).whole()
        found = {
            " ".join(identity): each
            for identity, each in applied.items()
            if identity not in execution.refused
        }
        for title in before.keys() - found.keys():
            kind, _, key = title.partition(" ")
            live = plan.present.objects.get(kind, {}).get(key)
            stays = (
                live
                and source_of(live.obj)
                and not is_terminating(live.obj)
                and (kind, key) not in execution.deleted
            )
            if stays or (kind, key) in plan.repository.manifests:
                found[title] = before[title]
        return found
