"""The facts, from watch caches. Every question is answered from memory."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any, TypeVar

from gitops.bundles.content import Content
from gitops.bundles.pod_templates import name_stems
from gitops.cluster import apis
from gitops.cluster.clouds import CloudCache
from gitops.cluster.compaction import compacted, with_shared_conditions
from gitops.cluster.derived import Derived, read_as
from gitops.cluster.evidence import Evidence
from gitops.cluster.snapshot import ClusterSnapshot, Live
from gitops.cluster.stored_content import from_config_map, unpack
from gitops.cluster.verdict import Verdict
from gitops.kube import apis as kube
from gitops.kube.client import Client
from gitops.kube.clock import Clock
from gitops.kube.informer import Informer
from gitops.model import names
from gitops.model.base import Resource
from gitops.model.cell import Cell
from gitops.model.cell_index import Cells
from gitops.model.codes import Code
from gitops.model.composed_bundle import ComposedBundle, InputStatus
from gitops.model.config_repo import ConfigRepo
from gitops.model.diagnostics import Diagnostic, is_within, quote
from gitops.model.environment import Environment
from gitops.model.environment_template import EnvironmentTemplate
from gitops.model.git_urls import parse_git_url
from gitops.model.namespace_records import NamespaceRecord, NamespaceRecords
from gitops.model.policy_index import Policies
from gitops.model.role_binding import VarroaRoleBinding
from gitops.model.seats import ACTIVE, recount
from gitops.model.settings import PlatformSettings, SettingsSpec
from gitops.model.shared_cloud import SharedCloud, SharedCloudStatus
from gitops.model.team import Pipelines, Seat, Team, TeamStatus
from gitops.model.team_policy import TeamPolicy
from gitops.objects import Json, annotations_of, is_terminating, key_of, labels_of
from gitops.rules import validation
from gitops.rules.kinds import KINDS

R = TypeVar("R", bound=Resource)

_DEFAULT_SETTINGS = SettingsSpec()
_NO_STATUS = TeamStatus()


class ClusterState:
    def __init__(
        self,
        client: Client,
        home: str,
        clock: Clock | None = None,
        *,
        slim: Callable[[Json], Json] = with_shared_conditions,
    ) -> None:
        """`slim` gives what is kept of each object of our own kinds."""
        self.home, self._clock = home, clock or Clock()
        self.caches = {kind: Informer(client, api, slim=slim) for kind, api in apis.BY_KIND.items()}
        self.namespaces = Informer(client, kube.NAMESPACE)
        self.stored = Informer(client, kube.CONFIG_MAP, namespace=home, selector=names.BUNDLE_LABEL)
        self.stored_records = Informer(client, kube.CONFIG_MAP, namespace=home, selector=names.RECORD_LABEL)
        self.informers = [*self.caches.values(), self.namespaces, self.stored, self.stored_records]
        self.namespace_records = NamespaceRecords()
        self.stored_records.on_change(self._record_changed)

        self._readers: dict[str, Derived[Any]] = {
            name: read_as(kind, self.caches[name]) for name, kind in KINDS.items()
        }
        teams, self.teams = self.caches["Team"], self.parsed(Team)
        self.bundles, self.all_cells = self.parsed(ComposedBundle), self.parsed(Cell)
        self.repos, self._settings = self.parsed(ConfigRepo), self.parsed(PlatformSettings)
        self.role_bindings = self.parsed(VarroaRoleBinding)
        self.environments, self.environment_templates = (
            self.parsed(Environment),
            self.parsed(EnvironmentTemplate),
        )
        self.clouds = CloudCache(self.parsed(SharedCloud))
        self._live = {
            kind: _with_objects(reader) for kind, reader in self._readers.items() if kind != "ConfigRepo"
        }
        self._namespaces = Derived(self.namespaces, lambda namespace: namespace)
        self._contents = Derived(self.stored, from_config_map)
        self._statuses = Derived(teams, lambda team: compacted(TeamStatus.read_back(team.get("status", {}))))

        self.environments_by_team = self.caches["Environment"].index(
            lambda live: [live.get("status", {}).get("team", "")]
        )
        self.teams_listing = teams.index(lambda team: team["spec"].get("namespaces", []))
        self._extending = teams.index(lambda team: name_stems(key_of(team)))
        self._seats: dict[str, list[Seat]] = {}
        self._reserved: set[str] = set()
        self.seats_in_files: Callable[[str], list[Seat]] = lambda team: []
        """Where a tenant is by the files on the cells, for one whose status has been lost."""
        self.loads: dict[str, int] = {}
        teams.on_change(self._recount)
        self._holders: dict[str, str] | None = None
        teams.on_change(self._forget_holders)
        self.caches["TeamPolicy"].on_change(self._forget_policies)
        self._cells: Cells | None = None
        for kind in ("Cell", "Team", "PlatformSettings"):
            self.caches[kind].on_change(self._forget_cells)

    @property
    def trouble(self) -> str | None:
        return trouble_of(self.informers)

    def parsed(self, kind: type[R]) -> Derived[tuple[R, list[Diagnostic]]]:
        """Each object of the kind as a model, with the faults that show in it alone."""
        return self._readers[kind.__name__]

    def verdict(
        self, evidence: Evidence | None = None, sees: Callable[[str | None], bool] = lambda team: True
    ) -> Verdict:
        """It reads the caches as it goes, so keep it for one step of the event loop only."""
        teams, cells = self.caches["Team"].objects, self.caches["Cell"].objects
        repo, clouds = self.caches["ConfigRepo"].get(names.SINGLETON), self.caches["SharedCloud"].objects
        return Verdict(repo, teams, cells, evidence, sees, clouds)

    def copy(self) -> ClusterSnapshot:
        repo = self.caches["ConfigRepo"].get(names.SINGLETON) or {"metadata": {}}
        if self._holders is None:
            self._holders = {ns: holder for ns in self.teams_listing.values() if (holder := self.holder(ns))}
        return ClusterSnapshot(
            home=self.home,
            config_host=self.config_host,
            settings=self.settings,
            objects={kind: live.copy() for kind, live in self._live.items()},
            holders=self._holders,
            namespaces=self._namespaces.copy(),
            stored=self._contents.copy(),
            namespace_records=self.namespace_records.copy(),
            held_deletions=repo.get("status", {}).get("heldDeletions", []),
            released_revision=repo.get("status", {}).get("releasedRevision"),
            approval=annotations_of(repo).get(names.APPROVED_ANNOTATION),
            today=self.today,
        )

    @property
    def settings(self) -> SettingsSpec:
        found = self._settings.get(names.SINGLETON)
        return found[0].spec if found else _DEFAULT_SETTINGS

    @property
    def settings_faults(self) -> list[Diagnostic]:
        """Guessing at invalid settings could hand out a protected namespace, so nothing is done on them."""
        found = self._settings.get(names.SINGLETON)
        faults = [*found[1], *validation.conflicts(found[0], self)] if found else []
        return [Diagnostic(Code.SETTINGS_INVALID, f"PlatformSettings: {fault.text}") for fault in faults]

    @property
    def policies(self) -> Policies:
        return self._judged_policies[0]

    @cached_property
    def _judged_policies(self) -> tuple[Policies, list[tuple[TeamPolicy, list[Diagnostic]]]]:
        """The valid ones, and the others with their faults."""
        found = self.parsed(TeamPolicy).values()
        return Policies(policy for policy, faults in found if not faults), [each for each in found if each[1]]

    def _forget_policies(self, old: Json | None, new: Json | None) -> None:
        if not (old and new) or old["spec"] != new["spec"]:
            vars(self).pop("_judged_policies", None)

    def policy_faults(self, labels: Mapping[str, str] | None) -> list[Diagnostic]:
        """Of the invalid policies that may select a Team with these labels, or with None any Team.

        An invalid policy is not an absent one, so nothing that it may govern is changed.
        """
        return [
            Diagnostic(Code.POLICY_INVALID, f"TeamPolicy {quote(policy.name)}: {faults[0].text}")
            for policy, faults in self._judged_policies[1]
            if (
                labels is None
                or any(is_within(fault.field, "spec.teamSelector") for fault in faults)
                or policy.spec.team_selector.matches(labels)
            )
        ]

    @property
    def today(self) -> date:
        return self._clock.now().date()

    def labels(self, team: str) -> Mapping[str, str] | None:
        return labels_of(live) if (live := self.caches["Team"].get(team)) else None

    def lacks_pod_security(self, namespace: str) -> bool:
        live = self.namespaces.get(namespace)
        return live is not None and names.POD_SECURITY_LABEL not in labels_of(live)

    @property
    def config_host(self) -> str:
        found = self.repos.get(names.SINGLETON)
        url = parse_git_url(found[0].spec.url) if found else None
        return url.host if url else ""

    @property
    def cells(self) -> Cells:
        if self._cells is None:
            deployable = self.settings.deployable_namespaces
            valid = (
                cell for cell, faults in self.all_cells.values() if not faults and self.has_cell(cell.key)
            )
            self._cells = Cells(
                c for c in valid if c.metadata.namespace in deployable or self.holder(c.metadata.namespace)
            )
        return self._cells

    def _forget_cells(self, old: Json | None, new: Json | None) -> None:
        """Which of them are valid depends on the specs of Cells, Teams and the settings."""
        if not (old and new) or old["spec"] != new["spec"] or is_terminating(new):
            self._cells = None

    def _forget_holders(self, old: Json | None, new: Json | None) -> None:
        def basis(team: Json | None) -> object:
            parts = ("spec", "status")
            return team and [
                team["metadata"]["uid"],
                *(team.get(each, {}).get("namespaces") for each in parts),
            ]

        if basis(old) != basis(new):
            self._holders = None

    def holder(self, namespace: str) -> str | None:
        """Of the Teams that list it, the one whose status already has it, else the oldest."""

        def precedence(name: str) -> tuple[bool, str]:
            created: str = self.caches["Team"].objects[name]["metadata"]["creationTimestamp"]
            return namespace not in self.status(name).namespaces, created

        teams_listing = self.teams_listing[namespace]
        return (
            min(teams_listing, key=precedence) if len(teams_listing) > 1 else next(iter(teams_listing), None)
        )

    def rival(self, team: str, namespace: str) -> str | None:
        holder = self.holder(namespace)
        return holder if holder != team else None

    def is_listed(self, namespace: str) -> bool:
        return bool(self.teams_listing[namespace])

    def is_a_strangers(self, namespace: str) -> bool:
        live, record = self.namespaces.get(namespace), self.namespace_records.by_namespace.get(namespace)
        return live is not None and not (record and (not record.uid or record.is_of(live)))

    def environment_template(self, name: str) -> tuple[EnvironmentTemplate, list[Diagnostic]] | None:
        return self.environment_templates.get(name)

    def team(self, name: str) -> Team | None:
        found = self.teams.get(name)
        return found[0] if found and not found[1] and not validation.conflicts(found[0], self) else None

    @property
    def cloud_statuses(self) -> dict[str, SharedCloudStatus]:
        return self.clouds.statuses

    def may_be_lent(self, namespace: str) -> bool:
        live = self.namespaces.get(namespace)
        return live is None or names.CLOUD_LABEL in labels_of(live)

    def has_cloud(self, name: str) -> bool:
        return name in self.caches["SharedCloud"].objects

    def cloud_in(self, namespace: str) -> str | None:
        return self.clouds.holder(namespace)

    def incumbent(self, namespace: str) -> str | None:
        return next(
            (name for name in self.teams_listing[namespace] if namespace in self.status(name).namespaces),
            None,
        )

    def is_settled_tenant(self, name: str) -> bool:
        return self.status(name).agent_namespace is not None

    def has_team(self, name: str) -> bool:
        return name in self.caches["Team"].objects

    def has_cell(self, key: str) -> bool:
        cell = self.caches["Cell"].get(key)
        return cell is not None and not is_terminating(cell)

    def has_namespace(self, name: str) -> bool:
        namespace = self.namespaces.get(name)
        return namespace is not None and not is_terminating(namespace)

    def has_bundle(self, key: str) -> bool:
        # A ComposedBundle from git can be created only after its Team has made its namespace.
        return key in self.caches["ComposedBundle"].objects or self.has_bundle_from_git(key)

    def has_bundle_from_git(self, key: str) -> bool:
        stored = self.stored_content(key)
        return stored is not None and names.SOURCE_ANNOTATION in annotations_of(stored)

    def stored_content(self, key: str) -> Json | None:
        return self.stored.get(f"{self.home}/{names.bundle_config(key)}")

    def content(self, key: str) -> Content | None:
        stored = self._contents.get(f"{self.home}/{names.bundle_config(key)}")
        return stored.content if stored else None

    def inputs(self, key: str | None) -> list[InputStatus] | None:
        """Those in other repositories, as the bundle's stored content has them."""
        stored = self._contents.get(f"{self.home}/{names.bundle_config(key)}") if key else None
        return list(stored.inputs) if stored and stored.inputs else None

    def unreadable(self, *keys: str | None) -> list[Diagnostic]:
        """For each of these bundles whose content is stored and cannot be read."""
        hint = "it is written again when git can be read and the bundle has no fault"
        return [
            Diagnostic(
                Code.CONTENT_UNREADABLE, f"the stored content of {quote(key)} cannot be read", hint=hint
            )
            for key in dict.fromkeys(keys)
            if key and self.stored_content(key) and not self.content(key)
        ]

    def credentials(self, team: str) -> list[str] | None:
        return self.status(team).credentials if self.has_team(team) else None

    def policy(self, team: str) -> Pipelines | None:
        """None unless it is a valid tenant."""
        found = self.team(team)
        return found.spec.pipelines if found else None

    def cell_to_call(self, team: str) -> Cell | None:
        """The first of the tenant's active cells that has an API token."""
        seats = (seat.key for seat in self.status(team).placement if seat.role == ACTIVE)
        cells = (cell for cell, faults in filter(None, map(self.all_cells.get, seats)) if not faults)
        return next((cell for cell in cells if cell.spec.api_token_secret_ref), None)

    def status(self, team: str) -> TeamStatus:
        status = self._statuses.get(team) or _NO_STATUS
        seats = self._seats[team] if team in self._reserved else status.placement or self.seats_in_files(team)
        return status if seats == status.placement else status.model_copy(update={"placement": seats})

    def namesakes(self, team: str) -> Sequence[Team]:
        found = filter(None, map(self.teams.get, [*name_stems(team), *self._extending[team]]))
        return [other for other, faults in found if not faults]

    def reserve(self, team: str, seats: list[Seat]) -> None:
        """Counts seats from the moment they are chosen, so that no two Teams take a cell's last one."""
        self._reserved.add(team)
        self._seat(team, seats)

    def release(self, team: str) -> None:
        """From now on the Team's status tells its seats again."""
        self._reserved.discard(team)
        self._seat(team, self.status(team).placement if self.has_team(team) else [])

    def _record_changed(self, old: Json | None, new: Json | None) -> None:
        """A damaged record is no record, and its namespace then counts as somebody else's."""
        if old:
            self.namespace_records.drop(old["metadata"]["name"].removeprefix(names.namespace_record("")))
        if (
            new
            and (record := unpack(NamespaceRecord, new))
            and new["metadata"]["name"] == names.namespace_record(record.namespace)
        ):
            self.namespace_records.put(record)

    def _recount(self, old: Json | None, new: Json | None) -> None:
        name = key_of(new or old or {})
        if name not in self._reserved:
            self.release(name)

    def _seat(self, team: str, seats: list[Seat]) -> None:
        recount(self.loads, self._seats.pop(team, []), seats)
        if seats or team in self._reserved:
            self._seats[team] = seats


def _with_objects(reader: Derived[Any]) -> Derived[Live]:
    return Derived(reader.cache, lambda obj: Live(obj, *reader.get(key_of(obj)) or ()))


def trouble_of(informers: Sequence[Informer]) -> str | None:
    """Why the caches may be behind the cluster."""
    return next((f"{each.api.plural}: {each.trouble}" for each in informers if each.trouble), None)
