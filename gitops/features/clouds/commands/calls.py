"""What the `cloud` commands ask of the cluster."""

import asyncio
import time
from datetime import UTC, datetime

from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.cluster.apis import CELL, SHARED_CLOUD
from gitops.cluster.clouds import status_of
from gitops.cluster.readiness import readiness_of
from gitops.features.clouds.leases import Lease, leases_of
from gitops.features.teams.pod_lifetimes import CONTROLLER_LABEL
from gitops.kube.apis import POD, SELF_SUBJECT_REVIEW
from gitops.kube.client import Client
from gitops.kube.status import record_event, timestamp
from gitops.model.cell import Cell
from gitops.model.constraints import DNS_LABEL
from gitops.model.diagnostics import count, quote, some
from gitops.model.live import is_online, override_of, source_of
from gitops.objects import Json, is_terminating, key_of
from gitops.rules import validation

_POLL_SECONDS = 0.25


async def cloud_named(client: Client, name: str) -> Json:
    if not DNS_LABEL.accepts(name) or not (live := await client.get(SHARED_CLOUD, name)):
        give_up(f"there is no SharedCloud {quote(name)}")
    return live


def summary(live: Json) -> Json:
    spec, status, (ready, reason, message) = live["spec"], status_of(live), readiness_of(live)
    state = "online" if is_online(live) else "offline (override)" if override_of(live) else "offline"
    return {
        "name": key_of(live),
        **{key: spec.get(key, "") for key in ("folder", "namespace", "capacity")},
        "online": is_online(live),
        "state": "deleting" if is_terminating(live) else state if ready else f"{state}, {reason}",
        "ready": ready,
        "message": message,
        "leases": status.leases,
        "holders": status.holders,
        "flagged": len(status.flagged),
    }


async def leases(client: Client, live: Json) -> list[Lease]:
    if not (offer := status_of(live).offer):
        return []
    cells = [validation.read(Cell, each)[0] for each in await client.list_all(CELL)]
    return leases_of(await client.list_all(POD, offer.namespace, CONTROLLER_LABEL), cells)


def lease_row(live: Json, lease: Lease) -> Json:
    try:
        refreshed = timestamp(datetime.fromtimestamp(lease.refreshed, UTC)) if lease.refreshed else None
    except (ValueError, OverflowError):
        refreshed = None
    return {
        "lease": lease.name,
        "cell": lease.cell,
        "since": lease.pod["metadata"]["creationTimestamp"],
        "lastRefresh": refreshed,
        "flagged": lease.name in status_of(live).flagged,
    }


async def lease_named(client: Client, text: str) -> tuple[Json, Lease]:
    cloud, _, name = text.rpartition("/")
    clouds = [await cloud_named(client, cloud)] if cloud else await client.list_all(SHARED_CLOUD)
    found = [(live, lease) for live in clouds for lease in await leases(client, live) if lease.name == name]
    if not found:
        give_up(f"there is no lease {quote(text)}", "varroa-gitops cloud leases NAME lists them")
    if len(found) > 1:
        give_up(
            "several clouds have a lease of that name",
            f"name one of {some([f'{key_of(x)}/{name}' for x, _ in found])}",
        )
    return found[0]


async def release(client: Client, live: Json, lease: Lease) -> None:
    """With no grace, since a pod on a lost node would otherwise hold its place for ever."""
    user = (await client.create(SELF_SUBJECT_REVIEW, {}))["status"]["userInfo"]["username"]
    options = {"gracePeriodSeconds": 0, "preconditions": {"uid": lease.pod["metadata"]["uid"]}}
    await client.request("DELETE", POD.path(key_of(lease.pod)), body=options)
    await record_event(client, live, "LeaseForced", f"{user} released {lease.name} by force", warning=True)


async def delete(client: Client, name: str, patience: float) -> int:
    """How many leases it still waits for."""
    live = await cloud_named(client, name)
    if is_online(live):
        hint = f"take it offline first: varroa-gitops cloud offline {name}"
        give_up(f"SharedCloud {quote(name)} is online, so it is not deleted", hint, FOUND_ERRORS)
    if (source := source_of(live)) and not is_terminating(live):
        give_up(
            f"git owns SharedCloud {quote(name)}, and would put it back",
            f"remove it from {source}",
            FOUND_ERRORS,
        )
    await client.request(
        "DELETE", SHARED_CLOUD.path(name), body={"preconditions": {"uid": live["metadata"]["uid"]}}
    )
    deadline = time.monotonic() + patience
    while patience and (left := await client.get(SHARED_CLOUD, name)):
        if time.monotonic() > deadline:
            give_up(f"timed out, with {count(status_of(left).leases, 'lease')} still held", code=FOUND_ERRORS)
        await asyncio.sleep(_POLL_SECONDS)
    return 0 if patience else status_of(live).leases
