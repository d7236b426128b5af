"""What a change to the config repo will do, worked out by the code that will do it."""

from collections import Counter
from dataclasses import dataclass

from gitops.bundles.compose import Remotes
from gitops.cluster.snapshot import ClusterSnapshot, Live, Stored
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, in_order
from gitops.model.held import team_held_by
from gitops.model.live import approval_of
from gitops.model.settings import PlatformSettings
from gitops.model.team import TeamStatus
from gitops.objects import Json
from gitops.repo.manifests import Manifest
from gitops.repo.memo import Memo
from gitops.repo.repository import Repository
from gitops.rules.kinds import KINDS
from gitops.sync.decide import SyncPlan, decide, desired_object
from gitops.sync.facts import RepoFacts
from gitops.sync.intent import intent_of
from gitops.sync.plan_changes import (
    Change,
    access_changes,
    environment_changes,
    object_changes,
    template_changes,
)
from gitops.sync.plan_departures import left_behind, renames
from gitops.sync.plan_guardrails import Loss, PolicyChange, losses, policy_changes
from gitops.sync.preview import Preview, evaluate, preview_of

NEW, OLD, FIXED = "new", "old", "fixed"


@dataclass
class Plan:
    base: Preview
    head: Preview
    """The head as it is written."""
    after: Preview
    """The cluster once the head is synced and all that is held approved. What is blocked is as in the base."""
    deletions: dict[str, bool]
    """Each object that goes, and whether it will be held."""
    environments: list[Change]
    access: list[Change]
    templates: list[Change]
    objects: list[Change]
    diagnostics: list[tuple[str, Diagnostic]]
    notes: list[str]
    losses: list[Loss]
    held_losses: list[str]
    """The entries that the ConfigRepo's `heldDeletions` will have for those."""
    policies: list[PolicyChange]
    left_behind: list[Change]
    """What stays of each Team that goes."""
    fail_on: frozenset[Code] = frozenset()
    """The codes that fail it even as warnings."""

    @property
    def teams(self) -> dict[str, list[str]]:
        before, after = self.base.assessments.keys(), self.after.assessments.keys()
        touched = {change.team for change in (*self.access, *self.templates, *self.objects)}
        return {
            "added": sorted(after - before),
            "changed": sorted(before & after & touched),
            "removed": sorted(
                title.removeprefix("Team ") for title in self.deletions if title.startswith("Team ")
            ),
        }

    @property
    def has_changes(self) -> bool:
        return bool(self.deletions or self.objects or self.templates)

    @property
    def is_reached(self) -> bool:
        """Whether the change does anything to a cluster, if only to keep it from taking the commit whole."""
        return self.has_changes or any(
            state != OLD and (each.is_error or each.code is Code.OVERLAY_REMOVED)
            for state, each in self.diagnostics
        )

    @property
    def forbidden(self) -> list[Code]:
        """Those of `fail_on` that the change brings, and that would not fail it anyway."""
        found = {each.code for state, each in self.diagnostics if state == NEW and not each.is_error}
        if self.held_losses or any(self.deletions.values()):
            found.add(Code.DELETION_HELD)
        return sorted(found & self.fail_on)

    @property
    def fails(self) -> bool:
        return bool(self.forbidden) or any(state == NEW and each.is_error for state, each in self.diagnostics)


def plan(
    base_repository: Repository, head_repository: Repository, remotes: Remotes, present: ClusterSnapshot
) -> Plan:
    """The base is taken to be what the cluster has."""
    # With one memo, the head composes only the bundles that it changes.
    memo = Memo()
    base = preview_of(intent_of(base_repository, present, remotes, memo), None)
    cluster = _as_cluster(base, head_repository, present)
    decided = decide(head_repository, cluster, remotes, memo)
    titles, held = (
        [" ".join(identity) for identity in sorted(decided.deletions.leaving)],
        set(decided.deletions.held),
    )
    doubts = [each for each in decided.deletions.problems if each.code is not Code.DELETION_HELD]
    if held_losses := sorted(filter(team_held_by, held)):
        shown = [*titles, *held_losses]
        approved = cluster._replace(held_deletions=shown, approval=approval_of(shown))
        decided = decide(head_repository, approved, remotes, memo)
    head, after = preview_of(decided.intent, base), _after_sync(base, decided)
    removed = sorted(key for kind, key in decided.deletions.leaving if kind == "Team")
    compared = _compared(
        base.diagnostics, in_order([*head.diagnostics, *doubts, *renames(base, after, removed)])
    )
    return Plan(
        base,
        head,
        after,
        {title: title in held for title in sorted(titles, key=lambda title: not title.startswith("Team "))},
        environment_changes(base, after),
        access_changes(base, after),
        template_changes(base, after),
        object_changes(base, after),
        # Of a head that cannot be read, it is not known that anything is fixed.
        [each for each in compared if head_repository.is_known or each[0] != FIXED],
        _needs_a_cluster(base, head),
        losses(base, after),
        held_losses,
        policy_changes(base, after),
        left_behind(base, after, removed),
    )


def _as_cluster(base: Preview, head: Repository, present: ClusterSnapshot) -> ClusterSnapshot:
    objects: dict[str, dict[str, Live]] = {kind: {} for kind in KINDS}
    for (kind, key), manifest in base.repository.manifests.items():
        # What is blocked in the base may be in the cluster from an earlier commit, so its deletion is shown.
        if (kind, key) not in base.blocked or (kind, key) not in head.manifests:
            objects[kind][key] = Live(_as_stored(manifest, base), manifest.resource, manifest.faults)
    # The head is shown as it is once any held deletion has been approved, that of the settings too.
    keeps_settings = head.keys_of(PlatformSettings) or head.unreadable
    return present._replace(
        settings=base.facts.settings if keeps_settings else present.settings,
        objects=objects,
        holders={ns: name for name, each in base.assessments.items() for ns in each.team.spec.namespaces},
        stored={
            f"{present.home}/{names.bundle_config(key)}": Stored(key, content, None)
            for key, content in base.facts.contents.items()
        },
        namespace_records=base.facts.namespace_records,
    )


def _as_stored(manifest: Manifest, base: Preview) -> Json:
    """With as much of its status as a decision reads."""
    obj, name = desired_object(manifest, None, None, ""), manifest.resource.name
    obj["metadata"]["managedFields"] = [{"manager": names.FIELD_MANAGER, "operation": "Apply"}]
    obj["spec"] = manifest.resource.spec.to_json()
    if manifest.kind == "Team" and (assessment := base.assessments.get(name)):
        spec = assessment.team.spec
        obj["status"] = TeamStatus(
            namespaces=spec.namespaces,
            placement=assessment.placement.seats,
            agent_namespace=spec.pipelines.agent_namespace if spec.pipelines else None,
            bundle=assessment.bundle,
        ).to_json()
    elif manifest.kind == "SharedCloud" and name in base.facts.cloud_statuses:
        obj["status"] = base.facts.cloud_statuses[name].to_json()
    return obj


def _after_sync(base: Preview, decided: SyncPlan) -> Preview:
    gone = {*base.blocked, *decided.deletions.leaving}
    manifests = {
        identity: each for identity, each in base.repository.manifests.items() if identity not in gone
    }
    manifests |= {manifest.identity: manifest for manifest in decided.writes}
    repository = Repository(decided.repository.tree, dict(sorted(manifests.items())))
    facts = RepoFacts(repository, decided.present)
    stored = {*base.facts.contents, *decided.contents.writes} - {
        decided.present.stored[key].key for key in decided.contents.unused
    }
    facts.contents = {key: content for key in sorted(stored) if (content := decided.contents.after(key))}
    blocked = {identity: faults for identity, each in manifests.items() if (faults := facts.faults(each))}
    return evaluate(repository, facts, blocked, base)


def _compared(before: list[Diagnostic], after: list[Diagnostic]) -> list[tuple[str, Diagnostic]]:
    unmatched = Counter(diagnostic.gist for diagnostic in before)
    marked = []
    for diagnostic in after:
        unmatched[diagnostic.gist] -= 1
        marked.append((OLD if unmatched[diagnostic.gist] >= 0 else NEW, diagnostic))
    for diagnostic in reversed(before):
        if unmatched[diagnostic.gist] > 0:
            unmatched[diagnostic.gist] -= 1
            marked.append((FIXED, diagnostic))
    return sorted(marked, key=lambda pair: ((NEW, FIXED, OLD).index(pair[0]), not pair[1].is_error))


def _needs_a_cluster(base: Preview, head: Preview) -> list[str]:
    notes = [
        "The choice of cell is an estimate: it depends on where tenants are now.",
        "Only a cluster can tell whether a Team made with kubectl holds a namespace, whether a namespace or "
        "somebody else's object already exists, whether a custom role may be bound, and what is paused.",
    ]
    if any(diagnostic.code is Code.BUNDLE_NOT_CHECKED for diagnostic in head.diagnostics):
        notes.append("Bundles in other repositories were not read. Pass --fetch to include them.")
    if any(diagnostic.code is Code.CLOUD_ONLINE for diagnostic in head.diagnostics):
        notes.append(
            "A cloud that is online in git may have been taken offline with varroa-gitops cloud offline."
        )
    if base.blocked or base.repository.unreadable:
        notes.insert(
            0,
            "The base has errors, so the cluster may hold older manifests, or objects not yet deleted.",
        )
    return notes
