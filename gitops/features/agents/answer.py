"""The answer, and the steps that it is made of."""

from collections.abc import Callable
from typing import Self

from pydantic import Field

from gitops.model.descriptions import Described
from gitops.model.diagnostics import Diagnostic, shorten
from gitops.model.status import Notice

OK, NOTE, UNCHECKED, FAULT = "ok", "note", "unchecked", "fault"
_LONGEST_MESSAGE = 1500


class Step(Described):
    step: str
    """team, placed, label, loaded, template, runner, mounts, cap, quota, admission or pending."""
    state: str
    """ok; note, for something that does not stop the agent; unchecked; or fault."""
    message: str
    hint: str | None = None
    code: str | None = None
    file: str | None = None
    line: int | None = None

    def retold(self, change: Callable[[str], str]) -> Self:
        return self.model_copy(
            update={"message": change(self.message), "hint": self.hint and change(self.hint)}
        )


def ok(step: str, message: str) -> Step:
    return Step(step=step, state=OK, message=message)


def note(step: str, message: str, hint: str | None = None) -> Step:
    return Step(step=step, state=NOTE, message=shorten(message, _LONGEST_MESSAGE), hint=hint)


def unchecked(step: str, message: str, hint: str | None = None) -> Step:
    return Step(step=step, state=UNCHECKED, message=shorten(message, _LONGEST_MESSAGE), hint=hint)


def fault(step: str, code: str, message: str, hint: str | None) -> Step:
    return Step(step=step, state=FAULT, code=code, message=shorten(message, _LONGEST_MESSAGE), hint=hint)


def from_finding(step: str, state: str, finding: Diagnostic | Notice, lead: str = "") -> Step:
    told = finding.to_notice() if isinstance(finding, Diagnostic) else finding
    field = f"{told.field}: " if told.field and told.field.startswith(("spec", "metadata")) else ""
    return Step(
        step=step,
        state=state,
        code=told.reason,
        message=shorten(f"{lead}{field}{told.message}", _LONGEST_MESSAGE),
        hint=told.hint,
        file=told.file,
        line=told.line,
    )


class AgentAnswer(Described):
    team: str
    label: str
    available: bool | None
    """False at the first fault. Null if it cannot be told whether anything answers the label."""
    confirmed: bool
    """Whether it is available, and no step is unchecked."""
    reason: str
    code: str | None = None
    """This and the next three are the fault's."""
    hint: str | None = None
    file: str | None = None
    line: int | None = None
    source: str | None = None
    """What answers the label: template, runner or cloud."""
    name: str | None = None
    """Of that pod template or runner."""
    cloud: str | None = None
    steps: list[Step] = Field(default=[])
    """In order, up to the first fault."""

    @property
    def verdict(self) -> str:
        if self.available:
            return "available" if self.confirmed else "no fault found"
        return "not known" if self.available is None else "no agent"

    def retold(self, change: Callable[[str], str]) -> Self:
        """With each text changed, as for a viewer who may not know of other Teams."""
        texts = {"reason": change(self.reason), "hint": self.hint and change(self.hint)}
        return self.model_copy(update=texts | {"steps": [each.retold(change) for each in self.steps]})
