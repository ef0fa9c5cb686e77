"""Runs CPU-bound work on large values in a thread, so that the event loop keeps running.

The interpreter switches threads between bytecodes, but not inside a call of native code. Offloaded
work must therefore keep each such call short.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache

from toolq.records.calls import lane_of
from toolq.records.keys import DEFAULT_SERVICE
from toolq.sizes import MEDIUM_SIZE, get_size_class

current_service = ContextVar("current_service", default=DEFAULT_SERVICE)
"""Selects the threads, so that one service's work doesn't queue behind another's."""

_MAX_UNMETERED_SIZE = 16 << 10


class _InlineMeter:
    """Limits the inline work per iteration of the event loop, since many small values add up."""

    def __init__(self) -> None:
        self._size = 0

    def try_add(self, size: int) -> bool:
        if self._size + size >= MEDIUM_SIZE:
            return False
        if not self._size:
            asyncio.get_running_loop().call_soon(self._reset)
        self._size += size
        return True

    def _reset(self) -> None:
        self._size = 0


_inline_meter = _InlineMeter()


async def offload[*Arguments, T](
    size: int, function: Callable[[*Arguments], T], *arguments: *Arguments
) -> T:
    """Call `function` in the thread of the size class of `size`, or inline if that is small."""
    if size <= _MAX_UNMETERED_SIZE or _inline_meter.try_add(size):
        return function(*arguments)
    executor = _get_executor(lane_of(current_service.get()), get_size_class(size))
    return await asyncio.get_running_loop().run_in_executor(executor, function, *arguments)


@cache
def _get_executor(lane: int, size_class: int) -> ThreadPoolExecutor:
    """One thread: more would add no throughput, and compete with the event loop for the GIL."""
    return ThreadPoolExecutor(1, thread_name_prefix=f"offload-{lane}-{size_class}")
