"""Events that say who asked for an Environment to start or stop. Only admission knows the user."""

from datetime import UTC, datetime

from gitops.kube.client import Client
from gitops.kube.status import record_event, timestamp
from gitops.model import names
from gitops.model.diagnostics import printable
from gitops.model.environment import STARTED
from gitops.model.live import source_of
from gitops.objects import Json
from webhook.review import Request


async def record_request(client: Client, request: Request) -> None:
    """For a request about an Environment that has been allowed."""
    about = request.object or request.old_object
    if request.is_dry_run or not about:
        return
    was, now = (each.get("spec", {}) if each else None for each in (request.old_object, request.object))
    if now is None:
        verb = "delete"
    elif was is None or any(was.get(key) != now.get(key) for key in ("state", "renewedAt")):
        verb = "start" if now.get("state") == STARTED else "stop"
    elif was != now and now.get("state") == STARTED and _has_run_out(request.old_object or {}):
        # The ttl counts from the last change of the spec, so any edit starts it again.
        verb = "start"
    else:
        return
    by_git = request.field_manager == names.FIELD_MANAGER and (source := source_of(about))
    who = f"{source} in git" if by_git else request.user
    await record_event(client, about, f"{verb.title()}Requested", printable(f"{who} asked to {verb} it"))


def _has_run_out(environment: Json) -> bool:
    status = environment.get("status", {})
    is_current = status.get("observedGeneration") == environment["metadata"].get("generation")
    end = status.get("expiresAt")
    return bool(is_current and end and end <= timestamp(datetime.now(UTC)))
