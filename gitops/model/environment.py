from typing import Annotated

from pydantic import Field

from gitops.model import names
from gitops.model.base import Column, Model, Resource, condition_column
from gitops.model.constraints import DNS_LABEL, DNS_SUBDOMAIN, IDENTITY, Duration, OneOf, Pattern
from gitops.model.status import Status

STARTED, STOPPED = "started", "stopped"

_URL = Pattern(
    r"(?=.{1,2048}$)https?://[^\s/?#@\x00-\x1f]+(?:[/?#][^\s\x00-\x1f]*)?",
    "an http or https URL with no credentials",
    may_be_secret=True,
)


class Project(Model):
    id: Annotated[str | None, IDENTITY] = None
    """Its id on the forge."""
    name: Annotated[str | None, IDENTITY] = None
    """Its name."""
    path: Annotated[str | None, IDENTITY] = None
    """Its full path, such as acme/shop."""
    url: Annotated[str | None, _URL] = None
    """Its page."""


class EnvironmentSpec(Model):
    template: Annotated[str, DNS_SUBDOMAIN] = names.SINGLETON
    """The EnvironmentTemplate."""
    state: Annotated[str, OneOf((STARTED, STOPPED))] = STARTED
    """Stopping deletes the namespace and all in it, unless it is kept."""
    static: bool = False
    """Keeps the namespace when the Environment stops, expires or is deleted."""
    ttl: Annotated[str | None, Duration("1s", "8760h")] = None
    """It stops this long after the last change of its spec."""
    renewed_at: Annotated[str | None, IDENTITY] = None
    """Any new value makes the `ttl` count anew, and starts it again if it has expired."""
    display_name: Annotated[str | None, IDENTITY] = None
    """The name that it was asked for by, such as a branch, if that is no valid object name."""
    team: Annotated[str | None, DNS_LABEL] = None
    """If set, it is refused in a namespace of any other Team."""
    url: Annotated[str | None, _URL] = None
    """Where the deployed application is."""
    project: Project | None = None
    """The project that it is of."""


class EnvironmentStatus(Status):
    phase: str | None = None
    """Starting, Started, Stopping, Stopped or Expired."""
    team: str | None = None
    """The Team that it is for."""
    namespace: str | None = None
    """The namespace that it has, or last had."""
    service_account: str | None = None
    """Its account in that namespace."""
    on_stop: str | None = None
    """The template's policy, as it was at the start."""
    started_at: str | None = None
    """What the `ttl` counts from."""
    expires_at: str | None = None
    """When the `ttl` ends."""


class Environment(Resource):
    """A request for a namespace of its own, as for a review app. It lives in one of a Team's namespaces."""

    plural = "environments"
    namespaced = True
    name_format = DNS_SUBDOMAIN
    status_model = EnvironmentStatus
    columns = (
        condition_column("Ready", "Ready"),
        condition_column("Reason", "Ready", "reason"),
        Column("Target", ".status.namespace"),
        Column("Expires", ".status.expiresAt"),
        Column("URL", ".spec.url", wide=True),
        condition_column("Message", "Ready", "message", wide=True),
    )

    spec: EnvironmentSpec = Field(default_factory=EnvironmentSpec)
    """What is asked for."""
