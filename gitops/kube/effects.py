"""Following a write through the passes that it causes, so that its writer can wait for those and no others."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

# A write queues a key, whose pass writes and queues another, and so on. The longest real chain has about
# five links. One that is longer is being fed from elsewhere, and would never end.
LONGEST_CHAIN = 8


class Effects:
    """The passes that some writes have caused, directly or through the writes of those passes."""

    def __init__(self, on_end: Callable[[], None]) -> None:
        self._on_end = on_end
        self._passes = 0

    @property
    def have_ended(self) -> bool:
        return not self._passes

    @contextmanager
    def followed(self) -> Iterator[None]:
        """Every write in the block is one of those writes."""
        with caused_by({**causes.get(), self: LONGEST_CHAIN}):
            yield

    def pass_queued(self) -> None:
        self._passes += 1

    def pass_ended(self) -> None:
        self._passes -= 1
        if not self._passes:
            self._on_end()


Causes = Mapping[Effects, int]
"""What some work is a part of, each with the number of links for which its chain is still followed."""

causes: ContextVar[Causes] = ContextVar("causes", default=MappingProxyType({}))


@contextmanager
def caused_by(these: Causes) -> Iterator[None]:
    token = causes.set(these)
    try:
        yield
    finally:
        causes.reset(token)
