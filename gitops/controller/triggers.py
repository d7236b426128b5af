"""Which Teams and Cells each change in the cluster can affect."""

from collections.abc import Callable, Iterator

from gitops.cluster.state import ClusterState
from gitops.controller.agent_pods import AgentPods, team_of
from gitops.controller.children import Children, owners_of
from gitops.controller.tenant_secrets import TenantSecrets
from gitops.kube.apis import Json, annotations_of, is_terminating, key_of
from gitops.kube.workqueue import WorkQueue
from gitops.model import names


class Triggers:
    def __init__(self, state: ClusterState, teams: WorkQueue, cells: WorkQueue) -> None:
        self._state, self._teams, self._cells = state, teams, cells
        cache = state.caches["Team"]
        self._by_bundle = cache.index(bundles_of)
        self._by_caller = cache.index(_callers_of)
        self._by_profile = cache.index(lambda team: [_pipelines(team).get("profile", "")])
        self._by_cell = cache.index(seats_of)
        self._short_of_cells = cache.index(_profile_if_short)

    def connect(self, children: Children, pods: AgentPods, secrets: TenantSecrets) -> None:
        state, caches = self._state, self._state.caches
        caches["Team"].on_change(self._team_changed)
        caches["Cell"].on_change(self._cell_changed)
        caches["PlatformSettings"].on_change(self._settings_changed)
        caches["ConfigRepo"].on_change(self._repo_changed)
        caches["SharedCloud"].on_change(self._cloud_changed)
        pods.cache.on_change(self._pod_changed)
        caches["ComposedBundle"].on_either(lambda bundle: self._bundle_changed(key_of(bundle)))
        state.stored.on_either(
            lambda stored: self._bundle_changed(annotations_of(stored).get(names.BUNDLE_ANNOTATION, "")),
        )
        state.namespaces.on_either(lambda namespace: self._teams.add_all(state.claimants[key_of(namespace)]))
        secrets.sources.on_either(
            lambda secret: self._teams.add_all(state.claimants[secret["metadata"]["namespace"]]),
        )
        state.tenancy_records.on_either(
            lambda stored: self._teams.add_all(
                state.claimants[stored["metadata"]["name"].removeprefix(names.tenancy(""))]
            )
        )
        for cache in children.caches.values():
            cache.on_either(self._child_changed)

    def _team_changed(self, old: Json | None, new: Json | None) -> None:
        both = [team for team in (old, new) if team]
        name = key_of(both[0])
        self._teams.add(name)
        self._teams.add_all(
            other.name for other in self._state.namesakes(name) if _differ(old, new, _labelling)
        )
        if not (old and new):
            self._teams.add_all(self._by_caller[name])
        if _differ(old, new, _claims):
            namespaces = {namespace for team in both for claims in _claims(team) for namespace in claims}
            self._teams.add_all(
                other for namespace in namespaces for other in self._state.claimants[namespace]
            )
            self._cells.add_all(
                key for key in self._state.caches["Cell"].objects if key.partition("/")[0] in namespaces
            )
        before, after = (set(seats_of(team, draining=False)) if team else set() for team in (old, new))
        self._cells.add_all(before ^ after)
        for cell in filter(None, map(self._state.caches["Cell"].get, before - after)):
            self._teams.add_all(self._short_of_cells[cell["spec"].get("profile", "")])

    def _cell_changed(self, old: Json | None, new: Json | None) -> None:
        for cell in filter(None, (old, new)):
            self._cells.add(key_of(cell))
            if _differ(old, new, lambda each: (each["spec"], is_terminating(each))):
                self._teams.add_all(self._by_cell[key_of(cell)])
                self._teams.add_all(self._by_profile[cell["spec"].get("profile", "")])

    def _cloud_changed(self, old: Json | None, new: Json | None) -> None:
        statuses = [cloud.get("status", {}) for cloud in (old, new) if cloud]
        if _differ(old, new, _lending):
            self._cells.add_all(self._state.caches["Cell"].objects)
        if _differ(old, new, lambda cloud: (cloud["spec"], cloud.get("status", {}).get("offer"))):
            for part in (
                *(each["spec"] for each in (old, new) if each),
                *(each.get("offer", {}) for each in statuses),
            ):
                named = [
                    key_of(new or old or {}),
                    *part.get("teams", []),
                    *self._state.claimants[part.get("namespace", "")],
                ]
                self._teams.add_all(filter(self._state.has_team, named))

    def _settings_changed(self, old: Json | None, new: Json | None) -> None:
        self._teams.add_all(sorted(self._state.caches["Team"].objects))
        self._cells.add_all(self._state.caches["Cell"].objects)

    def _repo_changed(self, old: Json | None, new: Json | None) -> None:
        before, after = ((repo or {}).get("status", {}).get("blockedTeams", {}) for repo in (old, new))
        self._teams.add_all(name for name in before | after if before.get(name) != after.get(name))

    def _bundle_changed(self, key: str) -> None:
        if key == names.fleet_bundle(self._state.home):
            self._cells.add_all(self._state.caches["Cell"].objects)
        for name in self._by_bundle[key]:
            self._teams.add_all([name, *(other.name for other in self._state.namesakes(name))])

    def _pod_changed(self, old: Json | None, new: Json | None) -> None:
        """Pods come and go all day. They matter only to a Team that is waiting for them to go."""
        name = team_of(new or old or {})
        team = self._state.caches["Team"].get(name or "")
        if team and not (old and new):
            draining = set(seats_of(team)) - set(seats_of(team, draining=False))
            if draining or is_terminating(team) or team.get("status", {}).get("teardown"):
                self._teams.add(key_of(team))

    def _child_changed(self, child: Json) -> None:
        for owner in owners_of(child):
            kind, _, key = owner.partition(" ")
            if kind == "Team":
                self._teams.add(key)
            elif kind == "Cell":
                self._cells.add(key)
            elif kind == "SharedCloud" and child["kind"] == "ServiceAccount":
                self._cells.add_all(self._state.caches["Cell"].objects)


def bundles_of(team: Json) -> Iterator[str]:
    """The bundle that the Team names, and the one that it last had templates from."""
    pipelines = _pipelines(team)
    if ref := pipelines.get("composedBundleRef"):
        yield f"{ref.get('namespace') or pipelines.get('agentNamespace', '')}/{ref.get('name', '')}"
    if last := team.get("status", {}).get("bundle"):
        yield last


def seats_of(team: Json, *, draining: bool = True) -> list[str]:
    seats = team.get("status", {}).get("placement", [])
    return [f"{seat['namespace']}/{seat['cell']}" for seat in seats if draining or seat["role"] != "draining"]


def _pipelines(team: Json) -> Json:
    return team["spec"].get("pipelines") or {}


def _callers_of(team: Json) -> list[str]:
    return [caller for export in _pipelines(team).get("exports", []) for caller in export.get("callers", [])]


def _profile_if_short(team: Json) -> list[str]:
    status = team.get("status", {})
    reasons = {notice["reason"] for key in ("problems", "warnings") for notice in status.get(key, [])}
    return [_pipelines(team).get("profile", "")] if reasons & {"AwaitingCell", "StandbyMissing"} else []


def _claims(team: Json) -> tuple[list[str], list[str]]:
    return team["spec"].get("namespaces", []), team.get("status", {}).get("namespaces", [])


def _lending(cloud: Json) -> object:
    status = cloud.get("status", {})
    return status.get("offer"), status.get("full"), set(status.get("holders", {}))


def _labelling(team: Json) -> object:
    return seats_of(team), list(bundles_of(team)), _pipelines(team).get("runners")


def _differ(old: Json | None, new: Json | None, view: Callable[[Json], object]) -> bool:
    return not (old and new) or view(old) != view(new)
