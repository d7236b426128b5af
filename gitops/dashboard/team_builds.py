"""A tenant's jobs, and its builds that run or wait, as far as the viewer's grant reaches."""

import hashlib
from collections.abc import Mapping, Sequence

from gitops.bundles.content import Job
from gitops.dashboard.shapes import BuildSetting, ClaimRow, JobRow, claim_row
from gitops.dashboard.views import View
from gitops.features.builds.claims import Claim
from gitops.features.builds.effects import effects_for, supports_in, values_of
from gitops.features.builds.slots import Slots, unheard
from gitops.model import names
from gitops.model.team import Pipelines
from gitops.objects import Json

_MOST_OUTCOMES = 10


def team_builds(view: View, name: str, jobs: list[Job], organizations: Sequence[Job] = ()) -> Json:
    can_call, claims = view.state.cell_to_call(name) is not None, view.claims_of(name)
    pipelines, seats = view.state.policy(name) or Pipelines(), view.state.status(name).placement
    cells, slots = view.state.caches["Cell"].objects, view.sources.claims.slots_of(name)
    unsure, values = unheard(slots, pipelines, seats, supports_in(cells, seats)), values_of(pipelines)
    rows = [_explained(_row(view, name, claim, is_running), slots, unsure) for claim, is_running in claims]
    own = [claim for claim, _ in claims if claim.team == name and claim.user == view.viewer.user]

    def job_row(job: Job) -> JobRow:
        may_start = can_call and view.may_start(name, job.name)
        start_id = _start_id(name, job.name, own) if may_start else None
        return JobRow(name=job.name, branch=job.branch, may_start=may_start, start_id=start_id)

    return {
        "jobs": [job_row(job) for job in jobs if view.sees_job(name, job.name)],
        "organization_folders": [each.name for each in organizations if view.sees_job(name, each.name)],
        "running": [row for row in rows if row.state == "running"],
        "waiting": [row for row in rows if row.state == "waiting"],
        "ended": [row for row in reversed(rows) if row.state in ("finished", "failed")][:_MOST_OUTCOMES],
        "waiting_unlisted": view.unlisted_builds(name),
        "build_settings": [
            BuildSetting(name=setting, value=values[setting], in_effect=each.in_effect, reason=each.reason)
            for setting, each in effects_for(pipelines, view.state.status(name), cells).items()
        ],
    }


def _explained(row: ClaimRow, slots: Slots, unsure: Mapping[str, str]) -> ClaimRow:
    if not row.cell:
        return row
    if slots.cells[row.cell].is_silent:
        outcome = "keeps its slot" if row.state == "running" else "gets no slot"
        return row.model_copy(update={"message": f"{row.cell} is not answering, so this {outcome} for now"})
    if row.state == "waiting" and (limit := next((name for name in row.limits if name in unsure), None)):
        message = f"{unsure[limit]} has yet to report its builds under the limit {limit}"
        return row.model_copy(update={"message": message})
    return row


def _start_id(team: str, job: str, own: list[Claim]) -> str | None:
    """Every page that has not seen the last start gives that start's id, so a second click repeats it."""
    earlier = [claim for claim in own if claim.job == job]
    if any(not claim.build and not claim.has_ended for claim in earlier):
        return None
    return hashlib.sha256(repr([team, job, *(claim.since for claim in earlier)]).encode()).hexdigest()[:32]


def _row(view: View, team: str, claim: Claim, is_running: bool) -> ClaimRow:
    """An id lets its tenant's agents release the claim. Of a borrower, a lock's owner learns only the Team."""
    if claim.team != team:
        locks = [lock for lock in claim.locks if lock.startswith(f"{team}/")]
        seen = Claim(id="", team=claim.team, job="", since=claim.since, caller=claim.caller, locks=locks)
        return claim_row(seen, is_running, None)
    record = names.claim(claim.holder, claim.id) if claim.is_unsent and view.may_withdraw(claim) else None
    row = claim_row(claim, is_running, view.state.policy(team))
    return row.model_copy(update={"id": "", "withdraw_as": record})
