from typing import Annotated

from pydantic import Field

from gitops.model.base import Column, Model, Resource, SecretRef, condition_column
from gitops.model.constraints import DNS_LABEL, Duration, OneOf, Unique
from gitops.model.status import Notice, Status

SYNC_FAILED, DELETION_HELD = "SyncFailed", "DeletionHeld"
TEAM_BLOCKED, TEMPLATE_LOST, LOAD_FAILED = "TeamBlocked", "TemplateLost", "LoadFailed"
EVENTS = (SYNC_FAILED, DELETION_HELD, TEAM_BLOCKED, TEMPLATE_LOST, LOAD_FAILED)

ADDRESS_KEY = "address"


class AddressRef(SecretRef):
    namespace: Annotated[str | None, DNS_LABEL] = None
    """With `team`, one of that Team's namespaces. Without, leave it out: the Secret is in the product's."""


class RouteSpec(Model):
    team: Annotated[str | None, DNS_LABEL] = None
    """Limits the route to what concerns this Team. Without it, the route is the platform's and gets everything."""
    secret_ref: AddressRef = AddressRef()
    """The Secret whose key `address` says where to send."""
    events: Annotated[list[str], Unique(), OneOf(EVENTS)] = Field(default=[])
    """What to tell. Empty means all that the route may get."""
    delay: Annotated[str, Duration("1s", "1h")] = "15s"
    """How long things must stay as they are before they are told. What passes sooner is not told."""


class Trial(Model):
    request: str = ""
    """Which `notify test` this answers."""
    problems: list[Notice] = Field(default=[])
    """Why its message was not delivered."""


class RouteStatus(Status):
    told: dict[str, list[str]] = Field(default={})
    """The troubles that have been told and still hold, each with digests of its causes."""
    last_sent: str | None = None
    """When a message was last delivered."""
    last_test: Trial | None = None
    """The outcome of the last `notify test`."""


class NotificationRoute(Resource):
    """Where to send word of trouble: all of the platform's, or one Team's."""

    plural = "notificationroutes"
    status_model = RouteStatus
    columns = (
        Column("Team", ".spec.team"),
        condition_column("Ready", "Ready"),
        condition_column("Reason", "Ready", "reason"),
        Column("Sent", ".status.lastSent", "date"),
        condition_column("Message", "Ready", "message", wide=True),
    )

    spec: RouteSpec = Field(default_factory=RouteSpec)
    """What is told, and where."""
