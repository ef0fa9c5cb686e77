"""The calls that wait for one tool."""

from collections import deque
from collections.abc import Iterator
from itertools import chain


class Line[T]:
    """First come, first served within a lane, and the lanes in turn."""

    def __init__(self) -> None:
        self._lanes: dict[int, deque[T]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._lanes.values()))

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self._lanes.values())

    def join(self, lane: int, waiter: T) -> None:
        self._lanes.setdefault(lane, deque()).append(waiter)

    @property
    def first(self) -> T:
        return next(iter(self))

    def pop(self) -> T:
        lane = next(iter(self._lanes))
        waiters = self._lanes.pop(lane)
        if len(waiters) > 1:
            self._lanes[lane] = waiters
        return waiters.popleft()
