"""A tenant's jobs, and its builds that run or wait, as far as the viewer's grant reaches."""

from gitops.bundles.content import Job
from gitops.dashboard.shapes import JobRow, claim_row
from gitops.dashboard.views import View
from gitops.features.builds.claims import Claim
from gitops.objects import Json

_MOST_OUTCOMES = 10


def team_builds(view: View, name: str, jobs: list[Job]) -> Json:
    can_call = view.state.cell_to_call(name) is not None
    rows = [
        claim_row(
            _as_seen_by(name, claim), is_running, view.state.policy(name) if claim.team == name else None
        )
        for claim, is_running in view.claims_of(name)
    ]
    return {
        "jobs": [
            JobRow(name=job.name, branch=job.branch, may_start=can_call and view.may_start(name, job.name))
            for job in jobs
            if view.sees_job(name, job.name)
        ],
        "running": [row for row in rows if row.state == "running"],
        "waiting": [row for row in rows if row.state == "waiting"],
        "ended": [row for row in reversed(rows) if row.state in ("finished", "failed")][:_MOST_OUTCOMES],
    }


def _as_seen_by(team: str, claim: Claim) -> Claim:
    """An id lets its tenant's agents release the claim. Of a borrower, a lock's owner learns only the Team."""
    if claim.team == team:
        return claim.model_copy(update={"id": ""})
    locks = [lock for lock in claim.locks if lock.startswith(f"{team}/")]
    return Claim(id="", team=claim.team, job="", since=claim.since, caller=claim.caller, locks=locks)
