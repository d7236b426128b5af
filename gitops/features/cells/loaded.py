"""The conditions `Reachable` and `Loaded`: what a cell reports, set against the files that it has been given."""

from collections.abc import Mapping, Sequence

from gitops.features.cells.jcasc import RUNTIME_KEY, tenant_key
from gitops.features.teams.credentials import secret_key
from gitops.jenkins.report import Failure, NoReport, Report
from gitops.model.diagnostics import join_within, printable, some
from gitops.model.status import Condition

Answer = Report | NoReport | None
"""None until the cell has been asked."""
Digests = Mapping[str, str | None]
"""By file name. A file that an earlier release wrote has none."""

ITEM_FAILED, RUNTIME_FAILED, LOAD_REFUSED = "ItemFailed", "RuntimeFailed", "LoadRefused"
_LONGEST_MESSAGE = 4096


def reachable(answer: Answer, before: Mapping[str, str], now: str) -> Condition:
    """`before` is the condition as it stands, which knows since when the cell has been silent."""
    was_silent = before.get("status") == "False"
    if answer is None and was_silent:
        return Condition.model_validate(before, extra="ignore")
    if answer is None:
        return Condition(
            type="Reachable", status="Unknown", reason="NotAsked", message="it has not been asked yet"
        )
    if isinstance(answer, Report) or answer.is_jenkins:
        return Condition(type="Reachable", status="True", reason="Answering", message="its Jenkins answers")
    since = before["lastTransitionTime"] if was_silent else now
    message = f"no Jenkins has answered at its jenkinsUrl since {since}: {answer.message}"
    return Condition(
        type="Reachable", status="False", reason=answer.reason, message=message, last_transition_time=since
    )


def cell_loaded(answer: Answer, given: Digests) -> Condition:
    if not isinstance(answer, Report):
        return _without_report(answer)
    behind = sorted(name for name in {*given, *answer.files} if not _runs(answer, given, name))
    if RUNTIME_KEY not in given:
        behind = sorted({*behind, RUNTIME_KEY})
    # A refusal shows even with no file of ours behind: the administrator's own files are not loaded either.
    return (
        _stopped(answer, is_behind=True)
        or _left_over(answer, given, behind)
        or _catching_up(given, behind)
        or _failed(answer.failures, name_teams=True)
        or _loaded("True", "Loaded", "Jenkins runs the present files")
    )


def team_loaded(team: str, cells: Mapping[str, tuple[Answer, Digests]]) -> Condition:
    """`cells` are the tenant's active ones, by key. The worst of them decides."""
    if not cells:
        return _loaded("Unknown", "NotPlaced", "the tenant has no active cell")
    found = {key: tenant_on_cell(team, *each) for key, each in cells.items()}
    for status in ("False", "Unknown"):
        if worst := {key: each for key, each in found.items() if each.status == status}:
            messages = [f"on {key}, {each.message}" for key, each in worst.items()]
            return _loaded(status, next(iter(worst.values())).reason, join_within(messages, _LONGEST_MESSAGE))
    return _loaded("True", "Loaded", f"the tenant's present files run on {', '.join(cells)}")


def tenant_on_cell(team: str, answer: Answer, given: Digests) -> Condition:
    if not isinstance(answer, Report):
        # The same words for every cause, so that a cell's troubles do not rewrite each of its Teams.
        return _loaded(
            "Unknown", "CellSilent", "Jenkins has not said what it runs; the Cell's status says why"
        )
    behind = [name for name in (tenant_key(team), secret_key(team)) if not _runs(answer, given, name)]
    return (
        _stopped(answer, is_behind=bool(behind))
        or _catching_up(given, behind)
        or _failed([each for each in answer.failures if each.team in (team, "")], name_teams=False)
        or _loaded("True", "Loaded", "Jenkins runs the tenant's present files")
    )


def _runs(report: Report, given: Digests, name: str) -> bool:
    return given.get(name) is not None and report.files.get(name) == given[name]


def _without_report(answer: NoReport | None) -> Condition:
    if answer and answer.is_jenkins:
        return _loaded("Unknown", answer.reason, answer.message)
    return _loaded("Unknown", "CellSilent", "Jenkins has not said what it runs; see the Reachable condition")


def _stopped(report: Report, *, is_behind: bool) -> Condition | None:
    if report.fault:
        message = "the runtime cannot use the plugins of this Jenkins, and holds the tenants' builds"
        return _loaded("False", RUNTIME_FAILED, f"{message}: {report.fault}")
    if report.refusal and is_behind:
        message = "Jenkins refused its whole configuration, and runs the last one that it took"
        return _loaded("False", LOAD_REFUSED, f"{message}: {report.refusal}")
    return None


def _left_over(report: Report, given: Digests, behind: Sequence[str]) -> Condition | None:
    if not behind or any(name in given or name not in report.files for name in behind):
        return None
    message = f"Jenkins still runs {some(behind)}, which the cluster no longer has"
    cure = "if this lasts, delete the pod of Jenkins, since a new one starts with no old file"
    return _loaded("Unknown", "CatchingUp", f"{message}; {cure}")


def _catching_up(given: Digests, behind: Sequence[str]) -> Condition | None:
    if earlier := [name for name in behind if name in given and given[name] is None]:
        message = (
            f"{some(earlier)}: written by an earlier release, and kept while the Team is paused or blocked"
        )
        return _loaded("Unknown", "FileOutdated", message)
    if behind:
        return _loaded("Unknown", "CatchingUp", f"Jenkins has yet to load the change to {some(behind)}")
    return None


def _failed(failures: Sequence[Failure], *, name_teams: bool) -> Condition | None:
    failed = [each for each in failures if not each.waiting]
    messages = [
        f"{each.item}{f' of {each.team}' if name_teams and each.team else ''}: {each.message}"
        for each in failed or failures
    ]
    status, reason = ("False", ITEM_FAILED) if failed else ("Unknown", "WaitingForBuilds")
    return _loaded(status, reason, join_within(messages, _LONGEST_MESSAGE)) if failures else None


def _loaded(status: str, reason: str, message: str) -> Condition:
    return Condition(type="Loaded", status=status, reason=reason, message=printable(message))
