"""What became of a commit, in the one line that a forge shows beside it."""

from collections.abc import Iterator

from gitops.cluster.state import ClusterState
from gitops.forge.base import State
from gitops.model.codes import Code
from gitops.model.config_repo import ConfigRepoStatus
from gitops.model.diagnostics import count, printable, some
from gitops.model.live import source_of

_NOT_FAULTS = (
    Code.DELETION_HELD,
    Code.TEAM_PAUSED,
    Code.AWAITING_CHECKS,
    Code.CHECKS_FAILED,
    Code.PROGRESSING,
)
_WRITE_FAILURES = (Code.APPLY_FAILED, Code.OUTPUT_TOO_LARGE, Code.OBJECT_NOT_OURS, Code.OBJECT_CONTESTED)


def describe(status: ConfigRepoStatus, state: ClusterState) -> tuple[State, str]:
    teams = [state.status(name) for name in state.caches["Team"].objects]
    warnings = count(sum(len(team.warnings) for team in teams), "warning")
    is_applied = status.applied_revision == status.released_revision
    held = f"{count(len(status.held_deletions), 'deletion')} held" if status.held_deletions else ""
    faults = [] if is_applied else [each for each in status.problems if each.reason not in _NOT_FAULTS]
    if places := [*(each.team or each.file or each.reason for each in faults), *sorted(_not_written(state))]:
        blocked = printable(some(list(dict.fromkeys(places)), 3))
        return State.FAILURE, "; ".join(filter(None, [f"Blocked {status.version}", warnings, held, blocked]))
    if is_applied:
        waiting = sum(bool(team.problems) for team in teams)
        summary = f"Applied {status.version}: {count(len(teams), 'Team')}, {warnings}"
        return State.SUCCESS, summary + f"; {waiting} not Ready" * bool(waiting)
    if any(each.reason == Code.PROGRESSING for each in status.problems):
        return State.PENDING, f"Applying {status.version}"
    return State.PENDING, f"Held {status.version}: {held or 'a Team is paused'}; {warnings}"


def _not_written(state: ClusterState) -> Iterator[str]:
    """The manifests from git that are in the cluster, while something that they generate is not."""
    for kind in ("Team", "Cell", "SharedCloud", "Environment"):
        for key, live in state.caches[kind].objects.items():
            problems = live.get("status", {}).get("problems", [])
            if any(each["reason"] in _WRITE_FAILURES for each in problems) and (source := source_of(live)):
                yield key if kind == "Team" else source
