"""What a pass of the sync found, as the ConfigRepo's status."""

from gitops.cluster.conditions import MOST_NOTICES, condition, paused, readiness
from gitops.controller.gate import Choice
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
    conditions += [each for each in before.conditions if each.type == "Fetched"]
    return before.model_copy(update={"conditions": conditions, "problems": problems, "paused": pause})


def synced_status(
    live: Json, choice: Choice, sync: SyncPass | None, forge_failure: str | None
) -> ConfigRepoStatus:
    """Without a pass there is no commit to keep the cluster at, and what was said of the last one stands."""
    found = [
        *([Diagnostic(Code.SOURCE_UNAVAILABLE, choice.failure)] if choice.failure else []),
        *choice.waiting,
    ]
    update: Json = {"paused": None, "last_handled_sync": choice.answered or None}
    if head := choice.head and choice.head.commit:
        update |= {"observed_revision": head.id, "observed_version": head.version}
    if sync and (commit := sync.repository.shelf.snapshot.commit):
        blocked = [fault for faults in sync.blocked.values() for fault in faults]
        own = [*sync.repository.unreadable, *in_order(blocked), *dict.fromkeys(sync.problems)]
        teams = sorted(key for kind, key in sync.blocked if kind == "Team")[:_MOST_BLOCKED_TEAMS]
        update |= {"released_revision": commit.id, "version": commit.version, "held_deletions": sync.held}
        update["blocked_teams"] = {name: sync.blocked["Team", name][0].to_notice() for name in teams}
        # Once a commit is applied, later work of the reconcilers is not about it.
        if not sync.is_settled and live.get("status", {}).get("appliedRevision") != commit.id:
            own.append(
                Diagnostic(Code.PROGRESSING, f"what version {commit.version} generates is being written")
            )
            del update["last_handled_sync"]
        if not own:
            update |= {
                "applied_revision": commit.id,
                "applied_ancestors": [c[:_ABBREVIATED] for c in commit.ancestors],
            }
        found += own

    status = ConfigRepoStatus.model_validate(live.get("status", {})).model_copy(update=update)
    problems = [problem.to_notice() for problem in found]
    applied = f"applied version {status.version}"
    if live["spec"].get("pin"):
        applied += ", to which it is pinned"
    elif status.observed_revision != status.released_revision:
        applied += f"; version {status.observed_version} waits for varroa-gitops promote"
    fetched = choice.failure or f"fetched version {status.observed_version}"
    conditions = [
        *readiness(problems, "Synced", applied),
        condition("Fetched", not choice.failure, "SourceStale" if choice.failure else "Fetched", fetched),
        *([condition("Reported", False, "ForgeUnavailable", forge_failure)] if forge_failure else []),
    ]
    return status.model_copy(update={"conditions": conditions, "problems": problems[:MOST_NOTICES]})
