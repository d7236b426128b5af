"""The parts of a status that several kinds have."""

from typing import Self

from pydantic import Field

from gitops.model.base import Model


class Condition(Model):
    type: str = ""
    """What the condition is about, such as Ready."""
    status: str = ""
    """True, False or Unknown."""
    reason: str = ""
    """The cause, as one CamelCase word."""
    message: str = ""
    """The cause, for people."""
    observed_generation: int | None = None
    """The generation that the condition describes."""
    last_transition_time: str = ""
    """When `status` last changed."""


class Notice(Model):
    reason: str = ""
    """The diagnostic code."""
    message: str = ""
    """What is wrong."""
    hint: str | None = None
    """What to do about it."""
    team: str | None = None
    """The Team that it concerns."""
    file: str | None = None
    """The file in the repository."""
    line: int | None = None
    """The line in that file."""
    field: str | None = None
    """The path of the field."""


class Pause(Model):
    by: str = ""
    """Who paused it."""
    at: str = ""
    """When."""
    reason: str = ""
    """Why."""

    @classmethod
    def read(cls, annotation: str | None) -> Self | None:
        """Our commands write JSON. Any other text, from `kubectl annotate`, is taken as the reason."""
        try:
            return None if annotation is None else cls.read_back(annotation)
        except ValueError:
            return cls(reason=str(annotation))


class Status(Model):
    # An object with no status at all reads as healthy to kstatus, so the CRD supplies this default.
    observed_generation: int = -1
    """The generation that the controller last acted on."""
    conditions: list[Condition] = Field(default=[])
    """The present state."""
    problems: list[Notice] = Field(default=[])
    """Why it is not Ready."""
