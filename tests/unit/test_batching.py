import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolq.batching import Batcher, PartitionedBatcher
from toolq.errors import StatementTimeoutError, StoreUnavailable
from toolq.sizes import LARGE_SIZE, MEDIUM_SIZE


def doubler(batches, fault=ValueError):
    async def flush(numbers):
        batches.append(numbers)
        await asyncio.sleep(0)
        if 13 in numbers:
            raise fault
        return [2 * number for number in numbers]

    return Batcher(flush, most=3)


async def test_what_waits_goes_together_and_in_order():
    batches = []
    assert await asyncio.gather(*map(doubler(batches).submit, range(5))) == [0, 2, 4, 6, 8]
    assert batches == [[0, 1, 2], [3, 4]]


@pytest.mark.parametrize("error", [ValueError, StatementTimeoutError])
async def test_one_bad_request_fails_alone(error):
    one, bad, two = await asyncio.gather(
        *map(doubler([], error).submit, [1, 13, 2]), return_exceptions=True
    )
    assert (one, type(bad), two) == (2, error, 4)


async def test_an_outage_fails_the_batch_with_one_try():
    batches = []
    futures = map(doubler(batches, StoreUnavailable).submit, [1, 13])
    replies = await asyncio.gather(*futures, return_exceptions=True)
    assert [type(reply) for reply in replies] == [StoreUnavailable] * 2 and len(batches) == 1


async def test_a_cancelled_request_takes_effect_before_its_key_is_flushed():
    flushed = []

    async def flush(requests):
        await asyncio.sleep(0)
        flushed.extend(requests)
        return requests

    batcher = PartitionedBatcher(flush)
    batcher.submit(1, key="run", size=0).cancel()
    await batcher.wait_until_flushed("run")
    assert flushed == [1]


async def test_a_batch_ends_at_the_size_limit():
    batches = []
    batcher = doubler(batches)
    await asyncio.gather(*(batcher.submit(number, LARGE_SIZE // 2) for number in range(3)))
    assert batches == [[0, 1], [2]]


async def test_a_large_request_delays_only_its_own_key():
    may_finish = asyncio.Event()

    async def flush(requests):
        if "large" in requests:
            await may_finish.wait()
        return requests

    batcher = PartitionedBatcher(flush)
    batcher.submit("large", key="one", size=LARGE_SIZE)
    follower = batcher.submit("follower", key="one", size=0)
    assert await batcher.submit("small", key="other", size=0) == "small"
    assert not follower.done()
    may_finish.set()
    assert await follower == "follower"


@given(
    st.lists(
        st.tuples(
            st.sampled_from("abc"),
            st.sampled_from([0, MEDIUM_SIZE, LARGE_SIZE]),
            st.integers(0, 4),
            st.booleans(),
        ),
        max_size=20,
    )
)
def test_requests_of_one_key_take_effect_once_and_in_order(requests):
    flushed = []

    async def flush(indexes):
        assert len({requests[index][1] for index in indexes}) == 1
        for _ in range(requests[indexes[0]][2] * 3):
            await asyncio.sleep(0)
        flushed.extend(indexes)
        return indexes

    async def submit_all():
        batcher = PartitionedBatcher(flush)
        for index, (key, size, delay, is_cancelled) in enumerate(requests):
            future = batcher.submit(index, key=key, size=size)
            if is_cancelled:
                future.cancel()
            for _ in range(delay):
                await asyncio.sleep(0)
        for key in "abc":
            await batcher.wait_until_flushed(key)

    def get_key(index):
        return requests[index][0]

    asyncio.run(submit_all())
    assert sorted(flushed, key=get_key) == sorted(range(len(requests)), key=get_key)
