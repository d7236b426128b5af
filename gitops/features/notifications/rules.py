"""The rules of a NotificationRoute."""

from collections.abc import Iterator

from gitops.features.notifications.model import SYNC_FAILED, NotificationRoute
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, child, quote
from gitops.rules.facts import Facts
from gitops.rules.kind import Kind

_NAMESPACE = "spec.secretRef.namespace"


def is_the_platforms_or_a_teams(route: NotificationRoute) -> Iterator[Diagnostic]:
    spec = route.spec
    if spec.team and not spec.secret_ref.namespace:
        yield Diagnostic(Code.FIELD_REQUIRED, "is required with team", _NAMESPACE, "name one of the Team's")
    if spec.secret_ref.namespace and not spec.team:
        hint = "a route of the platform has its Secret where varroa-gitops runs; for a Team's, set spec.team"
        yield Diagnostic(Code.INVALID_VALUE, "is allowed only with team", _NAMESPACE, hint)
    if spec.team and SYNC_FAILED in spec.events:
        field = child("spec.events", spec.events.index(SYNC_FAILED))
        yield Diagnostic(Code.INVALID_VALUE, f"{SYNC_FAILED} is told only on the platform's routes", field)


def secret_is_in_a_listed_namespace(route: NotificationRoute, facts: Facts) -> Iterator[Diagnostic]:
    team = facts.team(route.spec.team) if route.spec.team else None
    if team and (namespace := route.spec.secret_ref.namespace) and namespace not in team.spec.namespaces:
        yield _not_its_namespace(route)


def can_be_used(route: NotificationRoute, facts: Facts) -> Iterator[Diagnostic]:
    if not (team := route.spec.team):
        return
    if not facts.has_team(team):
        yield Diagnostic(Code.UNKNOWN_TEAM, f"there is no Team {quote(team)}", "spec.team")
    elif not facts.settings.allowed_notification_hosts:
        hint = "list some in the PlatformSettings' allowedNotificationHosts"
        yield Diagnostic(
            Code.NO_NOTIFICATION_HOSTS, "no host is allowed for a Team's route", "spec.team", hint
        )


def secret_is_held(route: NotificationRoute, facts: Facts) -> Iterator[Diagnostic]:
    """Asked before a Secret is read. Listing a namespace is not enough, since another Team may hold it."""
    if route.spec.team and facts.holder(route.spec.secret_ref.namespace or "") != route.spec.team:
        yield _not_its_namespace(route)


def _not_its_namespace(route: NotificationRoute) -> Diagnostic:
    message = f"{quote(route.spec.secret_ref.namespace)} is not a namespace of Team {quote(route.spec.team)}"
    return Diagnostic(Code.NAMESPACE_NOT_LISTED, message, _NAMESPACE)


NOTIFICATION_ROUTE = Kind(
    NotificationRoute,
    rules=[is_the_platforms_or_a_teams],
    conflicts=[secret_is_in_a_listed_namespace],
    cautions=[can_be_used],
)
