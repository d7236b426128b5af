"""What a feature says of a kind that it adds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from gitops.model.base import Resource
from gitops.model.diagnostics import Diagnostic
from gitops.objects import Json
from gitops.rules.facts import Facts

Rule = Callable[[Any], Iterator[Diagnostic]]
PlatformRule = Callable[[Any, Facts], Iterator[Diagnostic]]


class Kind(NamedTuple):
    model: type[Resource]
    rules: Sequence[Rule] = ()
    """The faults that show in an object alone, beyond those of the constraints on the model's fields."""
    conflicts: Sequence[PlatformRule] = ()
    """The faults that come from the rest of the platform."""
    cautions: Sequence[PlatformRule] = ()
    """The warnings about a valid object."""
    reaches_jenkins: bool = False
    """Whether its text ends up in a cell, where XML has to be able to hold it."""
    objects: Callable[[Any, Facts], Iterable[Json]] = lambda resource, facts: ()
    """What a valid object generates by itself, for `render` and `plan` to show."""
