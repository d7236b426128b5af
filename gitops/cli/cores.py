"""Spreading an offline command's work over the machine's cores."""

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from gitops.batches import RUNNER, R, T, in_turn

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

# With fewer items than this, a process costs more than it saves.
_LEAST_SHARE = 100
# The rest of a command runs on one core, so more would gain little, and a container may not have all that it sees.
_MOST_PROCESSES = 4


@contextlib.contextmanager
def on_all_cores() -> Iterator[None]:
    """Only on Linux, since other systems cannot fork safely."""
    token = RUNNER.set(_in_processes if sys.platform == "linux" else in_turn)
    try:
        yield
    finally:
        RUNNER.reset(token)


def _in_processes(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """A forked process has all that `work` reads, so only the results are copied."""
    number = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES, len(items) // _LEAST_SHARE)
    if number < 2:
        return in_turn(work, items)
    own, *others = (items[len(items) * n // number : len(items) * (n + 1) // number] for n in range(number))
    # The collector would otherwise write to all that is there, and each process would have to copy it.
    gc.freeze()
    with contextlib.ExitStack() as stack:
        waiting = [stack.enter_context(_elsewhere(work, share)) for share in others]
        return [*in_turn(work, own), *(result for results in waiting for result in results())]


@contextlib.contextmanager
def _elsewhere(work: Callable[[T], R], share: Sequence[T]) -> Iterator[Callable[[], list[R]]]:
    """If the process cannot start or does not answer, the share is done here, where any error then shows."""
    # A small repo does not wait for this to load.
    import multiprocessing  # noqa: PLC0415

    def results() -> list[R]:
        try:
            found: list[R] = ours.recv()
        except (EOFError, OSError):
            found = in_turn(work, share)
        return found

    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_answer, args=(work, share, ours, theirs))
    with theirs, contextlib.suppress(OSError):
        process.start()
    try:
        yield results
    finally:
        ours.close()
        if process.pid:
            process.kill()
            process.join()


def _answer(work: Callable[[T], R], share: Sequence[T], parents: "Connection", own: "Connection") -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # With no reader left, this process ends when it writes, even if its parent was killed.
    parents.close()
    with contextlib.suppress(Exception):
        own.send(in_turn(work, share))
