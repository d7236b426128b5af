"""Keeping each tenant's record of slots up with what its cells report. The scheduler calls it in its one pass."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import structlog

from gitops.cluster import metrics
from gitops.cluster.context import Context
from gitops.features.builds.cell_data import digest_of
from gitops.features.builds.cell_queues import CellQueues
from gitops.features.builds.claims import Claim
from gitops.features.builds.effects import supports_in
from gitops.features.builds.slots import (
    Contenders,
    OnCell,
    Slots,
    contenders,
    eligible,
    unheard,
    updated,
)
from gitops.features.builds.store import SLOTS_KEY, Claims
from gitops.kube import apis
from gitops.kube.delete import delete
from gitops.kube.errors import ApiError
from gitops.model import names
from gitops.model.team import Pipelines
from gitops.objects import Json, annotations_of, key_of

BATCH_SECONDS = 0.5
_BATCH = 10

log = structlog.get_logger()


@dataclass
class Tenant:
    """One tenant in one pass. A write fails unless `record` is still what the cluster has."""

    name: str
    record: Json | None
    stored: Slots
    slots: Slots
    builds: Contenders
    waiters: dict[str, Claim]


class SlotKeeper:
    def __init__(self, context: Context) -> None:
        self._client, self._state, self._claims = context.client, context.state, context.the(Claims)
        self._queues = context.the(CellQueues)
        self._changed: dict[str, None] = {}
        self._batch_at = 0.0

    @property
    def has_work(self) -> bool:
        return bool(self._changed)

    def note(self, team: str) -> None:
        self._changed[team] = None

    def batch(self) -> list[str]:
        """The tenants whose records may be written now: a few, and those that have waited longest."""
        if not self._changed or time.monotonic() - self._batch_at < BATCH_SECONDS:
            return []
        self._batch_at, teams = time.monotonic(), list(self._changed)[:_BATCH]
        for team in teams:
            del self._changed[team]
        return teams

    def tenant(self, team: str, running: Mapping[str, Claim]) -> Tenant:
        record, stored = self._claims.slots_record(team), self._claims.slots_of(team)
        pipelines, seats = self._state.policy(team), self._state.status(team).placement
        forced = annotations_of(record or {"metadata": {}}).get(names.FREE_CELL_ANNOTATION)
        slots = self._present(team, stored, forced)
        builds, limits = contenders(team, slots, running), pipelines or Pipelines()
        unsure = unheard(slots, limits, seats, supports_in(self._state.caches["Cell"].objects, seats))
        return Tenant(team, record, stored, slots, builds, eligible(builds, slots, limits, unsure))

    def _present(self, team: str, stored: Slots, forced: str | None) -> Slots:
        if not self._state.has_team(team):
            return Slots()
        pipelines, cells = self._state.policy(team), dict(stored.cells)
        seats = {seat.key for seat in self._state.status(team).placement}
        limits = pipelines.concurrency_limits if pipelines else []
        if forced:
            cells[forced] = OnCell(loaded=[digest_of(limit) for limit in limits], is_silent=True)
        for cell in cells.keys() & self._queues.silent:
            cells[cell] = cells[cell].model_copy(update={"is_silent": True})
        for cell, sighting in self._queues.of_team(team).items():
            cells[cell] = updated(cells.get(cell, OnCell()), sighting, pipelines)
        return Slots(
            cells={
                cell: each
                for cell, each in sorted(cells.items())
                if cell in self._state.caches["Cell"].objects
                and (each.holders or (cell in seats and (each.waiting or limits)))
            }
        )

    async def store(self, tenant: Tenant, slots: Slots, *, even_unchanged: bool = False) -> bool:
        """Whether it is stored. One tenant's failure stops no other's, and is tried again."""
        is_forced = tenant.record and names.FREE_CELL_ANNOTATION in annotations_of(tenant.record)
        is_due = (even_unchanged or is_forced or not slots.cells) and tenant.record
        if slots == tenant.stored and not is_due:
            return True
        try:
            tenant.record, tenant.stored = await self._write(tenant, slots), slots
        except ApiError as error:
            log.warning("slots not stored", team=tenant.name, error=str(error))
            self.note(tenant.name)
            return False
        metrics.WRITES.labels("ConfigMap", "slots").inc()
        for cell, each in slots.cells.items():
            if not each.is_silent and any(build.is_owed_permit for build in each.holders):
                self._queues.ask_soon(cell)
        return True

    async def _write(self, tenant: Tenant, slots: Slots) -> Json | None:
        cache, record = self._claims.ledgers, tenant.record
        data = {SLOTS_KEY: slots.model_dump_json(exclude_defaults=True)}
        if not record:
            metadata = {
                "name": names.slots(tenant.name),
                "namespace": self._claims.home,
                "labels": {names.CLAIM_LABEL: "true"},
            }
            return cache.observe(
                await self._client.create(apis.CONFIG_MAP, {"metadata": metadata, "data": data})
            )
        if not slots.cells:
            await delete(self._client, cache, record)
            return None
        version = record["metadata"]["resourceVersion"]
        annotations = {names.FREE_CELL_ANNOTATION: None, names.AFTER_ANNOTATION: version}
        patch = {"metadata": {"resourceVersion": version, "annotations": annotations}, "data": data}
        return cache.observe(await self._client.patch(apis.CONFIG_MAP, key_of(record), patch))
