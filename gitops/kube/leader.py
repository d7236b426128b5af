"""One writer at a time, by a Lease."""

import asyncio
import contextlib
import socket
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import structlog

from gitops.kube.apis import LEASE
from gitops.kube.client import Client
from gitops.kube.errors import ApiError
from gitops.objects import Json, annotations_of

LEASE_SECONDS = 30

log = structlog.get_logger()


class LeadershipLost(Exception):
    pass


def silence_limit(spec: Json) -> float:
    """After so many seconds with no renewal, a Lease's holder is no longer taken to be running: it has missed three."""
    return max(float(spec.get("leaseDurationSeconds", LEASE_SECONDS)) * 0.3 + 1, 5)


class Leadership:
    def __init__(self, client: Client, namespace: str, name: str, seconds: int = LEASE_SECONDS) -> None:
        self.identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._client, self._namespace, self._name, self._seconds = client, namespace, name, seconds
        # The leader stops a third of the lease before anyone may take it, which outlasts a write in flight.
        self._term, self._retry = seconds * 2 / 3, seconds / 10
        self.annotations: dict[str, str] = {}
        """The Lease's. What the leader puts here reaches the other replicas with its next renewal."""
        self._valid_until = self._heard_until = 0.0
        self._is_watching = False
        """Whether the last look succeeded. After a gap, a renewal that is new to us may be long past."""
        self._seen: tuple[Json, float] = ({}, 0.0)

    @property
    def is_held(self) -> bool:
        return time.monotonic() < self._valid_until

    @property
    def has_leader(self) -> bool:
        """The first sight of a Lease proves nothing, since a dead holder's looks the same. A renewal does."""
        return time.monotonic() < self._heard_until

    @property
    def renewed(self) -> datetime | None:
        """When another holder last wrote the Lease, by its own clock."""
        moment = self._seen[0].get("renewTime")
        return datetime.fromisoformat(moment) if moment else None

    def may_write(self, path: str) -> bool:
        return self.is_held or path.startswith(LEASE.path(f"{self._namespace}/"))

    async def acquire(self, *, patient: bool = True) -> None:
        """Without patience it waits only for a leader that has died."""
        first_seen: Json = {}
        while not await self._try_to_hold(self._client):
            first_seen, latest = first_seen or self._seen[0], self._seen[0]
            if not patient and latest != first_seen and latest.get("holderIdentity"):
                raise LeadershipLost(f"another controller, {latest['holderIdentity']}, is running")
            await asyncio.sleep(self._retry)
        log.info("became the leader", identity=self.identity)

    async def keep(self, annotations: Callable[[], dict[str, str]]) -> None:
        """Renews for as long as it can, and then raises.

        It does so from a thread with an event loop and a connection of its own, where no pass can hold it up.
        """
        stop = threading.Event()

        async def renew() -> None:
            async with self._client.reconnect() as client:
                while not stop.wait(self._retry) and self.is_held:
                    self.annotations = self.annotations | annotations()
                    await self._try_to_hold(client)

        with ThreadPoolExecutor(1, "lease") as thread:
            renewing = asyncio.get_running_loop().run_in_executor(thread, lambda: asyncio.run(renew()))
            try:
                await asyncio.shield(renewing)
            finally:
                stop.set()
                await asyncio.wait([renewing])
        raise LeadershipLost("the lease could not be renewed")

    async def release(self) -> None:
        """Lets another replica start at once. Call it only when every writer has stopped."""
        self._valid_until = 0.0
        with contextlib.suppress(ApiError, TimeoutError):
            async with asyncio.timeout(self._retry):
                lease = await self._client.get(LEASE, f"{self._namespace}/{self._name}")
                if lease and lease["spec"].get("holderIdentity") == self.identity:
                    await self._client.replace(
                        LEASE, lease | {"spec": lease["spec"] | {"holderIdentity": ""}}
                    )

    async def _try_to_hold(self, client: Client) -> bool:
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._term / 2):
                held = await self._write(client)
        except (ApiError, TimeoutError) as error:
            log.warning("lease not written", error=str(error) or "timed out")
            self._heard_until, self._is_watching = 0.0, False
            return False
        self._is_watching = True
        self._valid_until = started + self._term if held else 0.0
        if held:
            self._heard_until = started + silence_limit({"leaseDurationSeconds": self._seconds})
        return held

    async def _write(self, client: Client) -> bool:
        lease = await client.get(LEASE, f"{self._namespace}/{self._name}")
        spec: Json = lease.get("spec", {}) if lease else {}
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        mine = {"holderIdentity": self.identity, "leaseDurationSeconds": self._seconds, "renewTime": now}
        if (holder := spec.get("holderIdentity")) != self.identity:
            self.annotations = dict(annotations_of(lease)) if lease else {}
            # Expiry is judged by our own clock, from when the record was last seen to change.
            if spec != self._seen[0]:
                if holder and holder != self._seen[0].get("holderIdentity"):
                    log.info("waiting for the leader", leader=holder)
                is_alive = holder and self._is_watching and holder == self._seen[0].get("holderIdentity")
                self._heard_until = time.monotonic() + silence_limit(spec) if is_alive else 0.0
                self._seen = (spec, time.monotonic())
            if holder and time.monotonic() - self._seen[1] < spec.get("leaseDurationSeconds", self._seconds):
                return False
            mine |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        if lease:
            await client.replace(
                LEASE,
                lease
                | {"spec": spec | mine, "metadata": lease["metadata"] | {"annotations": self.annotations}},
            )
        else:
            await client.create(
                LEASE, {"metadata": {"name": self._name, "namespace": self._namespace}, "spec": mine}
            )
        return True
