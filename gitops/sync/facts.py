"""The facts as they will be once a repo is synced, and which of its manifests are blocked."""

from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from datetime import date
from typing import Any, cast

from gitops.bundles.content import Content
from gitops.bundles.pod_templates import name_stems
from gitops.cluster.snapshot import ClusterSnapshot
from gitops.features.clouds.rules import change_is_made_offline
from gitops.model.cell_index import Cells
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic
from gitops.model.environment_template import EnvironmentTemplate
from gitops.model.live import given_namespaces, is_online, offered_namespace, source_of
from gitops.model.policy_index import Policies
from gitops.model.seats import recount
from gitops.model.settings import PlatformSettings, SettingsSpec
from gitops.model.shared_cloud import SharedCloud, SharedCloudStatus
from gitops.model.team import Seat, Team, TeamStatus
from gitops.model.team_policy import TeamPolicy
from gitops.repo.manifests import Manifest
from gitops.repo.memo import Memo
from gitops.repo.repository import Repository
from gitops.rules import validation
from gitops.rules.kinds import KINDS

_NO_STATUS = TeamStatus.model_construct()


class RepoFacts:
    """Every answer comes from a table of the memo, so that a verdict is made again when a fact that it read changes."""

    def __init__(self, repository: Repository, present: ClusterSnapshot, memo: Memo | None = None) -> None:
        memo = memo or Memo()
        # These are what the reconcilers make of the manifests. Only a preview fills them.
        self.contents: dict[str, Content] = {}
        self.cells = Cells()
        self.cloud_statuses: dict[str, SharedCloudStatus] = {}
        self.loads: dict[str, int] = {}
        self._statuses: dict[str, TeamStatus] = {}

        self.manifests = memo.given("manifests", repository.manifests)
        self.live = {kind: memo.given(f"live {kind}", present.objects.get(kind, {})) for kind in KINDS}
        self.namespace_records = present.namespace_records.copy(memo.given)
        self._holders = memo.given("holders", present.holders)
        self._cloud_holders = memo.given("cloud holders", self._find_cloud_holders(repository))
        teams = repository.keys_of(Team)
        listed = memo.derive("listed", teams, lambda name: tuple(set(self._declared(name).spec.namespaces)))
        self._teams_listing = memo.invert("teams_listing", listed.whole())
        self._stems = memo.derive(
            "stems",
            teams,
            lambda name: tuple(s for s in name_stems(name) if ("Team", s) in self.manifests) or None,
        )
        self._extending = memo.invert("extending", self._stems.whole())

        single: dict[str, Any] = {
            "home": present.home,
            "config host": present.config_host,
            "settings": present.settings,
            "settings are blocked": False,
            "has unreadable": bool(repository.unreadable),
            "today": present.today.isoformat(),
            "policies": self._find_policies(repository),
            "knows teams": "Team" in present.objects,
        }
        self._single: Mapping[str, Any] = single
        for settings, manifest in repository.of_kind(PlatformSettings):
            single |= {"settings are blocked": True} if self.faults(manifest) else {"settings": settings.spec}
        self._single = memo.given("single", single)

    def under(self, rules: Mapping[str, Any]) -> "RepoFacts":
        """The same facts, but for the `policies` and `settings` that `rules` has."""
        other = copy(self)
        other._single = ChainMap(cast(dict[str, Any], rules), cast(dict[str, Any], self._single))
        return other

    def _find_cloud_holders(self, repository: Repository) -> dict[str, str]:
        wanted = {cloud.name: cloud.spec.namespace for cloud, _ in repository.of_kind(SharedCloud)}
        holders = {namespace: name for name, namespace in reversed(wanted.items())}
        for name, live in sorted(self.live["SharedCloud"].items()):
            held = offered_namespace(live.obj)
            if held and (is_online(live.obj) or not source_of(live.obj) or wanted.get(name) == held):
                holders[held] = name
        return holders

    def _find_policies(self, repository: Repository) -> Policies:
        """One that is blocked in git, or may be in a file that cannot be read, holds as the cluster has it."""
        declared = {policy.name: (policy, manifest) for policy, manifest in repository.of_kind(TeamPolicy)}
        may_be_renamed = any(
            manifest.faults and name not in self.live["TeamPolicy"]
            for name, (_, manifest) in declared.items()
        )
        found = {
            name: cast(TeamPolicy, live.resource)
            for name, live in self.live["TeamPolicy"].items()
            if not live.faults
            and (
                name in declared
                or may_be_renamed
                or not source_of(live.obj)
                or repository.unreadable
                or not repository.is_known
            )
        }
        found |= {name: policy for name, (policy, manifest) in declared.items() if not manifest.faults}
        return Policies(policy for _, policy in sorted(found.items()))

    def _declared(self, team: str) -> Team:
        return cast(Team, self.manifests["Team", team].resource)

    @property
    def home(self) -> str:
        return cast(str, self._single["home"])

    @property
    def config_host(self) -> str | None:
        return cast(str | None, self._single["config host"])

    @property
    def settings(self) -> SettingsSpec:
        return cast(SettingsSpec, self._single["settings"])

    @property
    def policies(self) -> Policies:
        return cast(Policies, self._single["policies"])

    @property
    def today(self) -> date:
        return date.fromisoformat(self._single["today"])

    def labels(self, team: str) -> Mapping[str, str] | None:
        found = self.manifests.get(("Team", team)) or (
            self.live["Team"][team] if self._is_made_by_hand(team) else None
        )
        return found.resource.metadata.labels if found else None

    def lacks_pod_security(self, namespace: str) -> bool:
        return False

    @property
    def has_unreadable(self) -> bool:
        return bool(self._single["has unreadable"])

    def faults(self, manifest: Manifest) -> list[Diagnostic]:
        """Why the manifest is blocked."""
        resource = manifest.resource
        faults = [*manifest.faults, *validation.conflicts(resource, self)]
        # The settings that were meant may protect the namespace, or narrow the role.
        if (
            isinstance(resource, Team)
            and self._single["settings are blocked"]
            and self._changes_access(resource)
        ):
            message = "no new namespace or role is granted while the repo's PlatformSettings are invalid"
            faults.append(Diagnostic(Code.SETTINGS_INVALID, message, "spec.namespaces"))
        if isinstance(resource, SharedCloud) and not faults and (online := self.online_cloud(resource.name)):
            faults += change_is_made_offline(resource, online)
        return [manifest.locate(fault) for fault in faults]

    def _changes_access(self, team: Team) -> bool:
        if not (live := self.live["Team"].get(team.name)):
            return bool(self._single["knows teams"])
        was, now = cast(Team, live.resource).spec, team.spec
        return (set(was.namespaces), was.role_ref) != (set(now.namespaces), now.role_ref)

    def online_cloud(self, name: str) -> SharedCloud | None:
        """One that never got as far as an offer has no agent to protect, and must stay open to mending."""
        live = self.live["SharedCloud"].get(name)
        return (
            cast(SharedCloud, live.resource)
            if live and offered_namespace(live.obj) and is_online(live.obj)
            else None
        )

    def seat(self, team: str, seats: list[Seat], bundle: str | None = None) -> None:
        recount(self.loads, self.status(team).placement, seats)
        self._statuses[team] = _NO_STATUS.model_copy(update={"placement": seats, "bundle": bundle})

    @property
    def listed(self) -> Collection[str]:
        return self._teams_listing.whole().keys()

    def holder(self, namespace: str) -> str | None:
        teams_listing = self._teams_listing.get(namespace, ())
        return self._incumbent(namespace) or (teams_listing[0] if len(teams_listing) == 1 else None)

    def present_holder(self, namespace: str) -> str | None:
        """The Team that has it in the cluster, whatever the commit does."""
        return self._holders.get(namespace)

    def rival(self, team: str, namespace: str) -> str | None:
        if incumbent := self._incumbent(namespace):
            return incumbent if incumbent != team else None
        return next((other for other in self._teams_listing.get(namespace, ()) if other != team), None)

    def _incumbent(self, namespace: str) -> str | None:
        """The present holder, unless this commit makes it let go."""
        holder = self._holders.get(namespace)
        if holder is None or holder in self._teams_listing.get(namespace, ()):
            return holder
        if manifest := self.manifests.get(("Team", holder)):
            return holder if manifest.faults else None
        return holder if self._is_made_by_hand(holder) or self.has_unreadable else None

    def _is_made_by_hand(self, team: str) -> bool:
        live = self.live["Team"].get(team)
        return live is not None and not source_of(live.obj)

    def is_listed(self, namespace: str) -> bool:
        return namespace in self._teams_listing or self.holder(namespace) is not None

    def is_a_strangers(self, namespace: str) -> bool:
        return False

    def environment_template(self, name: str) -> tuple[EnvironmentTemplate, Sequence[Diagnostic]] | None:
        live = self.live["EnvironmentTemplate"].get(name)
        found = self.manifests.get(("EnvironmentTemplate", name)) or (
            live if live and not source_of(live.obj) else None
        )
        return (cast(EnvironmentTemplate, found.resource), found.faults) if found else None

    def team(self, name: str) -> Team | None:
        manifest = self.manifests.get(("Team", name))
        return self._declared(name) if manifest and not self.faults(manifest) else None

    def may_be_lent(self, namespace: str) -> bool:
        return True

    def has_cloud(self, name: str) -> bool:
        return ("SharedCloud", name) in self.manifests or name in self.live["SharedCloud"]

    def cloud_in(self, namespace: str) -> str | None:
        return self._cloud_holders.get(namespace)

    def incumbent(self, namespace: str) -> str | None:
        live = self.live["Team"].get(self._holders.get(namespace, ""))
        return self._incumbent(namespace) if live and namespace in given_namespaces(live.obj) else None

    def is_settled_tenant(self, name: str) -> bool:
        live = self.live["Team"].get(name)
        return live is not None and "agentNamespace" in live.obj.get("status", {})

    def has_team(self, name: str) -> bool:
        return ("Team", name) in self.manifests or self._is_made_by_hand(name)

    def has_cell(self, key: str) -> bool:
        return ("Cell", key) in self.manifests

    def has_namespace(self, name: str) -> bool:
        return False

    def has_bundle(self, key: str) -> bool:
        return ("ComposedBundle", key) in self.manifests

    def content(self, key: str) -> Content | None:
        return self.contents.get(key)

    def credentials(self, team: str) -> None:
        return None

    def status(self, team: str) -> TeamStatus:
        return self._statuses.get(team) or _NO_STATUS

    def namesakes(self, team: str) -> Sequence[Team]:
        return [self._declared(name) for name in (*self._stems.get(team, ()), *self._extending.get(team, ()))]
