"""Whether statuses can be believed: a controller has to be running, and to have read git lately."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from gitops.cluster.leader_report import LeaderReport
from gitops.kube.leader import silence_limit
from gitops.kube.status import condition_of
from gitops.model import names
from gitops.model.diagnostics import count
from gitops.model.durations import parse_duration
from gitops.objects import Json, annotations_of

NO_CONTROLLER = "No controller is running, so nothing is synced"
# Git is overdue after two intervals and this.
_FETCH_SECONDS = 5


@dataclass(frozen=True)
class Evidence:
    is_running: bool | None
    """None for someone who may not read the Lease."""
    report: LeaderReport = field(default_factory=LeaderReport)
    at: datetime | None = None
    """When the report was made, by the leader's own clock."""
    watch_is_failing: bool = False

    @classmethod
    def of_lease(cls, lease: Json | None, now: datetime) -> Self:
        if not lease or not (spec := lease.get("spec", {})).get("holderIdentity") or "renewTime" not in spec:
            return cls(False)
        renewed = datetime.fromisoformat(spec["renewTime"])
        report = LeaderReport.read(annotations_of(lease).get(names.LEADER_REPORT_ANNOTATION, ""))
        return cls((now - renewed).total_seconds() < silence_limit(spec), report, renewed)


def doubts(repo: Json | None, evidence: Evidence, *, detailed: bool) -> Iterator[str]:
    if evidence.watch_is_failing:
        yield "A watch of the cluster is failing"
    if evidence.is_running is None:
        yield "Whether a controller is running is not known, since you may not read its Lease"
    elif not evidence.is_running:
        yield NO_CONTROLLER
    elif doubt := source_doubt(repo, evidence, detailed=detailed):
        yield doubt


def source_doubt(repo: Json | None, evidence: Evidence, *, detailed: bool = False) -> str | None:
    """A paused sync does not ask git, and says so as a standing."""
    if not repo or repo["spec"].get("suspend"):
        return None
    if condition_of(repo, "Valid"):
        return "The ConfigRepo is invalid, so the sync has stopped"
    if (fetched := condition_of(repo, "Fetched")).get("status") == "False":
        return "Git cannot be read" + f": {fetched['message']}" * detailed
    if not evidence.report.last_fetch or not evidence.at:
        return "The controller has not read git yet"
    interval = parse_duration(repo["spec"].get("interval", "")) or 0
    overdue = round(2 * interval + _FETCH_SECONDS)
    if (evidence.at - datetime.fromisoformat(evidence.report.last_fetch)).total_seconds() > overdue:
        return f"Git has not answered for more than {count(overdue, 'second')}"
    return None
