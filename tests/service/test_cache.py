import asyncio

import pytest

from tilebrot_service.render.cache import ENTRY_BYTES, Cache


def test_the_least_recently_used_goes_first_and_the_bound_holds():
    cache = Cache(4 * (ENTRY_BYTES + 100), len)
    for key in (b"a", b"b", b"c", b"d", b"d"):
        cache.put(key, bytes(100))
    cache.get(b"a")
    cache.put(b"e", bytes(100))
    cache.put(b"too large", bytes(101))
    assert [key for key in (b"a", b"b", b"c", b"d", b"e", b"too large") if cache.get(key)] == [b"a", b"c", b"d", b"e"]
    assert cache.size == 4 * (ENTRY_BYTES + 100)


class Maker:
    def __init__(self):
        self.outcomes = []

    async def __call__(self):
        self.outcomes.append(asyncio.get_running_loop().create_future())
        return await self.outcomes[-1]


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


def test_the_work_outlives_its_first_caller_but_not_its_last():
    async def scenario():
        cache, maker = Cache(2**20, len), Maker()
        first, second, lone = (asyncio.create_task(cache.make(key, maker)) for key in (b"shared", b"shared", b"lone"))
        await settle()
        first.cancel()
        lone.cancel()
        await settle()
        assert [outcome.cancelled() for outcome in maker.outcomes] == [False, True]
        maker.outcomes[0].set_result(b"tile")
        assert await second == cache.get(b"shared") == b"tile"

    asyncio.run(scenario())


def test_a_failure_reaches_every_caller_and_is_not_kept():
    async def scenario():
        cache, maker = Cache(2**20, len), Maker()
        callers = [asyncio.create_task(cache.make(b"key", maker)) for _ in range(2)]
        await settle()
        maker.outcomes[0].set_exception(OSError())
        for caller in callers:
            with pytest.raises(OSError):
                await caller
        retry = asyncio.create_task(cache.make(b"key", maker))
        await settle()
        maker.outcomes[1].set_result(b"tile")
        assert await retry == b"tile"

    asyncio.run(scenario())
