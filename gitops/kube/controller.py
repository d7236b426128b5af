"""Running a function for each key that a change, a timer or a failure has queued."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextvars import Context
from datetime import datetime

import structlog
from prometheus_client import Gauge, Histogram

from gitops.kube.backoff import backoff
from gitops.kube.clock import Clock
from gitops.kube.effects import LONGEST_CHAIN, Causes, Effects, caused_by, causes
from gitops.kube.errors import ApiError, Contested
from gitops.kube.informer import Informer
from gitops.kube.workqueue import WorkQueue
from gitops.objects import Json, key_of

PASS_SECONDS = Histogram("varroa_pass_seconds", "Time that one pass took, by queue.", ["queue"])
QUEUE_DEPTH = Gauge("varroa_queue_depth", "Keys waiting for a pass, by queue.", ["queue"])
QUEUE_FAILING = Gauge("varroa_queue_failing", "Keys whose last pass failed, by queue.", ["queue"])

# A key that was queued again during this many passes in a row is busy. After each further pass it rests
# for twice as long as that pass took, so that it gets at most a third of the event loop.
_PASSES_UNTIL_BUSY = 4
_LONGEST_REST_SECONDS = 1

log = structlog.get_logger()


def own_key(obj: Json) -> list[str]:
    return [key_of(obj)]


def existence(obj: Json) -> None:
    """As the `when` of a watch, it passes over every edit."""


class Controller:
    """A pass ends in one of three ways. It returns, and the key waits for the next change. It asks for
    another pass with `add_at` or `add_after`. Or it raises, and is tried again after a backoff.
    """

    def __init__(
        self,
        name: str,
        reconcile: Callable[[str], Awaitable[None]],
        clock: Clock,
        *,
        workers: int = 1,
        queue: WorkQueue | None = None,
        deadline: float | None = 600,
        is_awaited: bool = True,
    ) -> None:
        """`is_awaited` says whether its passes count among the `Effects` of a write."""
        self.name, self.is_awaited = name, is_awaited
        self.failures: Counter[str] = Counter()
        """How many passes in a row have failed, by key."""
        self._reconcile, self._clock, self._workers, self._deadline = reconcile, clock, workers, deadline
        self._queue = WorkQueue() if queue is None else queue
        self._may_start = asyncio.Event()
        self._running: set[str] = set()
        self._repeats: Counter[str] = Counter()
        self._causes: dict[str, dict[Effects, int]] = {}
        self._alarms: dict[str, tuple[datetime, asyncio.Task[None]]] = {}
        self._delays: dict[str, asyncio.TimerHandle] = {}
        self._all_keys: Callable[[], list[str]] | None = None
        QUEUE_DEPTH.labels(name).set_function(lambda: len(self._queue))
        QUEUE_FAILING.labels(name).set_function(lambda: len(self.failures))
        self._seconds = PASS_SECONDS.labels(name)

    @property
    def is_idle(self) -> bool:
        """Whether nothing is queued or running. Keys that wait for a timer or a retry do not count."""
        return not (self._queue or self._running)

    def watch(
        self,
        cache: Informer,
        keys_of: Callable[[Json], Iterable[str]] = own_key,
        when: Callable[[Json], object] | None = None,
    ) -> None:
        """Queues the keys of each object that appears, goes or is edited: those from before and after the edit.

        With `when`, an edit counts only if it changes what `when` returns.
        """

        def keys(old: Json | None, new: Json | None) -> list[str]:
            counts = not (when and old and new) or when(old) != when(new)
            return [key for obj in (old, new) if obj and counts for key in keys_of(obj)]

        self._all_keys = self._all_keys or (
            lambda: [key for obj in cache.objects.values() for key in keys_of(obj)]
        )
        self.watch_changes(cache, keys)

    def watch_changes(
        self, cache: Informer, keys_of: Callable[[Json | None, Json | None], Iterable[str]]
    ) -> None:
        """If `keys_of` raises, it is not known what was missed, so every key of the first `watch` is queued."""

        def on_change(old: Json | None, new: Json | None) -> None:
            try:
                self.add_all(keys_of(old, new))
            except Exception:
                self.add_all(self._all_keys() if self._all_keys else ())
                raise

        cache.on_change(on_change)

    def add(self, key: str) -> None:
        self._queue.add(key)
        self._attribute(key, causes.get())
        self._may_start.set()

    def add_all(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.add(key)

    def add_at(self, key: str, moment: datetime) -> None:
        """The earliest moment holds. Any pass cancels the key's timers, and sets again those that it needs."""

        async def ring() -> None:
            await self._clock.sleep_until(moment)
            del self._alarms[key]
            self.add(key)

        if alarm := self._alarms.get(key):
            if alarm[0] <= moment:
                return
            alarm[1].cancel()
        self._alarms[key] = moment, asyncio.create_task(ring(), context=Context())

    def add_after(self, key: str, seconds: float) -> None:
        """For polling, which does not depend on the time of day."""
        if delay := self._delays.get(key):
            delay.cancel()
        self._delays[key] = asyncio.get_running_loop().call_later(seconds, self.add, key, context=Context())

    def hand_over(self, effects: Effects) -> None:
        """Counts among these effects all that is queued or running now. Of a busy key, that is one pass."""
        for key in [*self._queue, *self._running] if self.is_awaited else ():
            with caused_by({effects: 1 if self._repeats[key] >= _PASSES_UNTIL_BUSY else LONGEST_CHAIN}):
                self.add(key)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                while True:
                    self._may_start.clear()
                    while len(self._running) < self._workers and (key := self._queue.take()) is not None:
                        self._running.add(key)
                        group.create_task(self._pass(key))
                    await self._may_start.wait()
        finally:
            for key in {*self._alarms, *self._delays}:
                self._cancel_timers(key)

    async def _pass(self, key: str) -> None:
        self._cancel_timers(key)
        began, its_causes = time.monotonic(), self._causes.pop(key, {})
        try:
            with (
                structlog.contextvars.bound_contextvars(**{self.name: key}),
                caused_by({effects: links - 1 for effects, links in its_causes.items() if links > 1}),
            ):
                async with asyncio.timeout(self._deadline):
                    await self._reconcile(key)
        except Exception as error:
            self._retry(key, error, its_causes)
        else:
            del self.failures[key]
        self._running.remove(key)
        self._may_start.set()
        for effects in its_causes:
            effects.pass_ended()
        self._seconds.observe(took := time.monotonic() - began)
        self._repeats[key] += 1
        if key not in self._queue:
            del self._repeats[key]
        elif self._repeats[key] >= _PASSES_UNTIL_BUSY:
            await asyncio.sleep(min(2 * took, _LONGEST_REST_SECONDS))
            self._may_start.set()
        self._queue.done(key)

    def _retry(self, key: str, error: Exception, its_causes: Causes) -> None:
        self.failures[key] += 1
        wait = backoff(self.failures[key], first=0.75, longest=300)
        self.add_after(key, min(wait, error.seconds) if isinstance(error, Contested) else wait)
        # Somebody else wrote first. The work is not done, and the next try will most likely do it.
        if self.failures[key] == 1 and isinstance(error, ApiError) and error.is_race:
            self._attribute(key, its_causes)
        # Another system that refuses or is down is no bug of ours, and needs no traceback.
        expected = isinstance(error, ConnectionError)
        log.warning("pass failed", **{self.name: key}, error=str(error), exc_info=not expected)

    def _attribute(self, key: str, these: Causes) -> None:
        for effects, links in these.items() if self.is_awaited else ():
            its_causes = self._causes.setdefault(key, {})
            if effects not in its_causes:
                effects.pass_queued()
            its_causes[effects] = max(links, its_causes.get(effects, 0))

    def _cancel_timers(self, key: str) -> None:
        if alarm := self._alarms.pop(key, None):
            alarm[1].cancel()
        if delay := self._delays.pop(key, None):
            delay.cancel()
