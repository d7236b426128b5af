import asyncio
import functools
import itertools
import time
from datetime import UTC, datetime, timedelta

from prometheus_client import REGISTRY

from gitops.kube.apis import CONFIG_MAP
from gitops.kube.clock import Clock
from gitops.kube.controller import Controller
from gitops.kube.effects import Effects
from gitops.kube.informer import Informer

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


def on_a_loop(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(asyncio.wait_for(test(*arguments, **fixtures), 40))

    return run


async def until(check):
    while not check():
        await asyncio.sleep(0.005)


class Recorded:
    """A running Controller, and the keys of the passes that it has begun."""

    def __init__(self, work=None, clock=None, name="test", **options):
        self.passes, self._work = [], work
        self.controller = Controller(name, self._reconcile, clock or Clock(), **options)
        self._task = asyncio.create_task(self.controller.run())

    async def _reconcile(self, key):
        self.passes.append(key)
        if self._work:
            await self._work(key)

    async def idle(self):
        await until(lambda: self.controller.is_idle)
        return self.passes


def config_map(name, version, **data):
    return {"metadata": {"name": name, "resourceVersion": str(version)}, "data": data}


@on_a_loop
async def test_a_failing_key_is_tried_again_counts_in_the_metrics_and_stops_no_other():
    async def work(key):
        if key in broken:
            raise ConnectionError("refused")

    def failing():
        return REGISTRY.get_sample_value("varroa_queue_failing", {"queue": "failing"})

    broken, run = {"bad"}, Recorded(work, name="failing")
    run.controller.add_all(["bad", "good"])
    assert ((await run.idle())[:2], failing()) == (["bad", "good"], 1)
    broken.clear()
    await until(lambda: not failing())
    assert REGISTRY.get_sample_value("varroa_pass_seconds_count", {"queue": "failing"}) == len(run.passes) > 2


@on_a_loop
async def test_a_pass_that_hangs_is_ended_at_its_deadline():
    run = Recorded(lambda key: asyncio.Event().wait(), deadline=0.01)
    run.controller.add("a")
    # On a busy machine the first retry may be due before this looks.
    passes = await run.idle()
    assert run.controller.failures == {"a": len(passes)}


@on_a_loop
async def test_the_earliest_timer_holds_and_a_pass_cancels_it():
    class Stopped(Clock):
        async def sleep_until(self, moment):
            await alarms.setdefault(moment, asyncio.Event()).wait()

    alarms, run = {}, Recorded(clock=Stopped())
    for key, minutes in (("a", 5), ("a", 0), ("a", 9), ("b", 0)):
        run.controller.add_at(key, NOON + timedelta(minutes=minutes))
    run.controller.add("b")
    assert (await run.idle(), list(alarms)) == (["b"], [NOON])
    alarms[NOON].set()
    await until(lambda: "a" in run.passes)
    assert await run.idle() == ["b", "a"]


@on_a_loop
async def test_a_watch_queues_the_keys_from_before_and_after_an_edit_that_counts():
    cache, run = Informer(None, CONFIG_MAP), Recorded()
    run.controller.watch(cache, lambda obj: [obj["data"]["owner"]], when=lambda obj: obj["data"]["owner"])
    for version, (owner, note) in enumerate([("a", "x"), ("a", "y"), ("b", "y")], 1):
        cache.observe(config_map("file", version, owner=owner, note=note))
        await run.idle()
    assert run.passes == ["a", "a", "b"]


@on_a_loop
async def test_a_handler_that_raises_stops_no_other_and_has_every_key_looked_at():
    cache, run, seen = Informer(None, CONFIG_MAP), Recorded(), []
    cache.observe(config_map("earlier", 1))
    run.controller.watch(cache)
    run.controller.watch(cache, lambda obj: [str(int("not a number"))])
    cache.on_change(lambda old, new: seen.append(new["metadata"]["name"]))
    cache.observe(config_map("odd", 2))
    assert (sorted(await run.idle()), seen) == (["earlier", "odd"], ["odd"])


@on_a_loop
async def test_a_writes_effects_include_the_passes_that_it_causes_and_no_other():
    may_end, has_ended = asyncio.Event(), asyncio.Event()

    async def first(key):
        second.controller.add(key)

    second = Recorded(lambda key: (may_end if key == "ours" else asyncio.Event()).wait(), workers=2)
    run, effects = Recorded(first), Effects(has_ended.set)
    run.controller.add("theirs")
    with effects.followed():
        run.controller.add("ours")
    await until(lambda: len(second.passes) == 2)
    assert not effects.have_ended
    may_end.set()
    await has_ended.wait()
    assert not second.controller.is_idle


@on_a_loop
async def test_effects_end_although_a_key_queues_itself_for_ever():
    async def again(key):
        run.controller.add(key)

    run, has_ended = Recorded(again), asyncio.Event()
    with Effects(has_ended.set).followed():
        run.controller.add("a")
    await has_ended.wait()
    assert not run.controller.is_idle


@on_a_loop
async def test_a_key_that_is_always_queued_again_rests_for_twice_as_long_as_it_works():
    spans = []

    async def work(key):
        began = time.monotonic()
        await asyncio.sleep(0.02)
        spans.append((began, time.monotonic()))
        if len(spans) < 7:
            recorded.controller.add(key)

    (recorded := Recorded(work)).controller.add("busy")
    await until(lambda: len(spans) == 7)
    for (began, ended), (again, _) in itertools.pairwise(spans[3:]):
        # A rest is at most a second, which a pass on a busy machine can reach.
        assert again - ended > 0.95 * min(2 * (ended - began), 1)
