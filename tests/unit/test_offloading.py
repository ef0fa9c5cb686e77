import asyncio
import threading

from toolq.offloading import offload
from toolq.sizes import LARGE_SIZE, MEDIUM_SIZE


async def is_run_inline(size):
    return await offload(size, threading.current_thread) is threading.current_thread()


async def test_small_values_run_inline_until_one_loop_iteration_has_had_too_many():
    sizes = [MEDIUM_SIZE, MEDIUM_SIZE - 1, MEDIUM_SIZE - 1, 100]
    assert await asyncio.gather(*map(is_run_inline, sizes)) == [False, True, False, True]
    assert await is_run_inline(MEDIUM_SIZE - 1)


async def test_medium_value_does_not_wait_for_a_large_one():
    may_finish = threading.Event()
    large = asyncio.create_task(offload(LARGE_SIZE, may_finish.wait, 30))
    await asyncio.sleep(0)
    await offload(MEDIUM_SIZE, may_finish.set)
    assert await large
