from typing import Annotated

from pydantic import Field

from gitops.model.base import Column, Model, Resource, condition_column
from gitops.model.constraints import DNS_SUBDOMAIN, GIT_REF, REPO_PATH, Duration, Required
from gitops.model.status import Status


class SecretRef(Model):
    name: Annotated[str, Required(), DNS_SUBDOMAIN] = ""
    """The Secret's name."""


class ConfigRepoSpec(Model):
    url: Annotated[str, Required()] = ""
    """An https, ssh or file URL, or an absolute path. It may not hold a password."""
    ref: Annotated[str, GIT_REF] = "main"
    """What to follow. A branch wins over a tag of the same name."""
    path: Annotated[str, REPO_PATH] = "."
    """The folder that holds the manifests, bundles and catalog."""
    interval: Annotated[str, Duration("100ms", "24h")] = "15s"
    """How often git is asked for a new commit."""
    secret_ref: SecretRef | None = None
    """A Secret in the product's namespace with credentials for `url`."""
    suspend: bool = False
    """Stops syncing from git. Teams are still reconciled."""


class ConfigRepoStatus(Status):
    observed_revision: str | None = None
    """The last commit that was fetched."""
    applied_revision: str | None = None
    """The last commit that was applied whole."""
    blocked_teams: dict[str, str] = Field(default={})
    """The Teams whose manifest in git was not applied, each with the reason."""


class ConfigRepo(Resource):
    """The git repository that is synced into the cluster. There is one, named `default`."""

    plural = "configrepos"
    status_model = ConfigRepoStatus
    columns = (
        condition_column("Ready", "Ready"),
        condition_column("Reason", "Ready", "reason"),
        Column("Ref", ".spec.ref"),
        Column("Applied", ".status.appliedRevision"),
        Column("URL", ".spec.url", wide=True),
        condition_column("Message", "Ready", "message", wide=True),
    )

    spec: ConfigRepoSpec = ConfigRepoSpec()
    """Where the repository is, and what to read from it."""
