"""Giving claims their turn, and taking them from holders that have gone silent. It runs on the leader."""

import time

import structlog

from gitops.cluster.context import Context
from gitops.cluster.state import trouble_of
from gitops.features.builds.claims import next_to_run
from gitops.features.builds.store import Claims
from gitops.kube import apis
from gitops.kube.controller import existence
from gitops.kube.delete import delete
from gitops.kube.errors import ApiError
from gitops.model import names
from gitops.objects import Json, annotations_of, key_of

_LOOK_SECONDS = 1

log = structlog.get_logger()


class ClaimScheduler:
    def __init__(self, context: Context) -> None:
        self._context, self._claims = context, context.the(Claims)
        self._heard: dict[str, tuple[str, float]] = {}
        self._looked = 0.0
        turns = context.controller("claims", self._give_turns, is_awaited=False, with_once=False)
        turns.watch(self._claims.records, lambda record: [names.CLAIM_LEDGER], when=annotations_of)
        for cache in (self._claims.ledgers, *context.state.caches.values()):
            turns.watch(cache, self._ledger_if_in_use)
        self._heartbeats = context.controller("heartbeats", self._listen, is_awaited=False, with_once=False)
        self._heartbeats.watch(self._claims.records, lambda record: [names.CLAIM_LEDGER], when=existence)

    def _ledger_if_in_use(self, obj: Json) -> list[str]:
        return [names.CLAIM_LEDGER] if self._claims.records.objects or self._claims.running else []

    async def _give_turns(self, key: str) -> None:
        claims, client = self._claims, self._context.client
        # The write below fails unless this is still the ledger.
        ledger, before = claims.ledger, claims.running
        # Its cache may be ahead of the Leases', and a holder that is not seen yet still has its slot.
        for name, uid in before.items():
            cached = claims.records.get(f"{claims.home}/{name}")
            is_seen = cached and cached["metadata"]["uid"] == uid
            if not is_seen and (live := await client.get(apis.LEASE, f"{claims.home}/{name}")):
                claims.records.observe(live)
        records = {
            record["metadata"]["name"]: (record, claim) for record, claim in claims if not claim.has_ended
        }
        holders = {
            name: claim
            for name, (record, claim) in records.items()
            if before.get(name) == record["metadata"]["uid"] and not claim.awaits_jenkins
        }
        waiters = {name: claim for name, (_, claim) in records.items() if name not in holders}
        turns = next_to_run(holders, waiters, self._context.state.policy)
        running = {name: records[name][0]["metadata"]["uid"] for name in [*holders, *turns]}
        if running == before:
            return
        if ledger:
            metadata = {
                field: ledger["metadata"][field]
                for field in ("name", "namespace", "labels", "resourceVersion")
            }
            written = await client.replace(apis.CONFIG_MAP, ledger | {"metadata": metadata, "data": running})
        else:
            metadata = {
                "name": names.CLAIM_LEDGER,
                "namespace": claims.home,
                "labels": {names.CLAIM_LABEL: "true"},
            }
            written = await client.create(apis.CONFIG_MAP, {"metadata": metadata, "data": running})
        claims.ledgers.observe(written)

    async def _listen(self, ledger: str) -> None:
        """Silence is timed by our own clock, and only while we could have heard. An outage takes no slot."""
        now, looked, before = time.monotonic(), self._looked, self._heard
        self._looked, self._heard = now, {}
        if self._claims.records.objects:
            self._heartbeats.add_after(ledger, _LOOK_SECONDS)
        if trouble_of(self._claims.informers) or now - looked > 3 * _LOOK_SECONDS:
            return
        for record, claim in self._claims:
            key, version = key_of(record), record["metadata"]["resourceVersion"]
            self._heard[key] = before[key] if key in before and before[key][0] == version else (version, now)
            # We follow a job that we start until it ends. Its outcome then stays for a while, to be read.
            if now - self._heard[key][1] > claim.ttl and (claim.has_ended or not claim.start):
                await self._drop(record)
        self._looked = time.monotonic()

    async def _drop(self, record: Json) -> None:
        try:
            await delete(self._context.client, self._claims.records, record)
        except ApiError as error:
            log.warning("claim not dropped", record=key_of(record), error=str(error))
        else:
            log.info("claim lapsed", record=key_of(record))
