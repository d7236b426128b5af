"""Whether each of a tenant's build settings is in effect, and if not, why."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gitops.model.diagnostics import some
from gitops.model.seats import ACTIVE
from gitops.model.status import Condition
from gitops.model.team import Pipelines, Seat, TeamStatus
from gitops.objects import Json

LIMITS, CANCEL_IN_PROGRESS = "limits", "cancelInProgress"
PLAIN_LABELS = "plainLabels"

NEEDS = {
    "rehydrateBuilds": "rehydrate",
    "rehydrateDeadline": "rehydrate",
    "interruptedRetry": "interruptedRetry",
    "concurrency": CANCEL_IN_PROGRESS,
    "cronBackstop": "cronBackstop",
    "cronCatchUp": "cronBackstop",
    "cronGrace": "cronBackstop",
    "concurrencyLimits": LIMITS,
    "plainLabels": PLAIN_LABELS,
}
"""For each setting, what a cell's runtime has to report that it supports."""

_ONLY_AT_HOME = {"cronBackstop"}
_NEED_THE_RECORD = {"rehydrate", "interruptedRetry", "cronBackstop"}
_BEHIND = ("CatchingUp", "FileOutdated", "LoadRefused")

Supports = Mapping[str, Sequence[str] | None]
"""By Cell: None for one that does not report. A Cell that the asker cannot see is left out."""


@dataclass(frozen=True)
class Effect:
    in_effect: bool | None
    """None if that is not known."""
    reason: str

    @property
    def text(self) -> str:
        verdict = {True: "in effect", False: "not in effect", None: "not known"}[self.in_effect]
        return f"{verdict}: {self.reason}"


def supports_in(cells: Mapping[str, Json | None], seats: Sequence[Seat] | None = None) -> Supports:
    """Of those Cells, or with `seats` of only theirs."""
    wanted = cells if seats is None else {seat.key: cells.get(seat.key) for seat in seats}
    return {key: cell.get("status", {}).get("supports") for key, cell in wanted.items() if cell}


def values_of(pipelines: Pipelines) -> dict[str, str]:
    """Each setting as it is shown."""
    values = pipelines.to_json()
    values["concurrencyLimits"] = ", ".join(each.name for each in pipelines.concurrency_limits) or "none"
    values["plainLabels"] = bool(pipelines.plain_labels)
    return {name: json.dumps(values[name]).strip('"') for name in NEEDS}


def lag_of(status: TeamStatus) -> str | None:
    """Why the tenant's cells may be running other settings than the Team has."""
    if status.paused:
        return "the Team is paused, and its cells keep the files that they had"
    if any(each.type == "Loaded" and each.reason in _BEHIND for each in status.conditions):
        return "a cell has not loaded the tenant's present files"
    return None


def effects_for(
    pipelines: Pipelines, status: TeamStatus, cells: Mapping[str, Json | None]
) -> dict[str, Effect]:
    """Like `effects`, and with all that the statuses of the Team and of its Cells have against a setting."""
    found = effects(pipelines, status.placement, supports_in(cells, status.placement), lag_of(status))
    rehydrated = next((each for each in status.conditions if each.type == "Rehydrated"), None)
    troubles: dict[str, Effect | None] = dict.fromkeys(_NEED_THE_RECORD, _trouble_with_record(rehydrated))
    troubles[LIMITS] = _trouble_with_permits(status.placement, cells)
    return {
        setting: (effect.in_effect and troubles.get(NEEDS[setting])) or effect
        for setting, effect in found.items()
    }


def _trouble_with_permits(seats: Sequence[Seat], cells: Mapping[str, Json | None]) -> Effect | None:
    """Permits go by a request of their own, which can fail while the cell's report arrives."""
    for cell in (seat.key for seat in seats if seat.role == ACTIVE):
        if fault := (cells.get(cell) or {}).get("status", {}).get("limitsFault"):
            return Effect(False, f"limited builds get no slot on {cell}, and wait: {fault}")
    return None


def _trouble_with_record(rehydrated: Condition | None) -> Effect | None:
    """features/history keeps the record of the tenant's builds, and sets this condition."""
    if not rehydrated:
        return Effect(None, "no cell has reported the tenant's builds; if this lasts, run `cell verify`")
    if rehydrated.reason in ("RecordUnreadable", "NoReport"):
        return Effect(False, rehydrated.message)
    return Effect(None, rehydrated.message) if rehydrated.status == "Unknown" else None


def effects(
    pipelines: Pipelines, seats: Sequence[Seat], supports: Supports, lag: str | None = None
) -> dict[str, Effect]:
    """By the name of the setting."""
    active = [seat.key for seat in seats if seat.role == ACTIVE]
    return {
        setting: _without_a_cell(setting, pipelines)
        or _on_cells(need, active[:1] if need in _ONLY_AT_HOME else active, supports, lag)
        for setting, need in NEEDS.items()
    }


def _without_a_cell(setting: str, pipelines: Pipelines) -> Effect | None:
    if setting == "concurrency" and pipelines.concurrency == "allow":
        return Effect(True, "Jenkins does this by itself")
    if setting == "concurrencyLimits" and not pipelines.concurrency_limits:
        return Effect(False, "the Team has none")
    if setting == "plainLabels" and not pipelines.plain_labels:
        return Effect(False, "plainLabels is off")
    if NEEDS[setting] == "cronBackstop" and not pipelines.cron_backstop:
        return Effect(False, "cronBackstop is off")
    return None


def _on_cells(need: str, cells: Sequence[str], supports: Supports, lag: str | None) -> Effect:
    if not cells:
        return Effect(False, "the tenant has no active cell")
    if lacking := [cell for cell in cells if (has := supports.get(cell)) is not None and need not in has]:
        return Effect(False, f"the runtime on {some(lacking)} does not support it")
    if unseen := [cell for cell in cells if cell not in supports]:
        return Effect(None, f"the status of {some(unseen)} could not be read")
    if silent := [cell for cell in cells if supports[cell] is None]:
        return Effect(None, f"there is no report from {some(silent)}")
    return Effect(None, lag) if lag else Effect(True, f"the runtime on {some(cells)} supports it")
