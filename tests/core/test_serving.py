import asyncio
import gc
import weakref

from gitops.serving import collect_garbage, first_of


class Connection:
    def __init__(self):
        self.itself = self


def test_a_server_that_allocates_nothing_still_frees_its_cycles():
    async def until_freed():
        freed = asyncio.Event()
        weakref.finalize(Connection(), freed.set)
        await asyncio.wait_for(freed.wait(), 30)
        return "freed"

    gc.disable()
    try:
        assert asyncio.run(first_of(until_freed(), collect_garbage(0.01))) == "freed"
    finally:
        gc.enable()
