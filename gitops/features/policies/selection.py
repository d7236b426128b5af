"""Which policies, and which of their rules for pods, hold for a Team or a shared cloud."""

from collections.abc import Collection, Mapping, Sequence

from gitops.features.policies.exemptions import exempt_rules
from gitops.features.policies.pod_rules import PodRule, full_name
from gitops.model.team import Team
from gitops.model.team_policy import ALLOWED_IMAGES, ENFORCE, LATEST_TAG, MAX_RESOURCES, TeamPolicy
from gitops.rules.facts import Facts

# The kubernetes plugin adds a container of this image to a pod that has no agent container.
STOCK_AGENT = "docker.io/jenkins/inbound-agent"


def policies_of(labels: Mapping[str, str], facts: Facts) -> list[TeamPolicy]:
    return facts.policies.selecting(labels)


def team_rules(team: Team, facts: Facts) -> tuple[PodRule, ...]:
    return tuple(
        rule
        for policy in policies_of(team.metadata.labels, facts)
        for rule in _rules(policy, exempt_rules(policy, team.name, facts), facts)
    )


def cloud_rules(teams: Sequence[str], facts: Facts) -> tuple[PodRule, ...]:
    """The API server cannot tell whose build a shared cloud's pod is for. So a cloud has the rules of all its
    `teams`, and one that is open to any Team has those of every policy.
    """
    rules: list[PodRule] = []
    for policy in facts.policies:
        exempt = [
            exempt_rules(policy, team, facts)
            for team in teams
            if (labels := facts.labels(team)) is not None and policy.spec.team_selector.matches(labels)
        ]
        if exempt or not teams:
            rules += _rules(policy, set.intersection(*exempt) if exempt else (), facts)
    return tuple(rules)


def _rules(policy: TeamPolicy, exempt: Collection[str], facts: Facts) -> list[PodRule]:
    agent = facts.settings.agent_image
    rules = facts.policies.kept(("rules", policy.name, agent), lambda: _all_rules(policy, agent))
    return [rule for rule in rules if rule.name not in exempt] if exempt else rules


def _all_rules(policy: TeamPolicy, agent: str) -> list[PodRule]:
    """No rule refuses the agent image that the platform has chosen, since no build could then start."""
    pods = policy.spec.pods
    wanted: list[tuple[str, tuple[str, ...]]] = [
        (name, (agent,) if name == LATEST_TAG else ()) for name in pods.deny
    ]
    if pods.allowed_images:
        wanted.append(
            (ALLOWED_IMAGES, tuple(dict.fromkeys([*pods.allowed_images, full_name(agent), STOCK_AGENT])))
        )
    wanted += [(MAX_RESOURCES, pair) for pair in sorted(pods.max_resources.items())]
    return [PodRule(policy.name, name, policy.spec.mode == ENFORCE, terms) for name, terms in wanted]
