"""Both stages back to back, offline: what a repo would make of an empty cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from gitops.batches import batch
from gitops.bundles.compose import Remotes
from gitops.bundles.content import Content
from gitops.bundles.pod_templates import Tenant, lift
from gitops.cluster.snapshot import ClusterSnapshot
from gitops.features.bundles.rules import bundle_is_in_a_teams_namespace
from gitops.features.policies.marks import marked
from gitops.features.policies.selection import team_rules
from gitops.features.teams.assessment import Assessment, assess, judge_ahead
from gitops.features.teams.objects import render_team, size_faults
from gitops.features.teams.placement import place
from gitops.model import names
from gitops.model.cell import Cell
from gitops.model.cell_index import Cells
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.diagnostics import Diagnostic, in_order
from gitops.model.environment import Environment
from gitops.model.seats import DRAINING
from gitops.model.team import Team
from gitops.objects import Json, title_of
from gitops.repo.manifests import Identity, Manifest
from gitops.repo.memo import Memo
from gitops.repo.repository import Repository
from gitops.rules import validation
from gitops.rules.kinds import definition
from gitops.sync.cloud_preview import cloud_objects, offer_clouds
from gitops.sync.environment_preview import environment_objects, start_environments
from gitops.sync.facts import RepoFacts
from gitops.sync.intent import Intent, intent_of


@dataclass
class Preview:
    repository: Repository
    facts: RepoFacts
    teams: list[str]
    """Every Team of the repo, blocked or not."""
    blocked: set[tuple[str, str]] = field(default_factory=set)
    assessments: dict[str, Assessment] = field(default_factory=dict)
    cloud_objects: list[Json] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    before: "Preview | None" = None
    too_large: dict[str, list[Diagnostic]] = field(default_factory=dict)
    """By Team, why its Jenkins file cannot be stored."""
    untouched: set[str] = field(default_factory=set)
    """Teams whose objects are made from the same inputs as in `before`, and so need not be compared."""

    @cached_property
    def team_objects(self) -> dict[str, list[Json]]:
        return {name: self.objects_of(name) for name in self.assessments}

    @cached_property
    def cell_objects(self) -> list[Json]:
        """All that is no Team's."""
        own = (
            obj
            for manifest in self.repository.manifests.values()
            if manifest.identity not in self.blocked
            for obj in definition(manifest.kind).objects(manifest.resource, self.facts)
        )
        return [*own, *self.cloud_objects]

    def objects_of(self, team: str) -> list[Json]:
        rendering = render_team(assessment := self.assessments[team], self.facts)
        earlier = (
            self.before.team_objects.get(team, [])
            if (rendering.problems or rendering.disputed) and self.before
            else []
        )
        kept = [
            obj
            for obj in earlier
            if title_of(obj) in rendering.disputed or (rendering.problems and obj["kind"] == "ConfigMap")
        ]
        rules, level = team_rules(assessment.team, self.facts), assessment.guardrails.pod_security
        return [
            marked(obj, rules, level) if obj["kind"] == "Namespace" else obj
            for obj in (*rendering.objects, *kept, *environment_objects(team, self.facts))
        ]

    @property
    def objects(self) -> list[Json]:
        return [obj for objects in self.team_objects.values() for obj in objects] + self.cell_objects


def preview(repository: Repository, remotes: Remotes, present: ClusterSnapshot) -> Preview:
    return preview_of(intent_of(repository, present, remotes, Memo()), None)


def preview_of(intent: Intent, before: Preview | None) -> Preview:
    """The repo as it is written. `before` says where the tenants are, and what their bundles last were."""
    intent.facts.contents = dict(sorted(intent.contents.resolved.whole().items()))
    return evaluate(intent.repository, intent.facts, intent.holds.blocked.whole(), before)


def evaluate(
    repository: Repository,
    facts: RepoFacts,
    blocked: Mapping[Identity, list[Diagnostic]],
    before: Preview | None,
) -> Preview:
    """The reconcilers' half, once the facts have every bundle's content."""
    result = Preview(repository, facts, list(repository.keys_of(Team)), set(blocked), before=before)
    facts.cells = Cells(
        cell for cell, manifest in repository.of_kind(Cell) if manifest.identity not in blocked
    )
    fleet = facts.content(names.fleet_bundle(facts.home)) or Content()
    found = [*repository.unreadable, *repository.warnings, *fleet.faults, *fleet.findings]
    valid: list[tuple[Team, Manifest]] = []
    for manifest in repository.manifests.values():
        resource, faults = manifest.resource, blocked.get(manifest.identity)
        if faults:
            # The faults of these two come later, under the name of their Team.
            found += [] if isinstance(resource, ComposedBundle | Environment) else faults
            continue
        found += map(manifest.locate, validation.cautions(resource, facts))
        if isinstance(resource, Team):
            valid.append((resource, manifest))
        elif isinstance(resource, ComposedBundle):
            found += map(manifest.locate, bundle_is_in_a_teams_namespace(resource, facts.listed))

    found += offer_clouds(repository, facts)
    result.cloud_objects, left_out = cloud_objects(repository, facts)
    found += left_out
    for team, _ in valid:
        if earlier := before and before.assessments.get(team.name):
            facts.seat(team.name, earlier.placement.seats, earlier.bundle)
    # Everyone is seated before anyone is assessed, since a label collides only with a neighbour's.
    for team, _ in valid:
        seats = [seat for seat in place(team, facts).seats if seat.role != DRAINING]
        facts.seat(team.name, seats, facts.status(team.name).bundle)
    judge_ahead((team for team, _ in valid), facts)
    for team, _ in valid:
        assessment = result.assessments[team.name] = assess(team, facts)
        if before and _has_same_inputs(assessment, facts, before):
            result.untouched.add(team.name)
            result.too_large[team.name] = before.too_large[team.name]
    unmeasured = [name for name in result.assessments if name not in result.untouched]
    measured = batch(lambda name: size_faults(result.assessments[name], facts), unmeasured)
    result.too_large.update(zip(unmeasured, measured, strict=True))
    for team, manifest in valid:
        assessment, too_large = result.assessments[team.name], result.too_large[team.name]
        found += map(manifest.locate, [*assessment.problems, *too_large, *assessment.warnings])

    found += start_environments(
        repository, facts, before.facts.namespace_records if before else facts.namespace_records
    )
    # The objects of Environments have further inputs.
    for world in (result, before) if before else ():
        result.untouched -= {record.team for record in world.facts.namespace_records.by_namespace.values()}
    result.diagnostics = in_order([*found, *_of_unused_bundles(repository, facts, valid)])
    return result


def _has_same_inputs(now: Assessment, facts: RepoFacts, before: Preview) -> bool:
    """Whether `render_team` and the marks of the Team's namespaces would read the same as in `before`."""
    was, earlier = before.assessments.get(now.team.name), before.facts
    return (
        was is not None
        # Python finds 1 and true equal, and YAML does not.
        and (was.content is now.content or was.content.digest == now.content.digest)
        and was == now
        and (earlier.home, earlier.today, earlier.settings) == (facts.home, facts.today, facts.settings)
        and all(earlier.cells.by_key.get(s.key) == facts.cells.by_key.get(s.key) for s in now.placement.seats)
    )


def _of_unused_bundles(
    repository: Repository, facts: RepoFacts, valid: list[tuple[Team, Manifest]]
) -> list[Diagnostic]:
    """A bundle is checked even when its Team is blocked or is yet to be written."""
    used = {team.bundle_key for team, _ in valid}
    owners = {team.bundle_key: team.name for team, _ in repository.of_kind(Team)}
    found = []
    for key, content in facts.contents.items():
        if key not in used and facts.has_bundle(key):
            tenant = Tenant(owners.get(key, "<team>"), key.partition("/")[0])
            lifted = lift(content.entries, tenant, skip_invalid=facts.settings.invalid_templates == "skip")
            found += [
                replace(d, team=owners.get(key))
                for d in (*content.faults, *content.findings, *lifted.diagnostics)
            ]
    return found
