"""Noticing that something undoes our writes to an object, and writing it less and less often."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from gitops.kube.backoff import backoff
from gitops.kube.errors import Contested
from gitops.objects import Json

# A person who edits an object a few times in a row is not fighting.
_UNDONE_UNTIL_CONTESTED = 5
_LONGEST_WAIT_SECONDS = 60
_REMEMBERED_SECONDS = 10

_WEBHOOK = "a mutating admission webhook"
_DELETER = "something that deletes it"


@dataclass
class _Write:
    stands: Callable[[Json], bool] | None
    """Whether an object is still as this write meant it. Not kept for creates, which come in thousands."""
    was_mutated: bool
    undone: int
    """How many writes in a row were undone before this one."""
    by: str
    not_before: float
    expiry: asyncio.TimerHandle


class Contests:
    """Its keys must differ for two objects of one name that have nothing to do with each other."""

    def __init__(self, manager: str) -> None:
        self._manager = manager
        self._last: dict[str, _Write] = {}

    def check(self, key: str) -> None:
        """Raises while the object is to be left alone. It does so too if the rival has yet to strike again."""
        if (last := self._last.get(key)) and (left := last.not_before - time.monotonic()) > 0:
            raise Contested(
                f"it keeps being changed by {last.by}, so it is written less and less often", left
            )

    def note(self, key: str, before: Json | None, after: Json, stands: Callable[[Json], bool]) -> None:
        """A write has turned `before`, which is None for a create, into `after`."""
        undone, by = 0, ""
        if last := self._last.get(key):
            last.expiry.cancel()
            if not before or (last.stands and not last.stands(before)):
                undone, by = last.undone + 1, _WEBHOOK if last.was_mutated else self._rival(before)
        doublings = undone - _UNDONE_UNTIL_CONTESTED + 1
        wait = backoff(doublings, first=2, longest=_LONGEST_WAIT_SECONDS) if doublings > 0 else 0
        expiry = asyncio.get_running_loop().call_later(wait + _REMEMBERED_SECONDS, self._last.pop, key)
        self._last[key] = _Write(
            stands if before else None,
            bool(before) and not stands(after),
            undone,
            by,
            time.monotonic() + wait,
            expiry,
        )

    def forget(self, key: str) -> None:
        if last := self._last.pop(key, None):
            last.expiry.cancel()

    def _rival(self, live: Json | None) -> str:
        if not live:
            return _DELETER
        others = [
            each
            for each in live["metadata"]["managedFields"]
            if each["manager"] != self._manager and not each.get("subresource")
        ]
        latest = max(reversed(others), key=lambda entry: entry.get("time", ""), default=None)
        return (
            f'the field manager "{latest["manager"]}"' if latest else "something that removes what we write"
        )
