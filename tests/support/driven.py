"""The controller in this process, on a clock that the test moves."""

import asyncio
import contextlib
import threading
from datetime import UTC, datetime, timedelta

from gitops.controller.manager import Manager, Options
from gitops.kube.client import connect
from gitops.kube.clock import Clock
from gitops.model import names
from tests.support.waiting import eventually

# The others wait for another system, which a test may be holding up.
_TIMED = ("pods", "tokens", "team", "cell", "environments")


class DrivenController(Clock):
    def __init__(self, kubeconfig):
        self._kubeconfig = kubeconfig
        self._now = datetime.now(UTC)
        self._moved = None

    def now(self):
        return self._now

    async def sleep_until(self, moment):
        while self._now < moment:
            await self._moved.wait()

    def start(self):
        self._manager = None
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()))
        self._thread.start()
        eventually(lambda: self._manager and self._manager.has_leader)
        self.move_to(self._now)

    def stop(self):
        self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()

    def move_to(self, moment):
        """Sets the time. The passes that have come due are over when this returns."""
        asyncio.run_coroutine_threadsafe(self._move_to(moment), self._loop).result(30)

    async def _move_to(self, moment):
        self._now, moved, self._moved = moment, self._moved, asyncio.Event()
        moved.set()
        await asyncio.sleep(0)
        controllers = [each for name, each in self._manager.context.controllers.items() if name in _TIMED]
        while not all(controller.is_idle for controller in controllers):
            await asyncio.sleep(0.005)

    def advance(self, **duration):
        self.move_to(self._now + timedelta(**duration))

    def cached(self, kind, prefix=""):
        """What the controller has heard of, so that a test can wait for that before it moves the clock."""
        caches = [dict(each.objects) for each in self._manager.context.informers if each.api.kind == kind]
        return {key: obj for objects in caches for key, obj in objects.items() if key.startswith(prefix)}

    async def _run(self):
        self._loop, self._task = asyncio.get_running_loop(), asyncio.current_task()
        self._moved = asyncio.Event()
        with contextlib.suppress(asyncio.CancelledError):
            async with connect(self._kubeconfig, None, names.FIELD_MANAGER) as client:
                self._manager = Manager(client, Options(), self)
                await self._manager.run()
        await close_transports()


async def close_transports():
    """A watch that was cut is still shutting TLS down, and the loop is about to close under it."""
    for transport in list(asyncio.get_running_loop()._transports.values()):
        transport.abort()
    await asyncio.sleep(0)
