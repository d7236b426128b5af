from typing import Annotated

from pydantic import Field

from gitops.model.base import Column, Model, Resource, Subject, condition_column
from gitops.model.composed_bundle import InputStatus
from gitops.model.constraints import (
    DNS_LABEL,
    DNS_SUBDOMAIN,
    FORGE_REPOSITORY,
    IDENTITY,
    JOB_GLOB,
    AtMost,
    Days,
    Duration,
    OneOf,
    Range,
    Required,
    Unique,
)
from gitops.model.runner import Runner
from gitops.model.status import Notice, Pause, Status


class BundleRef(Model):
    name: Annotated[str, Required(), DNS_SUBDOMAIN] = ""
    """The ComposedBundle's name."""
    namespace: Annotated[str | None, DNS_LABEL] = None
    """One of the Team's namespaces. Defaults to `agentNamespace`."""


class JobRetention(Model):
    job: Annotated[str, Required(), JOB_GLOB] = ""
    """The jobs, named without the tenant's folder. `*` and `?` stay in one folder; `**` crosses them."""
    runs: Annotated[str, Required(), Days()] = ""
    """How long their runs are kept."""


class Retention(Model):
    runs: Annotated[str | None, Days()] = None
    """How long runs are kept when no job rule matches. The PlatformSettings' `retention` caps it."""
    jobs: Annotated[list[JobRetention], AtMost(64)] = Field(default=[])
    """Windows for some jobs. The first rule that matches wins."""


class ConcurrencyLimit(Model):
    name: Annotated[str, Required(), DNS_LABEL] = ""
    """A name that no other limit of the Team has."""
    jobs: Annotated[list[str], Required(), AtMost(64), JOB_GLOB] = Field(default=[])
    """The jobs that share the limit."""
    max: Annotated[int | None, Required(), Range(1, 1000)] = None
    """How many of their builds may run at once."""


class Export(Model):
    job: Annotated[str | None, JOB_GLOB] = None
    """The jobs that callers may start. Set this or `locks`."""
    locks: Annotated[list[str], IDENTITY] = Field(default=[])
    """The locks that callers may take. Set this or `job`."""
    callers: Annotated[list[str], Required(), DNS_LABEL] = Field(default=[])
    """The Teams that are allowed."""


class Pipelines(Model):
    profile: Annotated[str, Required(), IDENTITY] = ""
    """The tenant is placed on cells of this profile."""
    agent_namespace: Annotated[str, Required()] = ""
    """Where agent pods run. One of `spec.namespaces`."""
    composed_bundle_ref: BundleRef | None = None
    """The bundle that holds the tenant's pod templates and jobs."""
    members: Annotated[int, Range(1, 16)] = 1
    """How many active cells host the tenant. This counts cells; the Team's people are in `spec.members`."""
    standby: Annotated[int, Range(0, 8)] = 0
    """How many more cells hold its configuration, ready to take over."""
    rehydrate_builds: Annotated[int, Range(0, 100)] = 10
    """How many of each job's newest builds are remembered outside its cell, besides its newest good one."""
    rehydrate_deadline: Annotated[str, Duration("1m", "24h")] = "30m"
    """How long builds on a new cell wait for their jobs' next numbers."""
    interrupted_retry: Annotated[str, OneOf(("manual", "automatic"))] = "manual"
    """Whether an interrupted run starts again by itself."""
    concurrency: Annotated[str, OneOf(("allow", "cancelInProgress"))] = "allow"
    """What a new run of a job does to one that is still going."""
    cron_backstop: bool = True
    """Whether a backstop scheduler starts the cron runs that a cell missed."""
    cron_catch_up: Annotated[str, OneOf(("one", "none"))] = "one"
    """How many missed cron runs are made up for."""
    cron_grace: Annotated[str, Duration("1m", "60m")] = "5m"
    """How late a cron run is before it counts as missed."""
    retention: Retention | None = None
    """Keeps the tenant's runs for less time than the store does."""
    concurrency_limits: Annotated[list[ConcurrencyLimit], AtMost(32)] = Field(default=[])
    """Caps on builds that run at once. Every limit that matches a job applies."""
    exports: Annotated[list[Export], AtMost(64)] = Field(default=[])
    """Jobs and locks that other tenants may use."""
    runners: Annotated[list[Runner], AtMost(64)] = Field(default=[])
    """The tenant's own machines, which its cells use as agents."""
    plain_labels: bool | None = None
    """Lets the tenant's pipelines name its labels and pod templates without the Team's name in front."""


class Delivery(Model):
    enabled: bool = False
    """Turning it off revokes the accounts and removes the secrets."""
    repositories: Annotated[list[str], Unique(), AtMost(64), FORGE_REPOSITORY] = Field(default=[])
    """Repositories on the ConfigRepo's forge. Each gets an account, and its token as a CI secret."""


class TeamSpec(Model):
    display_name: str | None = None
    """The name that people see."""
    subjects: list[Subject] = Field(default=[])
    """Users and groups of the identity provider who belong to the Team."""
    members: Annotated[list[str], IDENTITY] = Field(default=[])
    """People who belong to the Team, bound as Users. `spec.pipelines.members` is unrelated: it counts cells."""
    namespaces: Annotated[list[str], Required(), Unique(), DNS_LABEL] = Field(default=[])
    """The namespaces that the Team works in. No other Team may list one of them."""
    role_ref: str = "developer"
    """The Team's rights in its namespaces: a key of `spec.roles` in PlatformSettings."""
    provision_namespaces: bool = False
    """Creates the namespaces that do not exist. They are never deleted."""
    pipelines: Pipelines | None = None
    """Makes the Team a tenant of a shared Jenkins controller."""
    cd: Delivery | None = None
    """Lets the CI of some repositories deploy to the Team's namespaces, with the Team's role."""
    max_environments: Annotated[int | None, Range(0, 1000)] = None
    """How many Environments it may have, started or kept. Defaults to the PlatformSettings' value."""

    @property
    def deploying_repositories(self) -> list[str]:
        return self.cd.repositories if self.cd and self.cd.enabled else []

    @property
    def people(self) -> list[Subject]:
        """Subjects and members as one list with no repeats."""
        members = [Subject(kind="User", name=name) for name in self.members]
        return list(dict.fromkeys([*self.subjects, *members]))


class Seat(Model):
    cell: str = ""
    """The Cell's name."""
    namespace: str = ""
    """The Cell's namespace."""
    role: str = ""
    """`active`, `standby`, or `draining` while builds finish on a cell that the tenant has left."""
    since: str | None = None
    """When the draining began."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.cell}"


class Teardown(Model):
    namespaces: list[str] = Field(default=[])
    """Former agent namespaces that still have the tenant's pods."""
    since: str = ""
    """When their deletion began. It is given up after ten minutes."""


class TeamStatus(Status):
    revision: str | None = None
    """The commit that last changed the Team's manifest or bundle."""
    namespaces: list[str] = Field(default=[])
    """The namespaces that the Team holds against any other that lists them."""
    bundle: str | None = None
    """The ComposedBundle, as namespace/name, that the templates in use came from."""
    inputs: list[InputStatus] | None = None
    """The commit of each input of that bundle that is in another repository."""
    placement: list[Seat] = Field(default=[])
    """The cells that host the tenant."""
    agent_namespace: str | None = None
    """Where the tenant's agent pods run."""
    teardown: Teardown | None = None
    """Agent pods that are being deleted."""
    credentials: list[str] = Field(default=[])
    """The ids of the credentials in the tenant's folder."""
    paused: Pause | None = None
    """Set while neither git nor the reconciler may change the Team."""
    warnings: list[Notice] = Field(default=[])
    """What the author should know, such as a skipped pod template."""


class Team(Resource):
    """People, the namespaces they work in, and optionally their place on a shared Jenkins."""

    plural = "teams"
    status_model = TeamStatus
    columns = (
        condition_column("Ready", "Ready"),
        condition_column("Reason", "Ready", "reason"),
        Column("Cell", ".status.placement[0].cell"),
        condition_column("Warnings", "TenantWarnings"),
        condition_column("Loaded", "Loaded"),
        Column("Namespaces", ".spec.namespaces", wide=True),
        Column("Revision", ".status.revision", wide=True),
        condition_column("Message", "Ready", "message", wide=True),
    )

    spec: TeamSpec = Field(default_factory=TeamSpec)
    """The Team as it should be."""

    @property
    def bundle_key(self) -> str | None:
        pipelines = self.spec.pipelines
        if not pipelines or not pipelines.composed_bundle_ref:
            return None
        ref = pipelines.composed_bundle_ref
        return f"{ref.namespace or pipelines.agent_namespace}/{ref.name}"
