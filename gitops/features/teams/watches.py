"""Which Teams each change in the cluster can affect."""

from collections.abc import Iterator

from gitops.cluster.children import Children
from gitops.cluster.context import Context
from gitops.features.policies.reconciler import PolicyReconciler
from gitops.features.teams.pods import AgentPods, team_of
from gitops.features.teams.secrets import TenantSecrets
from gitops.kube.controller import Controller, existence
from gitops.model import names
from gitops.model.live import bundles_of, lasting_seats, named_namespaces, pipelines_of, seats_of
from gitops.objects import Json, annotations_of, is_terminating, key_of, labels_of


def watch_for_teams(teams: Controller, context: Context) -> None:
    state, caches, cache = context.state, context.state.caches, context.state.caches["Team"]
    by_bundle, by_cell, by_caller = map(cache.index, (bundles_of, seats_of, _callers_of))
    by_profile = cache.index(lambda team: [pipelines_of(team).get("profile", "")])
    short_of_cells = cache.index(_profile_if_short)

    def namesakes(name: str) -> list[str]:
        return [other.name for other in state.namesakes(name)]

    def rivals(team: Json) -> list[str]:
        return [
            other for named in named_namespaces(team) for each in named for other in state.teams_listing[each]
        ]

    def waiting_for_its_seat(old: Json | None, new: Json | None) -> Iterator[str]:
        before, after = (set(lasting_seats(team or {})) for team in (old, new))
        for cell in filter(None, map(caches["Cell"].get, before - after)):
            yield from short_of_cells[cell["spec"].get("profile", "")]

    def users(bundle: str) -> list[str]:
        return [name for user in by_bundle[bundle] for name in (user, *namesakes(user))]

    def users_unless_stored(bundle: Json) -> list[str]:
        """A bundle from git counts from when its content is stored, whether or not its object is there."""
        return [] if state.has_bundle_from_git(key := key_of(bundle)) else users(key)

    def concerned_by(cloud: Json) -> Iterator[str]:
        for part in _terms(cloud):
            named = [key_of(cloud), *part.get("teams", []), *state.teams_listing[part.get("namespace", "")]]
            yield from filter(state.has_team, named)

    def waiting_for(pod: Json) -> Iterator[str]:
        """Pods come and go all day. They matter only to a Team that is waiting for them to go."""
        if team := cache.get(team_of(pod) or ""):
            is_draining = seats_of(team) != lasting_seats(team)
            if is_draining or is_terminating(team) or team.get("status", {}).get("teardown"):
                yield key_of(team)

    teams.watch(cache)
    teams.watch(cache, lambda team: namesakes(key_of(team)), when=_labelling)
    teams.watch(cache, lambda team: by_caller[key_of(team)], when=existence)
    teams.watch(cache, rivals, when=named_namespaces)
    teams.watch_changes(cache, waiting_for_its_seat)
    teams.watch(
        caches["Cell"],
        lambda cell: by_cell[key_of(cell)] + by_profile[cell["spec"].get("profile", "")],
        when=lambda cell: (cell["spec"], is_terminating(cell)),
    )
    teams.watch(caches["PlatformSettings"], lambda settings: sorted(cache.objects))
    context.the(PolicyReconciler).on_change(teams, lambda: sorted(cache.objects))
    teams.watch_changes(caches["ConfigRepo"], _blocked_or_freed)
    teams.watch(caches["SharedCloud"], concerned_by, when=_terms)
    teams.watch(caches["ComposedBundle"], users_unless_stored, when=existence)
    teams.watch(state.stored, lambda stored: users(annotations_of(stored).get(names.BUNDLE_ANNOTATION, "")))
    teams.watch(state.namespaces, lambda namespace: state.teams_listing[key_of(namespace)])
    teams.watch(
        state.stored_records,
        lambda stored: state.teams_listing[
            stored["metadata"]["name"].removeprefix(names.namespace_record(""))
        ],
    )
    teams.watch(context.the(AgentPods).cache, waiting_for, when=existence)
    teams.watch(
        context.the(TenantSecrets).sources,
        lambda secret: state.teams_listing[secret["metadata"]["namespace"]],
    )
    context.the(Children).watch(teams, "Team")


def _blocked_or_freed(old: Json | None, new: Json | None) -> list[str]:
    before, after = ((repo or {}).get("status", {}).get("blockedTeams", {}) for repo in (old, new))
    return [name for name in before | after if before.get(name) != after.get(name)]


def _callers_of(team: Json) -> list[str]:
    return [
        caller for export in pipelines_of(team).get("exports", []) for caller in export.get("callers", [])
    ]


def _profile_if_short(team: Json) -> list[str]:
    status = team.get("status", {})
    reasons = {notice["reason"] for key in ("problems", "warnings") for notice in status.get(key, [])}
    return [pipelines_of(team).get("profile", "")] if reasons & {"AwaitingCell", "StandbyMissing"} else []


def _terms(cloud: Json) -> tuple[Json, Json]:
    return cloud["spec"], cloud.get("status", {}).get("offer", {})


def _labelling(team: Json) -> object:
    return seats_of(team), bundles_of(team), pipelines_of(team).get("runners"), labels_of(team)
