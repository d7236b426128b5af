"""The Environments of a repo, offline: which namespaces they get."""

from collections.abc import Iterator
from dataclasses import replace

from gitops.features.environments import objects as environments
from gitops.features.environments.objects import joined, left, narrowed, template_of
from gitops.features.environments.rules import team_has_room
from gitops.model.diagnostics import Diagnostic
from gitops.model.environment import STARTED, Environment
from gitops.model.namespace_records import Tenancies
from gitops.objects import Json
from gitops.repo.repository import Repository
from gitops.sync.facts import RepoFacts


def start_environments(repository: Repository, facts: RepoFacts, before: Tenancies) -> list[Diagnostic]:
    """Fills `facts.tenancies` as the reconciler would, and returns why any is refused."""
    tenancies = facts.tenancies = Tenancies(before.by_namespace.values())
    declared = {each.key: (each, manifest) for each, manifest in repository.of_kind(Environment)}
    for record in before.by_namespace.values():
        for key, member in record.members.items():
            environment = declared[key][0] if key in declared else None
            if not environment or environment.spec.state != STARTED:
                now = member.model_copy(update={"static": environment.spec.static}) if environment else member
                record = left(record, key, keep=now.keeps or not now.running)
        tenancies.put(record)
        if not record.members:
            tenancies.drop(record.namespace)
    found = []
    for environment, manifest in declared.values():
        faults = facts.faults(manifest) or list(map(manifest.locate, team_has_room(environment, facts)))
        team, template = facts.holder(environment.metadata.namespace), template_of(environment, facts)
        found += [replace(fault, team=team) for fault in faults]
        if not faults and team and facts.team(team) and template and environment.spec.state == STARTED:
            tenancies.put(joined(environment, team, template, facts))
    for record in list(tenancies.by_namespace.values()):
        tenancies.put(narrowed(record, facts))
    return found


def environment_objects(team: str, facts: RepoFacts) -> Iterator[Json]:
    """All but the registry's Secret, which only a cluster has."""
    for record in facts.tenancies.of_team(team):
        yield environments.environment_namespace(record)
        yield from environments.quota_objects(record)
        yield from environments.access_objects(record, found) if (found := facts.team(team)) else ()
