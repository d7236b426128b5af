"""Writing status and Events."""

from collections.abc import Iterable
from datetime import UTC, datetime

import structlog

from gitops.kube.apis import EVENT
from gitops.kube.client import Client
from gitops.kube.errors import ApiError
from gitops.kube.informer import Informer
from gitops.objects import Json, key_of

_LONGEST_EVENT = 1024

log = structlog.get_logger()


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition_of(obj: Json, type_: str) -> Json:
    return next((c for c in obj.get("status", {}).get("conditions", []) if c.get("type") == type_), {})


def stamped(conditions: Iterable[Json], live: Json, now: datetime) -> list[Json]:
    """The conditions with their generation, and the time at which each one's status last changed."""
    result = []
    for condition in conditions:
        before = condition_of(live, condition["type"])
        since = before.get("lastTransitionTime") if before.get("status") == condition["status"] else None
        stamps = {
            "observedGeneration": live["metadata"]["generation"],
            "lastTransitionTime": since or condition.get("lastTransitionTime") or timestamp(now),
        }
        result.append(condition | stamps)
    return result


async def write_status(client: Client, cache: Informer, live: Json, status: Json) -> None:
    """Replaces the status, unless it is the same. An object that has gone meanwhile is no failure."""
    if live.get("status") == status:
        return
    patch: list[Json] = [
        {"op": "test", "path": "/metadata/uid", "value": live["metadata"]["uid"]},
        {"op": "add", "path": "/status", "value": status},
    ]
    try:
        await cache.write(key_of(live), client.patch(cache.api, key_of(live), patch, "status"))
    except ApiError as error:
        if error.status != 404:
            raise


async def record_event(
    client: Client,
    about: Json,
    reason: str,
    message: str,
    *,
    warning: bool = False,
    labels: Json | None = None,
) -> None:
    """Best effort: an Event that cannot be written fails nothing."""
    metadata, now = about["metadata"], timestamp(datetime.now(UTC))
    involved = {key: metadata[key] for key in ("name", "namespace", "uid") if key in metadata}
    event = {
        # Kubernetes keeps the Events of cluster-scoped objects in "default".
        "metadata": {
            "generateName": f"{metadata['name'][:50]}-",
            "namespace": metadata.get("namespace", "default"),
            "labels": labels or {},
        },
        "involvedObject": {"apiVersion": about["apiVersion"], "kind": about["kind"], **involved},
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": message[:_LONGEST_EVENT],
        "source": {"component": client.manager},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    try:
        await client.create(EVENT, event)
    except ApiError as error:
        log.warning("event not recorded", reason=reason, error=str(error))
