"""What a pass of the sync found, as the ConfigRepo's status."""

from gitops.controller.conditions import MOST_NOTICES, condition, paused, readiness
from gitops.controller.sync_pass import SyncPass
from gitops.core.codes import Code
from gitops.core.diagnostics import Diagnostic, in_order
from gitops.kube.apis import Json
from gitops.model.config_repo import ConfigRepoStatus
from gitops.model.status import Pause

# Each takes a few hundred bytes, and the whole object has to stay far below 1.5 MiB.
_MOST_BLOCKED_TEAMS = 1000
_ABBREVIATED = 12


def held_status(live: Json, faults: list[Diagnostic], pause: Pause | None) -> ConfigRepoStatus:
    """For a ConfigRepo that is invalid or suspended. What was said of its last commit stands."""
    before = ConfigRepoStatus.model_validate(live.get("status", {}))
    problems = [fault.to_notice() for fault in faults] or before.problems
    conditions = readiness(problems, "Suspended", "the sync is suspended") + (
        [paused(pause)] if pause else []
    )
    return before.model_copy(update={"conditions": conditions, "problems": problems, "paused": pause})


def synced_status(
    live: Json, sync: SyncPass | None, failure: str | None, answered: str | None
) -> ConfigRepoStatus:
    """Without a pass, no commit could be fetched since the controller started."""
    status = ConfigRepoStatus.model_validate(live.get("status", {}))
    found = [Diagnostic(Code.SOURCE_UNAVAILABLE, failure)] if failure else []
    update: Json = {"paused": None, "last_handled_sync": answered or None}
    if sync:
        blocked = [fault for faults in sync.blocked.values() for fault in faults]
        own = [*sync.repository.unreadable, *in_order(blocked), *dict.fromkeys(sync.problems)]
        teams = sorted(key for kind, key in sync.blocked if kind == "Team")[:_MOST_BLOCKED_TEAMS]
        update |= {
            "observed_revision": sync.revision,
            "held_deletions": sync.held,
            "blocked_teams": {name: sync.blocked["Team", name][0].to_notice() for name in teams},
        }
        if not own:
            ancestors = [commit[:_ABBREVIATED] for commit in sync.repository.shelf.snapshot.ancestors]
            update |= {"applied_revision": sync.revision, "applied_ancestors": ancestors}
        found += own
    problems = [problem.to_notice() for problem in found]
    commit = sync.revision[:_ABBREVIATED] if sync else ""
    pinned = ", to which it is pinned" if live["spec"].get("pin") else ""
    conditions = [
        *readiness(problems, "Synced", f"applied commit {commit}{pinned}"),
        condition(
            "Fetched",
            not failure,
            "SourceStale" if failure else "Fetched",
            failure or f"fetched commit {commit}",
        ),
    ]
    return status.model_copy(update=update | {"conditions": conditions, "problems": problems[:MOST_NOTICES]})
