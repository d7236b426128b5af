"""How far the evacuation of a Cell has come."""

from collections.abc import Mapping

from gitops.cluster.state import ClusterState
from gitops.dashboard.shapes import Evacuation
from gitops.model.codes import Code
from gitops.model.diagnostics import count, some
from gitops.model.seats import DRAINING


def evacuation_of(state: ClusterState, roles: Mapping[str, str]) -> Evacuation:
    """`roles` has the role on the Cell of each tenant that the viewer may see there."""
    if not roles:
        return Evacuation(state="done", message="no tenant left on it")
    stuck: dict[str, list[str]] = {}
    for name, role in sorted(roles.items()):
        if why := _obstacle(state, name, role):
            stuck.setdefault(why, []).append(name)
    if stuck:
        message = "; ".join(f"{why}: {some(teams)}" for why, teams in stuck.items())
        return Evacuation(state="stuck", message=message)
    return Evacuation(
        state="moving", message=f"{count(len(roles), 'tenant')} still moving: {some(sorted(roles))}"
    )


def _obstacle(state: ClusterState, name: str, role: str) -> str | None:
    status = state.status(name)
    if status.paused:
        return "a paused Team does not move"
    if not state.team(name):
        return "an invalid Team does not move"
    lacks_cell = any(each.reason == Code.AWAITING_CELL for each in (*status.problems, *status.warnings))
    return "no other cell has room" if lacks_cell and role != DRAINING else None
