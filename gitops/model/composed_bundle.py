from typing import Annotated

from pydantic import Field

from gitops.model.base import Column, Model, Resource, condition_column
from gitops.model.constraints import DNS_SUBDOMAIN, GIT_REF, ITEM_NAME, REPO_PATH, AtMost, Required
from gitops.model.status import Status

PIN, PROMOTION = "pin", "promotion"


class GitSource(Model):
    repo_url: str | None = Field(default=None, alias="repoURL")
    """Another repository, over https or ssh. Without it: the config repo, at the same commit."""
    revision: Annotated[str | None, GIT_REF] = None
    """What to read from `repoURL`. Defaults to its default branch."""
    path: Annotated[str, REPO_PATH] = "."
    """The bundle's folder."""
    secret_ref: Annotated[str | None, DNS_SUBDOMAIN] = None
    """A Secret in the ComposedBundle's namespace with credentials for `repoURL`."""


class ItemRef(Model):
    name: Annotated[str, Required(), ITEM_NAME] = ""
    """An item of `catalog/pod-templates`, `catalog/jcasc` or `catalog/pipeline-templates`."""
    variables: dict[str, str] = Field(default={})
    """Variables for this item alone. They win over all others."""


class BundleInput(Model):
    git_source: GitSource | None = None
    """A bundle folder. Set this or `itemRef`."""
    item_ref: ItemRef | None = None
    """A catalog item. Set this or `gitSource`."""


class ComposedBundleSpec(Model):
    inputs: Annotated[list[BundleInput], Required(), AtMost(100)] = Field(default=[])
    """Where the content comes from, in the order it is read."""
    variables: dict[str, str] = Field(default={})
    """Values for `${name}`. They win over `variables.yaml`. Never put a secret here."""


class InputStatus(Model):
    repo_url: str = Field(default="", alias="repoURL")
    """The repository."""
    ref: str = ""
    """What the input follows there. `HEAD` is the default branch."""
    revision: str = ""
    """The commit that the content in use came from."""
    version: str = ""
    """Its version: the number of commits that it reaches, a dot, and 12 digits of its id."""
    held_by: str | None = None
    """`pin` or `promotion`, while the input does not follow its ref."""
    waiting: str | None = None
    """The newest commit of the ref, while it waits for `unpin` or `promote`."""
    message: str | None = None
    """Why a held input is not at the commit that it should be, or why its ref cannot be read."""

    @property
    def remark(self) -> str:
        """For a person. Empty if nothing waits and nothing is wrong."""
        command = "unpin" if self.held_by == PIN else "promote"
        waits = self.waiting and f"commit {self.waiting[:12]} waits for varroa-gitops {command}"
        return "; ".join(filter(None, [waits, self.message]))


class ComposedBundleStatus(Status):
    revision: str | None = None
    """The commit of the config repo that last changed the content."""
    inputs: list[InputStatus] | None = None
    """The commit of each input that is in another repository."""


class ComposedBundle(Resource):
    """A tenant's pod templates and jobs, put together from folders and catalog items."""

    plural = "composedbundles"
    namespaced = True
    name_format = DNS_SUBDOMAIN
    status_model = ComposedBundleStatus
    columns = (
        condition_column("Ready", "Ready"),
        condition_column("Reason", "Ready", "reason"),
        Column("Revision", ".status.revision", wide=True),
        condition_column("Message", "Ready", "message", wide=True),
    )

    spec: ComposedBundleSpec = Field(default_factory=ComposedBundleSpec)
    """What the bundle is made of."""
