"""The controller in this process, on a clock that the test moves."""

import asyncio
import contextlib
import threading
from datetime import UTC, datetime, timedelta

from gitops.controller.clock import Clock
from gitops.controller.manager import Manager, Options
from gitops.kube.client import connect
from gitops.model import names
from tests.support.waiting import eventually


class DrivenController(Clock):
    def __init__(self, kubeconfig):
        self._kubeconfig = kubeconfig
        self._now = datetime.now(UTC)
        self._sleeps = 0

    def now(self):
        return self._now

    async def sleep(self, duration):
        assert duration == timedelta(minutes=1)
        self._tick = asyncio.Event()
        self._sleeps += 1
        await self._tick.wait()

    def start(self):
        sleeps = self._sleeps
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()))
        self._thread.start()
        eventually(lambda: self._sleeps > sleeps)

    def stop(self):
        self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()

    def move_to(self, moment):
        """Sets the time and runs the once-a-minute round, whose reaping is over when this returns."""
        sleeps, self._now = self._sleeps, moment
        self._loop.call_soon_threadsafe(self._tick.set)
        eventually(lambda: self._sleeps > sleeps)

    def advance(self, **duration):
        self.move_to(self._now + timedelta(**duration))

    def cached(self, kind):
        """What the controller has heard of, so that a test can wait for that before it moves the clock."""
        [informer] = [each for each in self._manager.informers if each.api.kind == kind]
        return dict(informer.objects)

    async def _run(self):
        self._loop, self._task = asyncio.get_running_loop(), asyncio.current_task()
        with contextlib.suppress(asyncio.CancelledError):
            async with connect(self._kubeconfig, None, names.FIELD_MANAGER) as client:
                self._manager = Manager(client, Options(), self)
                await self._manager.run()
        # A watch that was cut is still shutting TLS down, and the loop is about to close under it.
        for transport in list(self._loop._transports.values()):
            transport.abort()
        await asyncio.sleep(0)
