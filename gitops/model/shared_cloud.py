from typing import Annotated, Any

from pydantic import Field

from gitops.model.base import Column, Model, Resource, condition_column
from gitops.model.constraints import DNS_LABEL, FOLDER, AtMost, Pattern, Range, Required, Unique
from gitops.model.status import Notice, Pause, Status

# Both JCasC and the kubernetes plugin would expand it, from the controller's own files and environment.
_VALUE = Pattern(r"(?![\s\S]*\$\{)[\s\S]{0,4096}", "at most 4,096 characters, with no ${", may_be_secret=True)
_TOOL = Pattern(
    r"(?!.*\$\{)[\w.$]{1,200}@.{1,200}", "the class of the tool's descriptor, then @ and the tool's name"
)


class ToolLocation(Model):
    key: Annotated[str, Required(), _TOOL] = ""
    """The tool, as in `hudson.model.JDK$DescriptorImpl@jdk21`."""
    home: Annotated[str, Required(), _VALUE] = ""
    """Where it is in the agent."""


class Injection(Model):
    env: Annotated[dict[str, str], AtMost(100), _VALUE] = Field(default={})
    """Environment variables. Never put a secret here."""
    tool_locations: Annotated[list[ToolLocation], AtMost(100)] = Field(default=[])
    """Where tools are."""


class SharedCloudSpec(Model):
    folder: Annotated[str, FOLDER] = ""
    """The cells of this folder, and of all under it, may borrow. Empty is the root."""
    online: bool = False
    """Whether it gives new leases. While it does, only `folder` may change."""
    namespace: Annotated[str, Required(), DNS_LABEL] = ""
    """Where its agent pods run. It is created if it is missing, and never deleted."""
    capacity: Annotated[int | None, Required(), Range(1, 100_000)] = None
    """How many pods it holds, over all cells."""
    teams: Annotated[list[str], Unique(), DNS_LABEL] = Field(default=[])
    """If any are listed, only these Teams may use it."""
    templates: Annotated[list[dict[str, Any]], AtMost(200)] = Field(default=[])
    """Each is a pod template, or `itemRef` with the `name` and `variables` of a catalog item."""
    inject: Injection = Injection()
    """What is merged into every template. It wins over the template's own."""


class Offer(Model):
    folder: str = ""
    """The cloud's folder."""
    namespace: str = ""
    """Its namespace."""
    online: bool = False
    """Whether it gives new leases."""
    capacity: int = 0
    """How many pods it holds."""
    teams: list[str] = Field(default=[])
    """The Teams that it is limited to."""
    templates: list[dict[str, Any]] = Field(default=[])
    """As Jenkins gets them."""


class SharedCloudStatus(Status):
    offer: Offer | None = None
    """What cells are given. It stands while the spec is invalid."""
    leases: int = 0
    """How many agent pods count against its capacity."""
    holders: dict[str, int] = Field(default={})
    """How many each Cell has, with those that have ended and are not deleted yet."""
    full: bool = False
    """Whether it was at capacity at the last once-a-minute look."""
    flagged: list[str] = Field(default=[])
    """Leases that nothing refreshes, and that are kept since their cell is not known to be alive."""
    override: Pause | None = None
    """Set while somebody keeps it offline, whatever the spec says."""
    warnings: list[Notice] = Field(default=[])
    """What the author should know, such as a skipped pod template."""


class SharedCloud(Resource):
    """Agent capacity that the cells of a folder borrow. A lease is an agent pod in its namespace."""

    plural = "sharedclouds"
    status_model = SharedCloudStatus
    columns = (
        condition_column("Ready", "Ready"),
        condition_column("Online", "Online"),
        Column("Folder", ".spec.folder"),
        Column("Leases", ".status.leases", "integer"),
        Column("Capacity", ".spec.capacity", "integer"),
        condition_column("Message", "Ready", "message", wide=True),
    )

    spec: SharedCloudSpec = Field(default_factory=SharedCloudSpec)
    """The capacity, and who may use it."""
