from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated

from pydantic import Field

from gitops.model.base import Column, Model, Quantity, Resource, condition_column
from gitops.model.constraints import (
    DNS_LABEL,
    DNS_SUBDOMAIN,
    IDENTITY,
    LABEL_KEY,
    LABEL_VALUE,
    AtMost,
    OneOf,
    Pattern,
    Range,
    Required,
    Unique,
)
from gitops.model.status import Notice, Status

ENFORCE, WARN = "enforce", "warn"
ALLOWED_IMAGES, MAX_RESOURCES, LATEST_TAG = "allowedImages", "maxResources", "latestTag"
DENIABLE = ("privileged", "hostPath", "hostNamespaces", "addedCapabilities", LATEST_TAG)
POD_SECURITY_LEVELS = ("baseline", "restricted")
"""From the looser to the stricter."""

_QUANTITY = Pattern(
    r"[0-9]{1,15}(?:\.[0-9]{1,3})?(?:[KMGTPE]i|[mkMGTPE])?", 'a quantity such as "10", 500m or 4Gi'
)
_IMAGE_GLOB = Pattern(
    r"[A-Za-z0-9_.:/*?-]{1,255}", "an image's full name with no tag, with *, ** and ? as wildcards"
)
_DATE = Pattern(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", "a date such as 2027-03-01")
_TEXT = Pattern(r"[\s\S]{0,4096}", "at most 4,096 characters")
_SCOPE = OneOf(
    (
        *("Terminating", "NotTerminating", "BestEffort", "NotBestEffort"),
        *("PriorityClass", "CrossNamespacePodAffinity", "VolumeAttributesClass"),
    )
)
_OPERATOR = OneOf(("In", "NotIn", "Exists", "DoesNotExist"))

Quantities = Annotated[dict[str, Quantity], AtMost(64), _QUANTITY]


class Requirement(Model):
    key: Annotated[str, Required(), LABEL_KEY] = ""
    """The label."""
    operator: Annotated[str, Required(), _OPERATOR] = ""
    """How it is compared."""
    values: Annotated[list[str], AtMost(1000), LABEL_VALUE] = Field(default=[])
    """For `In` and `NotIn`."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        is_in = self.key in labels if "Exist" in self.operator else labels.get(self.key) in self.values
        return is_in != ("Not" in self.operator)


class TeamSelector(Model):
    match_labels: Annotated[dict[str, str], AtMost(64), LABEL_VALUE] = Field(default={})
    """Labels that a Team must have."""
    match_expressions: Annotated[list[Requirement], AtMost(64)] = Field(default=[])
    """Further conditions on its labels, all of which must hold."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(
            each.matches(labels) for each in self.match_expressions
        )


class PodRules(Model):
    allowed_images: Annotated[list[str], AtMost(100), _IMAGE_GLOB] = Field(default=[])
    """The images that a pod may use, besides the agent's own. Empty means any."""
    deny: Annotated[list[str], Unique(), OneOf(DENIABLE)] = Field(default=[])
    """What a pod may not have."""
    max_resources: Quantities = Field(default={})
    """The most that each container may request or have as its limit, by resource."""


class Exemption(Model):
    team: Annotated[str, Required(), DNS_LABEL] = ""
    """The Team that is exempt."""
    rule: Annotated[str, Required(), OneOf((ALLOWED_IMAGES, *DENIABLE, MAX_RESOURCES))] = ""
    """The rule of this policy's `pods` that does not hold for it."""
    reason: Annotated[str, Required(), IDENTITY] = ""
    """Why."""
    until: Annotated[str | None, _DATE] = None
    """Its last day, in UTC. Without one it never expires."""


class ScopeRequirement(Model):
    scope_name: Annotated[str, Required(), _SCOPE] = ""
    """The scope."""
    operator: Annotated[str, Required(), _OPERATOR] = ""
    """How it is compared."""
    values: Annotated[list[str], AtMost(64), DNS_SUBDOMAIN] = Field(default=[])
    """For `In` and `NotIn`."""


class ScopeSelector(Model):
    match_expressions: Annotated[list[ScopeRequirement], Required(), AtMost(16)] = Field(default=[])
    """All of them must hold."""


class QuotaSpec(Model):
    hard: Quantities = Field(default={})
    """The most of each resource."""
    scopes: Annotated[list[str], Unique(), _SCOPE] = Field(default=[])
    """The pods that it counts, if not all."""
    scope_selector: ScopeSelector | None = None
    """The same, by expressions."""


class Limit(Model):
    type: Annotated[str, Required(), OneOf(("Container", "Pod", "PersistentVolumeClaim"))] = ""
    """What it applies to."""
    min: Quantities = Field(default={})
    """The least of each resource."""
    max: Quantities = Field(default={})
    """The most of each resource."""
    default: Quantities = Field(default={})
    """The limit of a container that has none."""
    default_request: Quantities = Field(default={})
    """The request of a container that has none."""
    max_limit_request_ratio: Quantities = Field(default={})
    """How many times its request a limit may be."""


class LimitRangeSpec(Model):
    limits: Annotated[list[Limit], Required(), AtMost(3)] = Field(default=[])
    """One for each type."""


class NamespaceRules(Model):
    pod_security: Annotated[str | None, OneOf(POD_SECURITY_LEVELS)] = None
    """The least Pod Security level, also of a namespace that somebody else made."""
    resource_quota: QuotaSpec | None = None
    """A ResourceQuota's spec."""
    limit_range: LimitRangeSpec | None = None
    """A LimitRange's spec."""
    isolate: bool = False
    """Admits connections only from the Team's own namespaces and from those of its cells."""


class AgentRules(Model):
    max: Annotated[int | None, Range(1, 100_000)] = None
    """How many agents a tenant may run on one cell. The lower of this and the Cell's cap holds."""
    service_account_annotations: Annotated[dict[str, str], AtMost(32), _TEXT] = Field(default={})
    """For the agents' ServiceAccount. A value may have `${varroa_team}` and `${varroa_namespace}`."""
    image_pull_secrets: Annotated[list[str], Unique(), AtMost(32), DNS_SUBDOMAIN] = Field(default=[])
    """Secrets in the agent namespace, for the agents' ServiceAccount."""


class TeamPolicySpec(Model):
    team_selector: TeamSelector = TeamSelector()
    """The Teams that it applies to, by their labels. Without one it applies to all."""
    mode: Annotated[str, OneOf((ENFORCE, WARN))] = ENFORCE
    """Whether a pod that breaks a rule of `pods` is refused, or only reported."""
    pods: PodRules = PodRules()
    """Rules for the Teams' pod templates, and for every pod in their namespaces."""
    exemptions: Annotated[list[Exemption], AtMost(1000)] = Field(default=[])
    """Teams for which a rule of `pods` does not hold."""
    namespaces: NamespaceRules = NamespaceRules()
    """What each of a Team's namespaces gets."""
    agents: AgentRules = AgentRules()
    """What a tenant's agents get."""


class TeamPolicyStatus(Status):
    warnings: list[Notice] = Field(default=[])
    """What its author should know, such as an exemption that is about to expire."""


class TeamPolicy(Resource):
    """Guardrails for Teams. Every policy that selects a Team applies to it."""

    plural = "teampolicies"
    status_model = TeamPolicyStatus
    columns = (
        Column("Mode", ".spec.mode"),
        condition_column("Ready", "Ready"),
        Column("Warning", ".status.warnings[0].reason"),
        condition_column("Message", "Ready", "message", wide=True),
    )

    spec: TeamPolicySpec = Field(default_factory=TeamPolicySpec)
    """The rules, and whom they are for."""

    @cached_property
    def exemptions_by_team(self) -> Mapping[str, list[tuple[int, Exemption]]]:
        """Each with its position."""
        found = defaultdict(list)
        for index, exemption in enumerate(self.spec.exemptions):
            found[exemption.team].append((index, exemption))
        return dict(found)
