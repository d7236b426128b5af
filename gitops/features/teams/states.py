"""One word for where each Team stands."""

from gitops.cluster.overview import jenkins_of, readiness_of
from gitops.cluster.state import ClusterState
from gitops.kube.status import condition_of
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.live import source_of
from gitops.objects import Json

STATES = ("blocked", "held", "progressing", "paused", "warned", "synced")
"""In order of how much attention they need."""


def problems_by_file(state: ClusterState) -> dict[str | None, list[Json]]:
    """The sync's problems that name no Team, such as a syntax error. They concern all that came from that file."""
    repo = (state.caches["ConfigRepo"].get(names.SINGLETON) or {}).get("status", {})
    found: dict[str | None, list[Json]] = {}
    for problem in repo.get("problems", []):
        if "file" in problem and "team" not in problem and problem["reason"] != Code.NAMESPACE_MISSING:
            found.setdefault(problem["file"], []).append(problem)
    return found


def team_states(state: ClusterState) -> dict[str, str]:
    """A Team that is blocked in git is included even if it has never reached the cluster."""
    repo = (state.caches["ConfigRepo"].get(names.SINGLETON) or {}).get("status", {})
    held, blocked = set(repo.get("heldDeletions", [])), repo.get("blockedTeams", {})
    states, broken = dict.fromkeys(blocked, "blocked"), problems_by_file(state)
    for name, team in state.caches["Team"].objects.items():
        status = team.get("status", {})
        if name in blocked or condition_of(team, "Stalled") or (broken and source_of(team) in broken):
            states[name] = "blocked"
        elif f"Team {name}" in held:
            states[name] = "held"
        elif status.get("paused"):
            states[name] = "paused"
        elif not readiness_of(team)[0]:
            states[name] = "progressing"
        else:
            states[name] = "warned" if status.get("warnings") or jenkins_of(team)[0] == "failed" else "synced"
    return states
