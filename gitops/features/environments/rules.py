"""Rules of Environments and their templates. A developer reads these messages, so none names another Team."""

import re
from collections.abc import Iterator

from gitops.features.environments.naming import VARIABLES, references, values_of
from gitops.features.environments.objects import cluster_role, is_for, namespace_for, template_of
from gitops.features.teams.access_rules import protection
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.constraints import LABEL_KEY
from gitops.model.diagnostics import Diagnostic, child, count, did_you_mean, quote, some
from gitops.model.environment import STARTED, Environment
from gitops.model.environment_template import EnvironmentTemplate
from gitops.rules.facts import Facts
from gitops.rules.fields import check_value
from gitops.rules.kind import Kind

_OUR_KEY = rf"(?:.*\.)?{re.escape(names.GROUP)}/.*|{names.MANAGED_BY_LABEL}|kubernetes\.io/metadata\.name"
# A name with no domain has to be one of Kubernetes's own.
_QUOTA_KEY = re.compile(
    r".+/.+|(?:requests\.|limits\.)?(?:cpu|memory|ephemeral-storage)|(?:requests\.)?hugepages-.+|requests\.storage"
    r"|pods|services(?:\.nodeports|\.loadbalancers)?|configmaps|secrets|persistentvolumeclaims"
    r"|replicationcontrollers|resourcequotas"
)


def variables_are_known(template: EnvironmentTemplate) -> Iterator[Diagnostic]:
    spec = template.spec
    texts = {"spec.namespace.name": spec.namespace.name}
    texts["spec.registryAccess.secretName"] = spec.registry_access.secret_name
    for part, values in (("labels", spec.namespace.labels), ("annotations", spec.namespace.annotations)):
        texts |= {child(f"spec.namespace.{part}", key): value for key, value in values.items()}
    for field, text in texts.items():
        for name in dict.fromkeys(references(text)):
            if name not in VARIABLES:
                hint = (
                    did_you_mean(name, VARIABLES)
                    or f"use {', '.join(VARIABLES)}, or random(n) with n up to 32"
                )
                yield Diagnostic(Code.UNKNOWN_VARIABLE, f"there is no variable {quote(name)}", field, hint)


def keys_are_usable(template: EnvironmentTemplate) -> Iterator[Diagnostic]:
    spec = template.spec
    for part, values in (("labels", spec.namespace.labels), ("annotations", spec.namespace.annotations)):
        for key, value in values.items():
            field = child(f"spec.namespace.{part}", key)
            yield from check_value(key, field, LABEL_KEY)
            if re.fullmatch(_OUR_KEY, key):
                yield Diagnostic(
                    Code.NAME_RESERVED, f"{quote(key)} is set by varroa-gitops or by Kubernetes", field
                )
            elif key == names.POD_SECURITY_LABEL and value not in ("baseline", "restricted"):
                yield Diagnostic(Code.INVALID_VALUE, f"{quote(value)} must be baseline or restricted", field)
    for key in spec.resource_quota.hard if spec.resource_quota else ():
        if not (LABEL_KEY.accepts(key) and _QUOTA_KEY.fullmatch(key)):
            message, hint = f"a quota cannot limit {quote(key)}", "use names such as pods or requests.cpu"
            yield Diagnostic(Code.INVALID_VALUE, message, child("spec.resourceQuota.hard", key), hint)
    if spec.registry_access.enabled and not spec.registry_access.secret_ref:
        yield Diagnostic(
            Code.FIELD_REQUIRED, "is required when it is enabled", "spec.registryAccess.secretRef"
        )


def template_role_is_known(template: EnvironmentTemplate, facts: Facts) -> Iterator[Diagnostic]:
    if not cluster_role(role := template.spec.role, facts.settings):
        roles = sorted(facts.settings.roles)
        hint = did_you_mean(role, roles) or "use one of those, or add it to the PlatformSettings' roles"
        yield Diagnostic(
            Code.UNKNOWN_ROLE, f"{quote(role)} is not a known role ({some(roles)})", "spec.role", hint
        )


def environment_may_start(environment: Environment, facts: Facts) -> Iterator[Diagnostic]:
    source, spec = environment.metadata.namespace, environment.spec
    record, team = facts.namespace_records.of_member(environment.key), facts.holder(source)
    hint = "an Environment lives in one of the namespaces that its Team lists"
    if not team or (spec.team not in (None, team) and spec.state == STARTED):
        whose = f"Team {quote(spec.team)}'s" if spec.team else "a Team's"
        yield Diagnostic(
            Code.NAMESPACE_NOT_LISTED, f"{quote(source)} is not {whose}", "metadata.namespace", hint
        )
    elif record and record.team != team and facts.has_team(record.team):
        message = (
            f"another Team had an Environment of this name, and kept its namespace {quote(record.namespace)}"
        )
        yield Diagnostic(Code.NAMESPACE_CLAIMED, message, "metadata.name", "choose another name")
    elif spec.state == STARTED:
        if not (template := template_of(environment, facts)):
            state = "invalid" if facts.environment_template(spec.template) else "missing"
            message = f"the EnvironmentTemplate {quote(spec.template)} is {state}"
            yield Diagnostic(Code.TEMPLATE_UNUSABLE, message, "spec.template")
        elif faults := list(_template_faults(environment, team, template, facts)):
            yield from faults
        else:
            namespace = namespace_for(environment, team, template, facts)
            refusals = [] if record else list(_namespace_is_free(namespace, team, facts))
            yield from refusals or _template_is_the_namespaces(spec.template, namespace, facts)


def _template_faults(
    environment: Environment, team: str, template: EnvironmentTemplate, facts: Facts
) -> Iterator[Diagnostic]:
    title = f"the EnvironmentTemplate {quote(environment.spec.template)}"
    if not is_for(template, team):
        yield Diagnostic(Code.TEMPLATE_UNUSABLE, f"{title} is not for Team {quote(team)}", "spec.template")
    if not cluster_role(template.spec.role, facts.settings):
        message = (
            f"{title} gives the role {quote(template.spec.role)}, which the PlatformSettings do not list"
        )
        yield Diagnostic(Code.TEMPLATE_UNUSABLE, message, "spec.template")
    values = values_of(environment, team)
    for name in dict.fromkeys(references(template.spec.namespace.name)):
        if not values.get(name):
            field = f"spec.{name.removeprefix('environment.')}"
            yield Diagnostic(
                Code.FIELD_REQUIRED, f"is required, since {title} names the namespace by it", field
            )


def _namespace_is_free(namespace: str, team: str, facts: Facts) -> Iterator[Diagnostic]:
    record, title = (
        facts.namespace_records.by_namespace.get(namespace),
        f"its namespace would be {quote(namespace)}",
    )
    hint = "give the Environment another name or project, or put ${random(5)} in the template's name"
    if reason := protection(namespace, facts):
        yield Diagnostic(
            Code.NAMESPACE_PROTECTED, f"{title}, which is protected: {reason}", "spec.template", hint
        )
    elif facts.is_listed(namespace) or (record and record.team != team):
        whose = "another Team's" if record or facts.holder(namespace) != team else "one that the Team lists"
        yield Diagnostic(Code.NAMESPACE_CLAIMED, f"{title}, which is {whose}", "spec.template", hint)
    elif facts.is_a_strangers(namespace):
        message = f"{title}, which exists and was not made for an Environment"
        yield Diagnostic(Code.OBJECT_NOT_OURS, message, "spec.template", hint)


def _template_is_the_namespaces(template: str, namespace: str, facts: Facts) -> Iterator[Diagnostic]:
    """Or a lax template would be a way into a namespace that a strict one guards."""
    record = facts.namespace_records.by_namespace.get(namespace)
    if others := sorted(
        {each.template_name for each in (record.members.values() if record else ())} - {template}
    ):
        message = f"namespace {quote(namespace)} was made from the EnvironmentTemplate {quote(others[0])}"
        hint = "use that template, or stop the Environment so that its namespace is purged first"
        yield Diagnostic(Code.TEMPLATE_UNUSABLE, message, "spec.template", hint)


def team_has_room(environment: Environment, facts: Facts) -> Iterator[Diagnostic]:
    """Kept ones count, or marking each as static would get round the cap."""
    team = facts.team(facts.holder(environment.metadata.namespace) or "")
    if team and environment.spec.state == STARTED and not facts.namespace_records.of_member(environment.key):
        own = team.spec.max_environments
        most = facts.settings.max_environments if own is None else own
        records = facts.namespace_records.of_team(team.name)
        members = [(record.namespace, member) for record in records for member in record.members.values()]
        # A namespace that will not finish going still holds volumes. As many again may be on their way out.
        going = [record.namespace for record in records if not record.members]
        if len(members) >= most or len(going) > most:
            message = (
                f"Team {quote(team.name)} may have {count(most, 'environment')}, started or kept, and no more"
            )
            idle = sorted({*going, *(namespace for namespace, member in members if not member.running)})
            remedy = f"have one of the namespaces {some(idle)} removed" if idle else "stop one"
            yield Diagnostic(
                Code.TOO_MANY_ENVIRONMENTS,
                message,
                "spec.state",
                f"{remedy}, or ask for a higher maxEnvironments",
            )


ENVIRONMENT_TEMPLATE = Kind(
    EnvironmentTemplate, rules=[variables_are_known, keys_are_usable], conflicts=[template_role_is_known]
)
ENVIRONMENT = Kind(Environment, conflicts=[environment_may_start])
