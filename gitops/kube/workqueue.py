"""Keys waiting to be reconciled. No key runs twice at once, and no change is lost."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

import structlog

from gitops.kube.backoff import backoff

_PASS_SECONDS = 600

log = structlog.get_logger()


class WorkQueue:
    def __init__(
        self,
        name: str,
        reconcile: Callable[[str], Awaitable[None]],
        workers: int = 1,
        deadline: float | None = _PASS_SECONDS,
    ) -> None:
        """A pass that raises is tried again after a backoff. A new change does not wait for that."""
        self.name = name
        self.failures: dict[str, int] = {}
        self.idle = asyncio.Event()
        """Set while nothing is queued or running. Keys that wait for a retry do not count."""
        self.idle.set()
        self._reconcile, self._workers, self._deadline = reconcile, workers, deadline
        self._ready: asyncio.Queue[str] = asyncio.Queue()
        self._dirty: set[str] = set()
        self._running: set[str] = set()
        self._retries: dict[str, asyncio.TimerHandle] = {}

    def __len__(self) -> int:
        return len(self._dirty)

    def add(self, key: str) -> None:
        if key not in self._dirty:
            self._dirty.add(key)
            self.idle.clear()
            if key not in self._running:
                self._ready.put_nowait(key)

    def add_all(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.add(key)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(self._workers):
                    group.create_task(self._work())
        finally:
            for retry in self._retries.values():
                retry.cancel()

    async def _work(self) -> None:
        while True:
            key = await self._ready.get()
            self._dirty.discard(key)
            self._running.add(key)
            try:
                await self._pass(key)
            finally:
                self._running.discard(key)
            if key in self._dirty:
                self._ready.put_nowait(key)
            elif not self._dirty and not self._running:
                self.idle.set()
            # A pass with nothing to write never waits, and a long run of them would starve the watches.
            await asyncio.sleep(0)

    async def _pass(self, key: str) -> None:
        if retry := self._retries.pop(key, None):
            retry.cancel()
        try:
            with structlog.contextvars.bound_contextvars(**{self.name: key}):
                async with asyncio.timeout(self._deadline):
                    await self._reconcile(key)
        except Exception as error:
            self.failures[key] = self.failures.get(key, 0) + 1
            delay = backoff(self.failures[key], first=0.75, longest=300)
            self._retries[key] = asyncio.get_running_loop().call_later(delay, self.add, key)
            # Another system that refuses or is down is no bug of ours, and needs no traceback.
            expected = isinstance(error, ConnectionError)
            log.warning("pass failed", **{self.name: key}, error=str(error), exc_info=not expected)
        else:
            self.failures.pop(key, None)
