"""The Environments of a repo, offline: which namespaces they get."""

from collections.abc import Iterator
from dataclasses import replace

from gitops.features.environments import objects as environments
from gitops.features.environments.objects import joined, left, narrowed, template_of
from gitops.features.environments.rules import team_has_room
from gitops.model.diagnostics import Diagnostic
from gitops.model.environment import STARTED, Environment
from gitops.model.namespace_records import NamespaceRecords
from gitops.objects import Json
from gitops.repo.repository import Repository
from gitops.sync.facts import RepoFacts


def start_environments(
    repository: Repository, facts: RepoFacts, before: NamespaceRecords
) -> list[Diagnostic]:
    """Fills `facts.namespace_records` as the reconciler would, and returns why any is refused."""
    namespace_records = facts.namespace_records = NamespaceRecords(before.by_namespace.values())
    declared = {each.key: (each, manifest) for each, manifest in repository.of_kind(Environment)}
    for record in before.by_namespace.values():
        for key, member in record.members.items():
            environment = declared[key][0] if key in declared else None
            if not environment or environment.spec.state != STARTED:
                now = member.model_copy(update={"static": environment.spec.static}) if environment else member
                record = left(record, key, keep=now.keeps or not now.running)
        namespace_records.put(record)
        if not record.members:
            namespace_records.drop(record.namespace)
    found = []
    for environment, manifest in declared.values():
        faults = facts.faults(manifest) or list(map(manifest.locate, team_has_room(environment, facts)))
        team, template = facts.holder(environment.metadata.namespace), template_of(environment, facts)
        found += [replace(fault, team=team) for fault in faults]
        if not faults and team and facts.team(team) and template and environment.spec.state == STARTED:
            namespace_records.put(joined(environment, team, template, facts))
    for record in list(namespace_records.by_namespace.values()):
        namespace_records.put(narrowed(record, facts))
    return found


def environment_objects(team: str, facts: RepoFacts) -> Iterator[Json]:
    """All but the registry's Secret, which only a cluster has."""
    for record in facts.namespace_records.of_team(team):
        yield environments.environment_namespace(record)
        yield from environments.quota_objects(record)
        yield from environments.access_objects(record, found) if (found := facts.team(team)) else ()
