"""Doing the same pure work for many items. A command may have that done on several cores."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_turn(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [work(item) for item in items]


RUNNER: ContextVar[Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]] = ContextVar(
    "runner", default=in_turn
)


def batch(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The results, in order. `work` may run in another process, so only what it returns counts."""
    return RUNNER.get()(work, items)
