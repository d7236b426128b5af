"""The facts as they will be once a repo is synced, and which of its manifests are blocked."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gitops.core import validation
from gitops.core.cells import Cells
from gitops.core.codes import Code
from gitops.core.content import Content
from gitops.core.diagnostics import Diagnostic
from gitops.core.manifests import Manifest
from gitops.core.placement import recount
from gitops.core.pod_templates import name_stems
from gitops.core.repository import Repository
from gitops.core.rules.clouds import change_is_made_offline
from gitops.core.tenancy import Tenancies
from gitops.model import names
from gitops.model.cell import Cell
from gitops.model.environment_template import EnvironmentTemplate
from gitops.model.settings import PlatformSettings, SettingsSpec
from gitops.model.shared_cloud import SharedCloud, SharedCloudStatus
from gitops.model.team import Seat, Team, TeamStatus

_NO_STATUS = TeamStatus()


@dataclass(frozen=True)
class PresentCloud:
    cloud: SharedCloud
    is_online: bool
    holds: str | None
    """The namespace that it has been given."""
    is_from_git: bool = True


@dataclass(frozen=True)
class Present:
    """What is known of the cluster that the repo goes into. Offline, that is nothing."""

    home: str = names.HOME_NAMESPACE
    config_host: str | None = None
    settings: SettingsSpec = field(default_factory=SettingsSpec)
    """They hold unless the repo has valid ones."""
    holders: Mapping[str, str] = field(default_factory=dict)
    """The Team that holds each namespace now."""
    outsiders: frozenset[str] = frozenset()
    """The Teams that did not come from git, and so stay whatever the repo says."""
    access: Mapping[str, object] | None = None
    """The `access_of` each Team that exists."""
    tenancies: Tenancies = field(default_factory=Tenancies)
    templates: Mapping[str, tuple[EnvironmentTemplate, Sequence[Diagnostic]]] = field(default_factory=dict)
    """The EnvironmentTemplates that did not come from git, each with its faults."""
    clouds: Mapping[str, PresentCloud] = field(default_factory=dict)
    given: frozenset[str] = frozenset()
    """The namespaces that their holders have already been given."""
    tenants: frozenset[str] = frozenset()
    """The Teams that have been given a cloud of their own."""


def access_of(team: Team) -> object:
    return set(team.spec.namespaces), team.spec.role_ref


class RepoFacts:
    def __init__(self, repository: Repository, present: Present) -> None:
        self.home, self.config_host, self.settings = present.home, present.config_host, present.settings
        self.contents: dict[str, Content] = {}
        self.cells = Cells()
        self.tenancies = present.tenancies
        self.cloud_statuses: dict[str, SharedCloudStatus] = {}
        clouds = {cloud.name: cloud for cloud, _ in repository.of_kind(SharedCloud)}
        self._cloud_holders = {cloud.spec.namespace: name for name, cloud in reversed(clouds.items())}
        for name, each in present.clouds.items():
            stays = (
                each.is_online
                or not each.is_from_git
                or (name in clouds and clouds[name].spec.namespace == each.holds)
            )
            if each.holds and stays:
                self._cloud_holders[each.holds] = name
        self._repository, self._present = repository, present
        self._statuses: dict[str, TeamStatus] = {}
        self.loads: dict[str, int] = {}
        self._claimants: dict[str, list[str]] = defaultdict(list)
        self._namesakes: dict[str, list[Team]] = defaultdict(list)

        self._settings_are_blocked = False
        for settings, manifest in repository.of_kind(PlatformSettings):
            self._settings_are_blocked = bool(self.faults(manifest))
            self.settings = self.settings if self._settings_are_blocked else settings.spec
        teams = {team.name: team for team, _ in repository.of_kind(Team)}
        for team in teams.values():
            for namespace in dict.fromkeys(team.spec.namespaces):
                self._claimants[namespace].append(team.name)
            for stem in filter(teams.__contains__, name_stems(team.name)):
                self._namesakes[stem].append(team)
                self._namesakes[team.name].append(teams[stem])
        self.cells = Cells(cell for cell, manifest in repository.of_kind(Cell) if not self.faults(manifest))

    def faults(self, manifest: Manifest) -> list[Diagnostic]:
        """Why the manifest is blocked."""
        resource, access = manifest.resource, self._present.access
        faults = [*manifest.faults, *validation.conflicts(resource, self)]
        # The settings that were meant may protect the namespace, or narrow the role.
        if (
            self._settings_are_blocked
            and isinstance(resource, Team)
            and access is not None
            and access.get(resource.name) != access_of(resource)
        ):
            message = "no new namespace or role is granted while the repo's PlatformSettings are invalid"
            faults.append(Diagnostic(Code.SETTINGS_INVALID, message, "spec.namespaces"))
        if (
            isinstance(resource, SharedCloud)
            and (live := self._present.clouds.get(resource.name))
            and live.is_online
        ):
            faults += [] if faults else change_is_made_offline(resource, live.cloud)
        return [manifest.locate(fault) for fault in faults]

    def seat(self, team: str, seats: list[Seat], bundle: str | None = None) -> None:
        recount(self.loads, self.status(team).placement, seats)
        self._statuses[team] = TeamStatus(placement=seats, bundle=bundle)

    @property
    def claimed(self) -> Collection[str]:
        return self._claimants.keys()

    @property
    def holders(self) -> dict[str, str]:
        return {namespace: holder for namespace in self._claimants if (holder := self.holder(namespace))}

    def holder(self, namespace: str) -> str | None:
        claimants = self._claimants.get(namespace, [])
        return self._incumbent(namespace) or (claimants[0] if len(claimants) == 1 else None)

    def rival(self, team: str, namespace: str) -> str | None:
        if incumbent := self._incumbent(namespace):
            return incumbent if incumbent != team else None
        return next((other for other in self._claimants.get(namespace, []) if other != team), None)

    def _incumbent(self, namespace: str) -> str | None:
        """The present holder, unless this commit makes it let go."""
        holder = self._present.holders.get(namespace)
        if holder is None or holder in self._claimants.get(namespace, []):
            return holder
        if manifest := self._repository.manifests.get(("Team", holder)):
            return holder if manifest.faults else None
        return holder if holder in self._present.outsiders or self._repository.unreadable else None

    def is_claimed(self, namespace: str) -> bool:
        return namespace in self._claimants or self.holder(namespace) is not None

    def is_a_strangers(self, namespace: str) -> bool:
        return False

    def environment_template(self, name: str) -> tuple[EnvironmentTemplate, Sequence[Diagnostic]] | None:
        manifest = self._repository.manifests.get(("EnvironmentTemplate", name))
        if manifest and isinstance(manifest.resource, EnvironmentTemplate):
            return manifest.resource, manifest.faults
        return self._present.templates.get(name)

    def team(self, name: str) -> Team | None:
        manifest = self._repository.manifests.get(("Team", name))
        is_valid = manifest is not None and not self.faults(manifest)
        return manifest.resource if manifest and is_valid and isinstance(manifest.resource, Team) else None

    def may_be_lent(self, namespace: str) -> bool:
        return True

    def has_cloud(self, name: str) -> bool:
        return ("SharedCloud", name) in self._repository.manifests or name in self._present.clouds

    def cloud_in(self, namespace: str) -> str | None:
        return self._cloud_holders.get(namespace)

    def incumbent(self, namespace: str) -> str | None:
        return self._incumbent(namespace) if namespace in self._present.given else None

    def is_settled_tenant(self, name: str) -> bool:
        return name in self._present.tenants

    def has_team(self, name: str) -> bool:
        return ("Team", name) in self._repository.manifests or name in self._present.outsiders

    def has_cell(self, key: str) -> bool:
        return ("Cell", key) in self._repository.manifests

    def has_namespace(self, name: str) -> bool:
        return False

    def has_bundle(self, key: str) -> bool:
        return ("ComposedBundle", key) in self._repository.manifests

    def content(self, key: str) -> Content | None:
        return self.contents.get(key)

    def credentials(self, team: str) -> None:
        return None

    def status(self, team: str) -> TeamStatus:
        return self._statuses.get(team) or _NO_STATUS

    def namesakes(self, team: str) -> Sequence[Team]:
        return self._namesakes.get(team, [])
