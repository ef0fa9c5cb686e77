"""Group commit: do together whatever is waiting, and never wait for more."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from toolq.errors import StatementTimeoutError, Unavailable
from toolq.sizes import LARGE_SIZE, SIZE_CLASSES, get_size_class


class Batcher[Request, Reply]:
    """Passes waiting requests to `flush`, which gives one reply for each, in order.

    A batch has at most `most` requests, and ends once their sizes add up to `LARGE_SIZE`.
    One batch is in flight at a time, so requests take effect in the order of their submission.
    A request takes effect even if its future is cancelled.
    """

    def __init__(
        self, flush: Callable[[list[Request]], Awaitable[Sequence[Reply]]], *, most: int = 256
    ) -> None:
        self._flush = flush
        self._most = most
        self._waiting: deque[tuple[Request, asyncio.Future[Reply], int]] = deque()
        self._flusher: asyncio.Task[None] | None = None

    def submit(self, request: Request, size: int = 0) -> asyncio.Future[Reply]:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Reply] = loop.create_future()
        self._waiting.append((request, future, size))
        if self._flusher is None:
            self._flusher = loop.create_task(self._flush_all())
        return future

    async def _flush_all(self) -> None:
        try:
            while self._waiting:
                await self._settle(self._take_batch())
        finally:
            self._flusher = None

    def _take_batch(self) -> list[tuple[Request, asyncio.Future[Reply]]]:
        batch: list[tuple[Request, asyncio.Future[Reply]]] = []
        batch_size = 0
        while self._waiting and len(batch) < self._most and batch_size < LARGE_SIZE:
            request, future, size = self._waiting.popleft()
            batch.append((request, future))
            batch_size += size
        return batch

    async def _settle(self, batch: list[tuple[Request, asyncio.Future[Reply]]]) -> None:
        try:
            replies = await self._flush([request for request, _ in batch])
        except Exception as error:
            is_timeout = isinstance(error, StatementTimeoutError)
            if len(batch) > 1 and (is_timeout or not isinstance(error, Unavailable)):
                # One bad request must not fail its neighbours.
                for member in batch:
                    await self._settle([member])
                return
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
            return
        for (_, future), reply in zip(batch, replies, strict=True):
            if not future.done():
                future.set_result(reply)


class PartitionedBatcher[Request, Reply]:
    """One `Batcher` per size class, so that a small request never waits for a large one.

    Only requests with the same key take effect in the order of their submission.
    """

    def __init__(self, flush: Callable[[list[Request]], Awaitable[Sequence[Reply]]]) -> None:
        self._partitions = [Batcher(flush) for _ in SIZE_CLASSES]
        self._newest: dict[str, tuple[asyncio.Future[Reply], Batcher[Request, Reply] | None]] = {}
        """By key: the last pending request, and its partition unless it had to wait for another."""

    def submit(self, request: Request, *, key: str, size: int) -> asyncio.Future[Reply]:
        partition = self._partitions[get_size_class(size)]
        previous, previous_partition = self._newest.get(key, (None, partition))
        if previous is None or previous_partition is partition:
            future = partition.submit(request, size)
            self._newest[key] = future, partition
        else:
            future = asyncio.create_task(self._submit_after(previous, request, size))
            self._newest[key] = future, None
        # Cancelling the caller's future must not let the key's next request overtake this one.
        result: asyncio.Future[Reply] = future.get_loop().create_future()
        future.add_done_callback(partial(self._complete_request, key, result))
        return result

    async def wait_until_flushed(self, key: str) -> None:
        """Wait for the requests that have been submitted with `key` so far."""
        if newest := self._newest.get(key):
            await asyncio.wait([newest[0]])

    async def _submit_after(
        self, previous: asyncio.Future[Reply], request: Request, size: int
    ) -> Reply:
        await asyncio.wait([previous])
        return await self._partitions[get_size_class(size)].submit(request, size)

    def _complete_request(
        self, key: str, result: asyncio.Future[Reply], future: asyncio.Future[Reply]
    ) -> None:
        if key in self._newest and self._newest[key][0] is future:
            del self._newest[key]
        if future.cancelled():
            result.cancel()
        elif (error := future.exception()) and not result.done():
            result.set_exception(error)
        elif not result.done():
            result.set_result(future.result())
