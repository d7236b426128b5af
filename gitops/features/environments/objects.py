"""What an Environment asks for, and the objects of a namespace that Environments share."""

import json
from collections.abc import Iterator, Mapping

from gitops.features.environments.naming import account_of, expand, label_value, slug
from gitops.features.teams.access import people_of, role_ref
from gitops.model import names
from gitops.model.constraints import DNS_SUBDOMAIN
from gitops.model.environment import Environment
from gitops.model.environment_template import EnvironmentTemplate
from gitops.model.generated import generated, namespace_object
from gitops.model.globs import glob
from gitops.model.namespace_records import Member, NamespaceRecord
from gitops.model.settings import SettingsSpec
from gitops.model.team import Team
from gitops.objects import Json
from gitops.rules.facts import Facts

REGISTRY_TYPE, REGISTRY_KEY = "kubernetes.io/dockerconfigjson", ".dockerconfigjson"


def template_of(environment: Environment, facts: Facts) -> EnvironmentTemplate | None:
    """None if it is missing or invalid. The built-in one, which has no name, never stands in for a lost one."""
    name = environment.spec.template
    if found := facts.environment_template(name):
        return None if found[1] else found[0]
    record = facts.namespace_records.of_member(environment.key)
    member = record.members[environment.key] if record else None
    lost = member and member.running and member.template == name
    return EnvironmentTemplate() if name == names.SINGLETON and not lost else None


def is_for(template: EnvironmentTemplate, team: str) -> bool:
    return any(glob(pattern).matches(team) for pattern in template.spec.teams)


def cluster_role(role: str, settings: SettingsSpec) -> str | None:
    return settings.roles.get(role) or (role if role in settings.roles.values() else None)


def namespace_for(environment: Environment, team: str, template: EnvironmentTemplate, facts: Facts) -> str:
    """It stays in the namespace that it has, whatever has changed since."""
    record = facts.namespace_records.of_member(environment.key)
    return record.namespace if record else slug(expand(template.spec.namespace.name, environment, team))


def joined(
    environment: Environment, team: str, template: EnvironmentTemplate, facts: Facts
) -> NamespaceRecord:
    """The record of its namespace, with the Environment running in it."""

    def filled(text: str) -> str:
        return expand(text, environment, team)

    spec, namespace = template.spec, namespace_for(environment, team, template, facts)
    record = facts.namespace_records.by_namespace.get(namespace) or NamespaceRecord(
        namespace=namespace, team=team
    )
    before, secret = record.members.get(environment.key), filled(spec.registry_access.secret_name)
    registry = spec.registry_access.model_copy(
        update={"secret_name": secret if DNS_SUBDOMAIN.accepts(secret) else slug(secret)}
    )
    member = Member(
        name=environment.spec.display_name or environment.name,
        template=template.name or None,
        role=cluster_role(spec.role, facts.settings) or "",
        on_stop=before.on_stop if before and before.running else spec.on_stop,
        static=environment.spec.static,
        url=environment.spec.url,
        project=environment.spec.project,
        labels={key: label_value(filled(value)) for key, value in spec.namespace.labels.items()},
        annotations={key: filled(value) for key, value in spec.namespace.annotations.items()},
        registry=registry if registry.enabled else None,
        quota=spec.resource_quota.hard if spec.resource_quota else {},
    )
    return record.having(environment.key, member).model_copy(update={"team": team})


def narrowed(record: NamespaceRecord, facts: Facts) -> NamespaceRecord:
    """What a template no longer gives is taken from members that do not follow it: kept ones, and refused ones."""
    for key, member in record.members.items():
        found = facts.environment_template(member.template_name)
        if found and not found[1]:
            template = found[0]
            has_registry = template.spec.registry_access.enabled and is_for(template, record.team)
            role = cluster_role(template.spec.role, facts.settings) if is_for(template, record.team) else None
            update = {"registry": member.registry if has_registry else None, "role": role or member.role}
            record = record.having(key, member.model_copy(update=update))
    return record


def left(record: NamespaceRecord, key: str, *, keep: bool) -> NamespaceRecord:
    """One that keeps the namespace stays in the record, so that no other's stop can take it."""
    return record.having(key, record.members[key].model_copy(update={"running": False}) if keep else None)


def environment_namespace(record: NamespaceRecord) -> Json:
    """Where two members want different values under one key, the older one's stands."""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    for key, member in reversed(record.members.items()):
        source, _, name = key.partition("/")
        about = {
            "environment": key,
            **member.model_dump(include={"name", "url", "project"}, exclude_none=True),
        }
        labels |= member.labels | {f"{names.ENVIRONMENT_PREFIX}{label_value(name)}": source}
        annotations |= member.annotations | {
            f"{names.ENVIRONMENT_PREFIX}{account_of(key)}": json.dumps(about)
        }
    first, *others = [_links(member).items() for member in record.members.values()] or [{}.items()]
    annotations |= {key: value for key, value in first if all((key, value) in other for other in others)}
    namespace = namespace_object(
        record.namespace, labels | _labels(record) | {names.ENVIRONMENT_LABEL: "true"}
    )
    if any(each.labels.get(names.POD_SECURITY_LABEL) == "restricted" for each in record.members.values()):
        namespace["metadata"]["labels"][names.POD_SECURITY_LABEL] = "restricted"
    nonce = {names.NONCE_ANNOTATION: record.nonce} if record.nonce else {}
    namespace["metadata"]["annotations"] = annotations | nonce
    return namespace


def _links(member: Member) -> dict[str, str]:
    project = member.project
    links = {"environment-name": member.name, "environment-url": member.url}
    links |= {"project-name": project.name, "project-url": project.url} if project else {}
    return {f"{names.GROUP}/{key}": value for key, value in links.items() if value}


def _labels(record: NamespaceRecord) -> dict[str, str]:
    return {names.TEAM_LABEL: record.team}


def quota_objects(record: NamespaceRecord) -> list[Json]:
    """Members with different quotas each add theirs, and the tightest holds."""
    return [
        generated(
            "ResourceQuota", account_of(key), record.namespace, _labels(record), spec={"hard": member.quota}
        )
        for key, member in record.members.items()
        if member.quota
    ]


def registry_objects(record: NamespaceRecord, sources: Mapping[str, str]) -> list[Json]:
    """`sources` has the base64 content of each source Secret that exists."""
    copies: dict[str, Json] = {}
    for registry in (member.registry for member in record.members.values()):
        if registry and registry.secret_ref and (content := sources.get(registry.secret_ref.name)):
            body: Json = {"type": REGISTRY_TYPE, "data": {REGISTRY_KEY: content}}
            name = registry.secret_name
            copies.setdefault(name, generated("Secret", name, record.namespace, _labels(record), **body))
    return list(copies.values())


def access_objects(record: NamespaceRecord, team: Team) -> Iterator[Json]:
    namespace, labels, people = record.namespace, _labels(record), people_of(team)
    deployers = [
        {
            "kind": "ServiceAccount",
            "name": names.deploy_account(team.name, each),
            "namespace": team.spec.namespaces[0],
        }
        for each in team.spec.deploying_repositories
    ]
    for key, member in record.members.items():
        name = account_of(key)
        subjects = [{"kind": "ServiceAccount", "name": name, "namespace": namespace}, *people]
        yield generated("ServiceAccount", name, namespace, labels)
        yield generated(
            "RoleBinding",
            name,
            namespace,
            labels,
            roleRef=role_ref("ClusterRole", member.role),
            subjects=subjects,
        )
        # Whatever the role, those who can start it can get the account's token.
        rule = {
            "apiGroups": [""],
            "resources": ["serviceaccounts/token"],
            "resourceNames": [name],
            "verbs": ["create"],
        }
        yield generated("Role", token := f"{name}.token", namespace, labels, rules=[rule])
        yield generated(
            "RoleBinding",
            token,
            namespace,
            labels,
            roleRef=role_ref("Role", token),
            subjects=[*people, *deployers],
        )
