"""Rules of a Team that depend on the platform: which namespaces and roles it may have."""

from collections.abc import Iterator

from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, child, did_you_mean, quote, some
from gitops.model.globs import glob
from gitops.model.team import Team
from gitops.rules.facts import Facts


def protection(namespace: str, facts: Facts) -> str | None:
    """Why no Team may have the namespace. One that has it already is not turned out by a new cloud."""
    if facts.cloud_in(namespace) and not facts.incumbent(namespace):
        return "a shared cloud's agents run there"
    return protection_by_settings(namespace, facts)


def protection_by_settings(namespace: str, facts: Facts) -> str | None:
    if namespace == facts.home:
        return "varroa-gitops runs there"
    if namespace in facts.settings.deployable_namespaces:
        return "shared cells run there"
    for pattern in facts.settings.protected_namespaces:
        if glob(pattern).matches(namespace):
            return f"it matches {quote(pattern)} in the PlatformSettings' protectedNamespaces"
    return None


def namespaces_are_free(team: Team, facts: Facts) -> Iterator[Diagnostic]:
    for index, namespace in enumerate(team.spec.namespaces):
        field = child("spec.namespaces", index)
        purged = "it was made for an Environment, and goes with it" * (
            namespace in facts.namespace_records.by_namespace
        )
        if reason := protection(namespace, facts) or purged:
            message = f"{quote(namespace)} is protected: {reason}"
            yield Diagnostic(Code.NAMESPACE_PROTECTED, message, field, "give the Team a namespace of its own")
        elif rival := facts.rival(team.name, namespace):
            verb = "held" if facts.holder(namespace) == rival else "also claimed"
            message = f"{quote(namespace)} is {verb} by Team {quote(rival)}"
            hint = "a namespace has one Team; remove it from one of the two"
            yield Diagnostic(Code.NAMESPACE_CLAIMED, message, field, hint)


def role_is_known(team: Team, facts: Facts) -> Iterator[Diagnostic]:
    role, roles = team.spec.role_ref, sorted(facts.settings.roles)
    if role not in roles:
        message = f"{quote(role)} is not a known role ({some(roles)})"
        hint = did_you_mean(role, roles) or "use one of those, or add it to the PlatformSettings' roles"
        yield Diagnostic(Code.UNKNOWN_ROLE, message, "spec.roleRef", hint)
