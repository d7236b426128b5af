"""What makes a route look at the verdict. A commit that brings no trouble wakes none."""

from collections.abc import Callable, Collection, Iterable

from gitops.cluster.readiness import jenkins_of
from gitops.cluster.state import ClusterState
from gitops.kube.controller import Controller
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.live import given_namespaces
from gitops.objects import Json, annotations_of, key_of


def watch(controller: Controller, state: ClusterState, uncertain: Collection[str]) -> None:
    """`uncertain` are the routes that wait to learn whether a trouble has passed, which any change may show."""
    routes = state.caches["NotificationRoute"]
    by_team = routes.index(lambda route: [route["spec"].get("team", "")])

    def follow(
        kind: str, essence: Callable[[Json], object], concerned: Callable[[str], Iterable[str]]
    ) -> None:
        def keys(old: Json | None, new: Json | None) -> Iterable[str]:
            if not routes.objects:
                return ()
            is_news = not (old and new) or essence(old) != essence(new)
            asked = concerned(key_of(new or old or {})) if is_news or uncertain else ()
            return [route for route in asked if is_news or route in uncertain]

        controller.watch_changes(state.caches[kind], keys)

    controller.watch(routes, when=_of_route)
    follow("Team", _of_team, lambda name: [*by_team[""], *by_team[name]])
    follow("ConfigRepo", _of_repo, lambda name: routes.objects)
    follow("PlatformSettings", lambda settings: settings["spec"], lambda name: routes.objects)


def _of_route(route: Json) -> object:
    return route["metadata"]["uid"], route["spec"], annotations_of(route).get(names.TEST_ANNOTATION)


def _of_team(team: Json) -> object:
    status, (word, why) = team.get("status", {}), jenkins_of(team)
    return status.get("problems"), status.get("warnings"), word == "failed" and why, given_namespaces(team)


def _of_repo(repo: Json) -> object:
    status = repo.get("status", {})
    problems = [each for each in status.get("problems", []) if each["reason"] != Code.PROGRESSING]
    return repo["spec"], problems, status.get("blockedTeams"), status.get("heldDeletions")
