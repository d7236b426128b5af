"""The one decision: what a commit does to a cluster. `plan` prints it, and the sync carries it out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gitops.bundles.compose import Remotes
from gitops.bundles.content import Content
from gitops.cluster.snapshot import ClusterSnapshot
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, in_order, quote
from gitops.model.environment import Environment
from gitops.model.live import DIGESTS, bundles_of, source_of
from gitops.model.team import Team
from gitops.objects import Json, is_terminating
from gitops.repo.manifests import Identity, Manifest
from gitops.repo.memo import Memo
from gitops.repo.repository import Repository
from gitops.sync.contents import Composed, Contents
from gitops.sync.deletions import Deletions, decide_deletions
from gitops.sync.facts import RepoFacts
from gitops.sync.holds import Holds
from gitops.sync.intent import Intent, intent_of
from gitops.sync.losses import Losses, decide_losses

_NOT_COPIED = (f"{names.GROUP}/", "kubectl.kubernetes.io/last-applied-configuration")
_WRITE, _WAIT, _POSTPONE = "write", "wait", "postpone"


@dataclass(frozen=True)
class SyncPlan:
    repository: Repository
    present: ClusterSnapshot
    memo: Memo
    facts: RepoFacts
    holds: Holds
    contents: Contents
    deletions: Deletions
    writes: list[Manifest]
    """Those that the cluster lacks, or has otherwise."""
    waiting: list[Manifest]
    """Those that cannot be written until their namespace exists."""
    postponed: list[Manifest]
    """Those of a Team's that wait for a deletion, or for the Team's namespace. They hold up no commit."""

    @property
    def intent(self) -> Intent:
        return Intent(self.repository, self.facts, self.holds, self.contents)

    @property
    def problems(self) -> list[Diagnostic]:
        """What keeps the commit from being applied whole."""
        blocked = in_order([fault for faults in self.holds.blocked.values() for fault in faults])
        others = [
            *self.contents.faults,
            *self.deletions.problems,
            *map(_waits, self.waiting),
            *self._withheld(),
        ]
        return [*self.repository.unreadable, *blocked, *dict.fromkeys(others)]

    def _withheld(self) -> Iterator[Diagnostic]:
        """The paused Teams that are not as git has them."""
        live = self.facts.live
        for name, namespaces in sorted(self.holds.paused.items()):
            from_git = (key for key, each in live["Environment"].items() if source_of(each.obj))
            environments = {*self.repository.keys_of(Environment), *from_git}
            own = [
                ("Team", name),
                *(("Environment", key) for key in environments if key.partition("/")[0] in namespaces),
            ]
            differs = any(map(self._differs, own)) or any(
                map(self._content_differs, bundles_of(live["Team"][name].obj))
            )
            if differs and (source := source_of(live["Team"][name].obj)):
                message, hint = (
                    f"Team {quote(name)} is paused, and differs from git",
                    f"run varroa-gitops resume {name}",
                )
                yield Diagnostic(Code.TEAM_PAUSED, message, hint=hint, file=source, team=name)

    def _differs(self, identity: Identity) -> bool:
        manifest, live = self.facts.manifests.get(identity), self.facts.live[identity[0]].get(identity[1])
        return not (manifest and live and live.resource.spec == manifest.resource.spec)

    def _content_differs(self, key: str) -> bool:
        wanted, kept = self.contents.resolved.get(key), self.contents.after(key)
        return bool(wanted and kept and wanted.meaning != kept.meaning)


def decide(
    repository: Repository,
    present: ClusterSnapshot,
    remotes: Remotes,
    memo: Memo | None = None,
    composed: Mapping[str, Composed] | None = None,
) -> SyncPlan:
    """With the memo of an earlier decision, only what has changed since is looked at. The result is the same."""
    memo = memo or Memo()
    repository, facts, holds, contents = intent_of(repository, present, remotes, memo, composed)
    losses, deletions = Losses(), Deletions()
    if repository.is_known:
        losses = decide_losses(present, facts, holds, contents, memo)
        deletions = decide_deletions(repository, present, facts, holds, losses, memo)
    is_released = deletions.is_approved and losses.titles
    holds.withheld = memo.given("withheld", dict.fromkeys(() if is_released else losses.withheld, True))
    namespaces = memo.given("namespaces", present.namespaces or {})

    def step(identity: Identity) -> str | None:
        manifest, live = facts.manifests[identity], facts.live[identity[0]].get(identity[1])
        if identity in holds:
            return None
        resource, is_going = manifest.resource, live is not None and is_terminating(live.obj)
        # The server fills in defaults, so the two specs are compared as models.
        if live and not is_going and live.resource.spec == resource.spec:
            content = contents.after(resource.bundle_key or "") if isinstance(resource, Team) else None
            if DIGESTS.has_metadata(live.obj, desired_object(manifest, live.obj, content, "")):
                return None
        if not resource.namespaced:
            return _WRITE
        name, namespace = resource.metadata.namespace, namespaces.get(resource.metadata.namespace)
        if namespace and (is_going or is_terminating(namespace)) and facts.holder(name):
            return _POSTPONE
        if (
            not namespace
            and (team := facts.team(facts.incumbent(name) or ""))
            and not team.spec.provision_namespaces
        ):
            return _POSTPONE
        has_place = not is_terminating(namespace) if namespace else makes_its_namespace(manifest, facts)
        return _WRITE if has_place else _WAIT

    if present.namespaces is None:
        steps = {identity: _WRITE for identity in repository.manifests if identity not in holds}
    else:
        steps = dict(sorted(memo.derive("steps", facts.manifests, step).whole().items()))
    writes, waiting, postponed = (
        [repository.manifests[identity] for identity, its in steps.items() if its == each]
        for each in (_WRITE, _WAIT, _POSTPONE)
    )
    return SyncPlan(repository, present, memo, facts, holds, contents, deletions, writes, waiting, postponed)


def makes_its_namespace(manifest: Manifest, facts: RepoFacts) -> bool:
    """Jenkins needs its base file when it first starts, so a shared cell's namespace may have to come first."""
    return (
        manifest.kind == "Cell"
        and manifest.resource.metadata.namespace in facts.settings.deployable_namespaces
    )


def desired_object(manifest: Manifest, live: Json | None, content: Content | None, revision: str) -> Json:
    """`content` is that of a Team's bundle."""
    resource = manifest.resource
    annotations = {
        key: value for key, value in resource.metadata.annotations.items() if not key.startswith(_NOT_COPIED)
    }
    annotations |= {names.SOURCE_ANNOTATION: manifest.origin.file, names.REVISION_ANNOTATION: revision}
    annotations |= {names.PATCH_ANNOTATION: manifest.patch_file} if manifest.patch_file else {}
    # With this, a change to the bundle moves the Team's revision too.
    annotations |= {names.BUNDLE_DIGEST_ANNOTATION: content.digest} if content else {}
    metadata: Json = {"name": resource.name, "annotations": annotations}
    metadata["labels"] = resource.metadata.labels | {names.MANAGED_BY_LABEL: names.PRODUCT}
    if resource.namespaced:
        metadata["namespace"] = resource.metadata.namespace
    # Written with a new tenant, it saves the reconciler a write. Only the reconciler takes it off.
    if isinstance(resource, Team) and (
        names.TEARDOWN_FINALIZER in live["metadata"].get("finalizers", [])
        if live
        else resource.spec.pipelines
    ):
        metadata["finalizers"] = [names.TEARDOWN_FINALIZER]
    spec = manifest.body.get("spec", {})
    return {"apiVersion": names.API_VERSION, "kind": manifest.kind, "metadata": metadata, "spec": spec}


def _waits(manifest: Manifest) -> Diagnostic:
    resource = manifest.resource
    message = (
        f"{manifest.kind} {quote(resource.name)} waits for its namespace {quote(resource.metadata.namespace)}"
    )
    hint = "create it, or list it in a Team that has provisionNamespaces: true"
    return manifest.locate(Diagnostic(Code.NAMESPACE_MISSING, message, "metadata.namespace", hint))
