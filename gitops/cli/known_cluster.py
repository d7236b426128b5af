"""The cluster as it is now, for `explain` and `cell` to answer from."""

import asyncio
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from gitops.bundles.content import Content
from gitops.cli.cluster_access import run_against_cluster
from gitops.cli.exits import give_up
from gitops.cli.member_access import run_about_team
from gitops.cluster import apis as ours
from gitops.cluster.clouds import status_of
from gitops.cluster.state import ClusterState
from gitops.cluster.stored_content import unpack
from gitops.features.builds.effects import Effect, effects_for
from gitops.features.cells.job_data import bundles_for
from gitops.kube import apis
from gitops.kube.client import Client
from gitops.kube.errors import ApiError
from gitops.model import names
from gitops.model.base import Resource
from gitops.model.cell import Cell
from gitops.model.codes import Code
from gitops.model.constraints import DNS_LABEL
from gitops.model.diagnostics import Diagnostic, Origin, quote
from gitops.model.settings import PlatformSettings
from gitops.model.shared_cloud import SharedCloudStatus
from gitops.model.team import Pipelines, Team, TeamStatus
from gitops.objects import Json
from gitops.repo.manifests import Manifest
from gitops.repo.repository import without_commit
from gitops.rules import validation
from gitops.sync.decide import SyncPlan, decide

R = TypeVar("R", bound=Resource)

_CONFLICTS = (
    Code.NAMESPACE_CLAIMED,
    Code.NAMESPACE_PROTECTED,
    Code.NAMESPACE_NOT_DEPLOYABLE,
    Code.NAME_RESERVED,
    Code.UNKNOWN_ROLE,
)


@dataclass
class FromCluster:
    kubeconfig: Path | None
    context: str | None
    home: str
    _about: str | None = None
    """The Team that was last asked for."""

    @cached_property
    def _decided(self) -> SyncPlan | None:
        """The decision on a repo that holds just what the cluster has. None for a user who may not list all that."""

        async def read(client: Client) -> SyncPlan | None:
            state = ClusterState(client, self.home)
            try:
                for cache in (*state.caches.values(), state.stored_records):
                    await cache.fill()
            except ApiError as error:
                if error.status != 403:
                    raise
                return None
            present = state.copy()
            manifests = (
                Manifest(live.resource, live.obj, Origin("", {}), list(live.faults))
                for objects in present.objects.values()
                for _, live in sorted(objects.items())
            )
            return decide(without_commit(manifests), present, {})

        return run_against_cluster(read, self.kubeconfig, self.context)

    def _judged(self, kind: type[R], live: Json) -> tuple[R, list[Diagnostic]]:
        resource, faults = validation.read(kind, live)
        if not faults and self._decided:
            found = self._decided.holds.blocked.get((kind.__name__, resource.key), [])
            faults = [replace(fault, file=None, line=None) for fault in found]
        elif not faults:
            # The controller has judged it by the same rules.
            problems = (each for each in live.get("status", {}).get("problems", []) if "file" not in each)
            faults = [
                Diagnostic(Code(each["reason"]), each["message"], each.get("field"), each.get("hint"))
                for each in problems
                if each["reason"] in _CONFLICTS
            ]
        return resource, faults

    def _get(self, api: apis.Api, *keys: str) -> list[Json | None]:
        async def read(client: Client) -> list[Json | None]:
            return await asyncio.gather(*(client.get(api, key) for key in keys))

        return run_about_team(read, self._about, self.kubeconfig, self.context)

    def _list(self, api: apis.Api) -> list[Json]:
        return run_about_team(lambda client: client.list_all(api), self._about, self.kubeconfig, self.context)

    def every(self, kind: type[R]) -> list[tuple[R, list[Diagnostic]]]:
        return [self._judged(kind, each) for each in self._list(ours.BY_KIND[kind.__name__])]

    def _live_team(self, name: str) -> Json:
        self._about = name
        if not DNS_LABEL.accepts(name) or not (live := self._get(ours.TEAM, name)[0]):
            give_up(f"there is no Team {quote(name)}")
        return live

    def team(self, name: str) -> tuple[Team, list[Diagnostic]]:
        return self._judged(Team, self._live_team(name))

    def settings(self) -> tuple[PlatformSettings, list[Diagnostic]]:
        [live] = self._get(ours.PLATFORM_SETTINGS, names.SINGLETON)
        return self._judged(PlatformSettings, live) if live else (PlatformSettings(), [])

    def contents(self, team: Team) -> tuple[Content, Content, list[str] | None]:
        status = self._live_team(team.name).get("status", {})
        bundles = (status.get("bundle", ""), names.fleet_bundle(self.home))
        stored = self._get(apis.CONFIG_MAP, *(f"{self.home}/{names.bundle_config(key)}" for key in bundles))
        own, fleet = (unpack(Content, each) if each else Content() for each in stored)
        if own is None or fleet is None:
            give_up("the stored content of a bundle cannot be read", "the next sync writes it again")
        return own, fleet, status.get("credentials", [])

    def contents_for(self, cell: Cell) -> list[Content] | None:
        """As `FromRepo` has it."""
        if not self._decided:
            return None
        teams = (team for team, _ in self.every(Team))
        keys = (
            f"{self.home}/{names.bundle_config(key)}"
            for key in bundles_for(cell, teams, self.settings()[0].spec)
        )
        return [unpack(Content, each) or Content() for each in self._get(apis.CONFIG_MAP, *keys) if each]

    def effects(self, team: Team) -> dict[str, Effect] | None:
        async def read(client: Client) -> dict[str, Effect]:
            status = TeamStatus.read_back((await client.get(ours.TEAM, team.name) or {}).get("status", {}))
            try:
                cells = {seat.key: await client.get(ours.CELL, seat.key) for seat in status.placement}
            except ApiError as error:
                if error.status != 403:
                    raise
                cells = {}
            pipelines = team.spec.pipelines or Pipelines()
            return effects_for(pipelines, status, cells)

        return run_about_team(read, team.name, self.kubeconfig, self.context)

    def clouds(self) -> dict[str, SharedCloudStatus]:
        return {each["metadata"]["name"]: status_of(each) for each in self._list(ours.SHARED_CLOUD)}
