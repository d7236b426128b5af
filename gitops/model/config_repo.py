from typing import Annotated

from pydantic import Field

from gitops.model import names
from gitops.model.base import Column, Model, Resource, SecretRef, condition_column
from gitops.model.constraints import (
    DNS_LABEL,
    FORGE_REPOSITORY,
    GIT_REF,
    IDENTITY,
    REPO_PATH,
    Duration,
    OneOf,
    Required,
)
from gitops.model.status import Notice, Pause, Status


class Verify(Model):
    secret_ref: Annotated[SecretRef | None, Required()] = None
    """A Secret in the product's namespace with SSH keys in `allowed_signers`, or OpenPGP keys in `*.asc`."""


class ForgeSpec(Model):
    kind: Annotated[str, Required(), OneOf(("github", "gitlab", "gitea"))] = ""
    """Which API it speaks."""
    api_url: str | None = Field(default=None, alias="apiURL")
    """The root of its API. Defaults to the usual place on the host of `spec.url`."""
    repository: Annotated[str | None, FORGE_REPOSITORY] = None
    """The config repo's name there. Defaults to the path of `spec.url`."""
    secret_ref: Annotated[SecretRef | None, Required()] = None
    """A Secret in the product's namespace with `token` or a GitHub App's keys. It may have `webhookSecret` and
    `ca.crt`.
    """
    tag_releases: bool = False
    """Tags each release with its version, and publishes its notes."""


class ConfigRepoSpec(Model):
    url: Annotated[str, Required()] = ""
    """An https, ssh or file URL, or an absolute path. It may not hold a password."""
    ref: Annotated[str, GIT_REF] = "main"
    """What to follow. A branch wins over a tag of the same name."""
    path: Annotated[str, REPO_PATH] = "."
    """The folder that holds the manifests, bundles and catalog."""
    overlay: Annotated[str | None, DNS_LABEL] = None
    """The Overlay that this cluster follows. Without one it gets the base."""
    interval: Annotated[str, Duration("100ms", "24h")] = "15s"
    """How often git is asked for a new commit."""
    secret_ref: SecretRef | None = None
    """A Secret in the product's namespace with credentials for `url`."""
    pin: Annotated[str | None, GIT_REF] = None
    """A commit or tag to hold the cluster at, in place of `ref`. `varroa-gitops pin` writes a commit's id."""
    verify: Verify | None = None
    """Applies only a commit that a trusted key has signed."""
    forge: ForgeSpec | None = None
    """Where the repo is hosted. Needed for commit statuses, push hooks, `requireChecks` and Teams' `cd`."""
    require_checks: Annotated[list[str], IDENTITY] = Field(default=[])
    """A commit is applied only once the checks of these names have passed on it."""
    trigger: Annotated[str, OneOf(("automatic", "manual"))] = "automatic"
    """With `manual`, a commit is applied only by `varroa-gitops promote`."""
    follow_bundle_repos: bool | None = None
    """With `trigger: manual`, applies a push to a Team's own repository without a promotion. A pin still holds it."""
    suspend: bool = False
    """Stops syncing from git. Teams are still reconciled."""


class Problem(Notice):
    objects: list[str] | None = None
    """What it keeps from being as git has it, each as `Kind name`. If absent, all that came from `file`."""


class ConfigRepoStatus(Status):
    problems: list[Problem] = Field(default=[])  # type: ignore[assignment]
    """Why it is not Ready."""
    observed_revision: str | None = None
    """The last commit that was fetched."""
    observed_version: str | None = None
    """Its version: the number of commits that it reaches, a dot, and 12 digits of its id."""
    released_revision: str | None = None
    """The commit that the cluster is kept at. It is behind while a check or a promotion is waited for."""
    version: str | None = None
    """That commit's version."""
    applied_revision: str | None = None
    """The last commit that was applied whole."""
    applied_ancestors: list[str] = Field(default=[])
    """The 50 commits before that one, abbreviated."""
    held_deletions: list[str] = Field(default=[])
    """What left git and waits for `varroa-gitops approve`, each as `Kind name`. A Team that would lose
    pod templates is `PodTemplates team (names)`, and one whose change waits with those is `TeamChange team`.
    """
    held_by: list[str] = Field(default=[])
    """The versions of the commits that removed those from git. Empty if the very commits are not known."""
    held_authors: str | None = None
    """The authors of those commits."""
    held_at: str | None = None
    """When the last of them was committed."""
    paused: Pause | None = None
    """Set while the sync is suspended."""
    last_handled_sync: str | None = None
    """The last value of the annotation `varroa.dev/sync-requested` that has been acted on."""
    blocked_teams: dict[str, Notice] = Field(default={})
    """The Teams whose manifest in git was not applied, each with the reason."""


class ConfigRepo(Resource):
    """The git repository that is synced into the cluster. There is one, named `default`."""

    plural = "configrepos"
    name_format = OneOf((names.SINGLETON,))
    status_model = ConfigRepoStatus
    columns = (
        condition_column("Ready", "Ready"),
        condition_column("Reason", "Ready", "reason"),
        Column("Ref", ".spec.ref"),
        Column("Version", ".status.version"),
        Column("Applied", ".status.appliedRevision", wide=True),
        Column("Overlay", ".spec.overlay", wide=True),
        Column("URL", ".spec.url", wide=True),
        condition_column("Message", "Ready", "message", wide=True),
    )

    spec: ConfigRepoSpec = Field(default_factory=ConfigRepoSpec)
    """Where the repository is, and what to read from it."""
