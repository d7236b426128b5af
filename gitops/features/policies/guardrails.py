"""What all the policies that select a Team add up to, for its namespaces and its agents."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from gitops.features.policies.limit_ranges import disorders, with_defaults
from gitops.features.policies.selection import policies_of
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, quote
from gitops.model.team import Team
from gitops.model.team_policy import POD_SECURITY_LEVELS, Limit, QuotaSpec, TeamPolicy
from gitops.objects import Json
from gitops.quantities import amount
from gitops.rules.facts import Facts

VARIABLES = ("${varroa_team}", "${varroa_namespace}")

_STRICTER: dict[str, Callable[..., str]] = {"max": min, "min": max, "maxLimitRequestRatio": min}


@dataclass
class Guardrails:
    policies: Sequence[TeamPolicy] = ()
    pod_security: str | None = None
    quota: dict[str, str] = field(default_factory=dict)
    scoped_quotas: dict[str, QuotaSpec] = field(default_factory=dict)
    """By policy. Each counts other pods, so they cannot be made one."""
    limits: list[Json] = field(default_factory=list)
    isolates: bool = False
    max_agents: int | None = None
    account_annotations: dict[str, str] = field(default_factory=dict)
    pull_secrets: list[str] = field(default_factory=list)
    conflicts: dict[str, Diagnostic] = field(default_factory=dict)
    """By the kind of the object on which the policies disagree. That object is left as it is."""

    def cap(self, of_cell: int) -> int:
        """Zero is no cap."""
        return min(filter(None, [of_cell, self.max_agents]), default=0)


def guardrails_of(team: Team, facts: Facts) -> Guardrails:
    if not (policies := policies_of(team.metadata.labels, facts)):
        return Guardrails()
    # Only the agents' annotations can depend on the Team.
    if any(policy.spec.agents.service_account_annotations for policy in policies):
        return added_up(policies, team)
    return facts.policies.kept(
        ("guardrails", *(each.name for each in policies)), lambda: added_up(policies, team)
    )


def added_up(policies: Sequence[TeamPolicy], team: Team) -> Guardrails:
    """Where two set one value, the stricter holds."""
    found = Guardrails(policies, pod_security=pod_security_of(policies))
    for policy in policies:
        namespaces, agents = policy.spec.namespaces, policy.spec.agents
        if (quota := namespaces.resource_quota) and (quota.scopes or quota.scope_selector):
            found.scoped_quotas[policy.name] = quota
        elif quota:
            found.quota |= {
                name: min(most, found.quota.get(name, most), key=_amount) for name, most in quota.hard.items()
            }
        found.isolates |= namespaces.isolate
        found.max_agents = min(filter(None, [found.max_agents, agents.max]), default=None)
        found.pull_secrets += [name for name in agents.image_pull_secrets if name not in found.pull_secrets]
    for kind, clashes in (
        ("LimitRange", _add_limits(found)),
        ("ServiceAccount", _add_annotations(found, team)),
    ):
        for clash in clashes:
            hint = f"make them agree, or let only one select the Team; until then its {kind} is left as it is"
            found.conflicts.setdefault(kind, Diagnostic(Code.POLICY_CONFLICT, clash, "metadata.labels", hint))
    return found


def pod_security_of(policies: Sequence[TeamPolicy]) -> str | None:
    levels = filter(None, (policy.spec.namespaces.pod_security for policy in policies))
    return max(levels, key=POD_SECURITY_LEVELS.index, default=None)


def _add_limits(found: Guardrails) -> Iterator[str]:
    ranges = {each.name: its for each in found.policies if (its := each.spec.namespaces.limit_range)}
    by_type: dict[str, Json] = {}
    setters: dict[str, str] = {}
    for policy, limit_range in ranges.items():
        for limit in limit_range.limits:
            merged = by_type.setdefault(limit.type, {})
            for part, values in limit.model_dump(exclude={"type"}).items():
                for resource, value in values.items():
                    first = setters.setdefault(what := f"{part}.{resource} of a {limit.type}", policy)
                    before = merged.setdefault(part, {}).setdefault(resource, value)
                    if part in _STRICTER:
                        merged[part][resource] = _STRICTER[part](before, value, key=_amount)
                    elif _amount(before) != _amount(value):
                        yield f"TeamPolicies {quote(first)} and {quote(policy)} differ in the LimitRange's {what}"
    found.limits = [with_defaults({"type": type_, **parts}) for type_, parts in by_type.items()]
    for each in found.limits if len(ranges) > 1 else ():
        for _, message in disorders(Limit.model_validate(each)):
            yield f"the LimitRanges of TeamPolicies {' and '.join(map(quote, ranges))} do not go together: {message}"


def _add_annotations(found: Guardrails, team: Team) -> Iterator[str]:
    if not (pipelines := team.spec.pipelines):
        return
    setters: dict[str, str] = {}
    for policy in found.policies:
        for key, text in policy.spec.agents.service_account_annotations.items():
            value = text.replace(VARIABLES[0], team.name).replace(VARIABLES[1], pipelines.agent_namespace)
            first = setters.setdefault(key, policy.name)
            if found.account_annotations.setdefault(key, value) != value:
                yield f"TeamPolicies {quote(first)} and {quote(policy.name)} differ in the agents' annotation {key}"


def _amount(quantity: str) -> Fraction:
    return amount(quantity) or Fraction()
