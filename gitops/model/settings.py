from typing import Annotated

from pydantic import Field

from gitops.model import names
from gitops.model.base import Column, Model, Resource, Subject
from gitops.model.constraints import (
    DNS_LABEL,
    DNS_SUBDOMAIN,
    ITEM_NAME,
    TOKEN,
    AtMost,
    Days,
    OneOf,
    Pattern,
    Range,
    Unique,
)
from gitops.model.team_policy import TeamSelector

NAMESPACE_GLOB = Pattern(r"[a-z0-9*?-]{1,63}", "a namespace name, with * and ? as wildcards")
HOST_GLOB = Pattern(
    rf"(?:\*\.)?{DNS_SUBDOMAIN.regex}", "a host name in lower case, with no port, which may start with *."
)


class StoreRetention(Model):
    runs: Annotated[str, Days()] = "365d"
    """No run is kept for longer than this."""


class VariableSet(Model):
    team_selector: TeamSelector = TeamSelector()
    """The Teams that get these values, by their labels. Absent means all."""
    values: Annotated[dict[str, str], AtMost(1000)] = Field(default={})
    """By name. Never put a secret here."""


class SettingsSpec(Model):
    deployable_namespaces: Annotated[list[str], DNS_LABEL] = Field(default=["jenkins"])
    """Where shared cells may be. Never the product's own namespace."""
    protected_namespaces: Annotated[list[str], NAMESPACE_GLOB] = Field(default=["kube-*", "default"])
    """What no Team may list, besides the deployable namespaces and the product's own."""
    roles: Annotated[dict[str, str], TOKEN] = Field(
        default={"viewer": "view", "developer": "edit", "admin": "admin"}
    )
    """The ClusterRole behind each `roleRef`. The controller needs `bind` on each."""
    retention: StoreRetention = StoreRetention()
    """How long builds are kept: the default for every Team, and the most that one may ask for."""
    invalid_templates: Annotated[str, OneOf(("skip", "pass"))] = "skip"
    """What happens to a pod template that would stop Jenkins from loading its configuration."""
    hold_template_loss: Annotated[int | None, Range(0, 100_000)] = None
    """A commit that makes more Teams than this lose a pod template waits for `approve`. Off when absent."""
    jenkins_admins: list[Subject] = Field(default=[])
    """Who administers every cell."""
    ssh_known_hosts: list[str] = Field(default=[])
    """Lines of a known_hosts file: the git servers that cells trust over ssh. `cell values` prints them."""
    agent_image: Annotated[str, TOKEN] = "jenkins/inbound-agent:3385.vf1123fb_515da_-1"
    """The image of each tenant's default pod template. It reaches another only through `inheritFrom`."""
    allowed_bundle_hosts: Annotated[list[str], DNS_SUBDOMAIN] = Field(default=[])
    """The hosts that a bundle's `repoURL` may name. Empty means the config repo's own host."""
    allowed_notification_hosts: Annotated[list[str], AtMost(100), HOST_GLOB] = Field(default=[])
    """The hosts that a Team's NotificationRoute may contact. Empty means none."""
    pipeline_templates: Annotated[list[str], Unique(), AtMost(200), ITEM_NAME] = Field(default=[])
    """Items of `catalog/pipeline-templates` that every tenant may use."""
    max_environments: Annotated[int, Range(0, 1000)] = 20
    """How many Environments a Team may have, unless it says otherwise. 0 turns them off."""
    variables: Annotated[list[VariableSet], AtMost(100)] = Field(default=[])
    """Values for `${name}` in bundles. A later entry wins, and a bundle's own variables win over all."""


class PlatformSettings(Resource):
    """Settings for the whole installation. There is at most one, named `default`."""

    plural = "platformsettings"
    name_format = OneOf((names.SINGLETON,))
    columns = (
        Column("Deployable", ".spec.deployableNamespaces"),
        Column("Retention", ".spec.retention.runs"),
    )

    # No factory, since every check needs the default settings.
    spec: SettingsSpec = SettingsSpec()
    """The settings. A field that is left out has its default."""
