"""The informer, apply and the election by themselves, against a real API server."""

import asyncio
import contextlib
import time
import uuid

import pytest

from gitops.digests import Digests
from gitops.kube.apis import CONFIG_MAP
from gitops.kube.apply import Action, Applier
from gitops.kube.client import connect
from gitops.kube.errors import Contested
from gitops.kube.informer import Informer
from gitops.kube.leader import Leadership, LeadershipLost
from tests.kube.test_controller import on_a_loop, until
from tests.support.driven import close_transports

DIGESTS = Digests("tester", "example.com/digest")


class Scratch:
    """A namespace of its own, with a watched cache of its ConfigMaps."""

    def __init__(self, platform):
        self.api, self._plane, self.name = platform.api, platform.plane, f"scratch-{uuid.uuid4().hex[:8]}"
        self.api.ensure_namespace(self.name)
        self.key = f"{self.name}/file"

    @contextlib.asynccontextmanager
    async def connected(self):
        async with connect(self._plane.kubeconfig, None, "tester") as self.client:
            self.cache = Informer(self.client, CONFIG_MAP, namespace=self.name, selector="watched", page=2)
            self.applier, watching = Applier(self.client, DIGESTS), asyncio.create_task(self.cache.run())
            await self.cache.synced.wait()
            yield
            watching.cancel()
            await asyncio.wait([watching])
        await close_transports()

    def file(self, name="file", **data):
        metadata = {"name": name, "namespace": self.name, "labels": {"watched": "true"}}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}

    async def ensure(self, may_take=lambda live: True, **data):
        return await self.applier.ensure(self.cache, self.file(**data), may_take=may_take)

    async def edit(self, **patch):
        version = self.api.patch("configmaps", self.key, patch, "?fieldManager=rival")["metadata"][
            "resourceVersion"
        ]
        await until(lambda: self.cache.get(self.key)["metadata"]["resourceVersion"] == version)


@pytest.fixture
def scratch(running_platform):
    return Scratch(running_platform)


@on_a_loop
async def test_a_cache_follows_the_cluster_through_pages_and_a_handler_that_raises(scratch):
    for name in "abcde":
        scratch.api.create("configmaps", scratch.file(name, owner="x"))
    async with scratch.connected():
        by_owner = scratch.cache.index(lambda file: [file["data"]["owner"]])
        scratch.cache.on_change(lambda old, new: int("not a number"))
        scratch.api.patch("configmaps", f"{scratch.name}/a", {"data": {"owner": "y"}})
        scratch.api.patch("configmaps", f"{scratch.name}/b", {"metadata": {"labels": None}})
        scratch.api.delete("configmaps", f"{scratch.name}/c")
        await until(lambda: len(scratch.cache.objects) == 3)
        assert [[key[-1] for key in by_owner[owner]] for owner in "xy"] == [["d", "e"], ["a"]]
        assert scratch.cache.trouble is None


@on_a_loop
async def test_a_cache_has_a_write_at_once_and_the_watch_does_not_take_it_back(scratch):
    async with scratch.connected():
        seen = []
        scratch.cache.on_change(lambda old, new: seen.append(new["data"]["n"]))
        for number in "123":
            await scratch.ensure(n=number)
            assert scratch.cache.get(scratch.key)["data"] == {"n": number}
        await scratch.edit(data={"n": "4"})
        assert seen == ["1", "2", "3", "4"]


@on_a_loop
async def test_an_apply_says_what_it_did_and_leaves_what_is_anothers(scratch):
    async with scratch.connected():
        actions = [await scratch.ensure(a=value) for value in "112"]
        await scratch.edit(data={"added": "x"}, metadata={"labels": {"theirs": "kept"}})
        actions += [await scratch.ensure(a="2"), await scratch.ensure(lambda live: False, a="3")]
        assert actions == [
            Action.CREATED,
            Action.UNCHANGED,
            Action.CONFIGURED,
            Action.REPAIRED,
            Action.SKIPPED,
        ]
        live = scratch.api.get("configmaps", scratch.key)
        assert (live["data"], live["metadata"]["labels"]["theirs"]) == ({"a": "2"}, "kept")


@on_a_loop
async def test_an_apply_backs_off_from_a_rival_and_never_from_changes_of_its_own(scratch):
    async with scratch.connected():
        for number in range(10):
            await scratch.ensure(a=str(number))
        for _ in range(4):
            await scratch.edit(data={"a": "theirs"})
            assert await scratch.ensure(a="9") is Action.REPAIRED
        for left in ("9", "theirs"):
            await scratch.edit(data={"a": "theirs"})
            with pytest.raises(Contested, match='"rival"'):
                await scratch.ensure(a="9")
            assert scratch.api.get("configmaps", scratch.key)["data"] == {"a": left}


@on_a_loop
async def test_a_leader_keeps_its_lease_while_its_loop_is_busy_and_hands_it_over_when_it_ends(scratch):
    def renewals():
        return scratch.api.get("leases", f"{scratch.name}/lead")["spec"]["renewTime"]

    async with scratch.connected():
        first, second = (Leadership(scratch.client, scratch.name, "lead", 5) for _ in range(2))
        await first.acquire()
        keeping = asyncio.create_task(first.keep(dict))
        with pytest.raises(LeadershipLost, match="another controller"):
            await second.acquire(patient=False)
        seen, deadline = set(), time.monotonic() + 30
        # Nothing in this loop lets another task of the event loop run.
        while len(seen) < 3 and time.monotonic() < deadline:
            seen.add(renewals())
        assert (len(seen), first.is_held, second.is_held) == (3, True, False)
        keeping.cancel()
        await asyncio.wait([keeping])
        await first.release()
        await second.acquire(patient=False)
        assert (first.is_held, second.is_held, first.may_write("/api/v1/secrets")) == (False, True, False)
