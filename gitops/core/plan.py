"""What a change to the config repo will do, worked out by the code that will do it."""

from collections import Counter
from dataclasses import dataclass, field, replace

from gitops.core import deletions
from gitops.core.bundles import Remotes
from gitops.core.codes import Code
from gitops.core.deletions import Identity
from gitops.core.diagnostics import Diagnostic, in_order
from gitops.core.plan_changes import (
    Change,
    access_changes,
    environment_changes,
    object_changes,
    template_changes,
)
from gitops.core.preview import Preview, evaluate, preview
from gitops.core.repo_facts import Present, PresentCloud, RepoFacts, access_of
from gitops.core.repository import Repository
from gitops.model.shared_cloud import SharedCloud
from gitops.model.team import Team

NEW, OLD, FIXED = "new", "old", "fixed"


@dataclass
class Plan:
    base: Preview
    head: Preview
    """The head as it is written."""
    after: Preview
    """The cluster once the head is synced and any held deletion approved. What is blocked is as in the base."""
    deletions: dict[str, bool]
    """Each object that goes, and whether it will be held."""
    environments: list[Change]
    access: list[Change]
    templates: list[Change]
    objects: list[Change]
    diagnostics: list[tuple[str, Diagnostic]]
    notes: list[str] = field(default_factory=list)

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
    def fails(self) -> bool:
        return any(state == NEW and diagnostic.is_error for state, diagnostic in self.diagnostics)


def plan(
    base_repository: Repository, head_repository: Repository, remotes: Remotes, present: Present
) -> Plan:
    """The base is taken to be what the cluster has."""
    base = preview(base_repository, remotes, present)
    settings = (
        head_repository.manifests.keys() & {("PlatformSettings", "default")} or head_repository.unreadable
    )
    present = replace(
        present,
        settings=base.facts.settings if settings else present.settings,
        clouds={
            cloud.name: PresentCloud(cloud, cloud.spec.online, cloud.spec.namespace)
            for cloud, _ in base_repository.of_kind(SharedCloud)
            if cloud.name in base.facts.cloud_statuses
        },
        given=frozenset(ns for each in base.assessments.values() for ns in each.team.spec.namespaces),
        tenants=frozenset(name for name, each in base.assessments.items() if each.team.spec.pipelines),
        tenancies=base.facts.tenancies,
        holders={ns: team for ns, team in base.facts.holders.items() if team in base.assessments},
    )
    access = {name: access_of(each.team) for name, each in base.assessments.items()}
    head = preview(head_repository, remotes, replace(present, access=access), base)

    blocked_teams = (each for name, each in base.assessments.items() if ("Team", name) in head.blocked)
    frozen = {("ComposedBundle", key) for each in blocked_teams if (key := each.team.bundle_key)}
    # What is blocked in the base may be in the cluster from an earlier commit, so its deletion is shown.
    sources = {identity: manifest.origin.file for identity, manifest in base_repository.manifests.items()}
    claims = {team.name: team.spec.namespaces for team, _ in base_repository.of_kind(Team)}
    online = [name for name, each in present.clouds.items() if each.is_online]
    going, doubts = deletions.leaving(head_repository, sources, claims, head.blocked, frozen, online)
    after = _after_sync(base, head, present, set(going), frozen)

    staying = (each for name, each in base.assessments.items() if name in after.assessments)
    occupied = {seat.key for each in staying for seat in each.placement.seats}
    titles = [" ".join(identity) for identity in going]
    held = deletions.held(
        titles,
        len(base.teams),
        occupied,
        teams_stay=bool(base.assessments.keys() & after.assessments.keys()),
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
        _compared(base.diagnostics, in_order([*head.diagnostics, *doubts])),
        _needs_a_cluster(base, head),
    )


def _after_sync(
    base: Preview, head: Preview, present: Present, going: set[Identity], frozen: set[Identity]
) -> Preview:
    kept = {i: m for i, m in base.repository.manifests.items() if i not in base.blocked and i not in going}
    applied = {
        i: m
        for i, m in head.repository.manifests.items()
        if i not in head.blocked and not (i in frozen and i in kept)
    }
    repository = Repository(head.repository.shelf, dict(sorted((kept | applied).items())))
    facts = RepoFacts(repository, present)
    facts.contents = dict(base.facts.contents)
    for key, content in head.facts.contents.items():
        last = facts.contents.get(key)
        if not last or ("ComposedBundle", key) not in frozen:
            facts.contents[key] = last.with_faults(content.faults) if last and content.faults else content
    return evaluate(repository, facts, base)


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
            0, "The base has errors, so the cluster may hold older manifests, or deletions that they put off."
        )
    return notes
