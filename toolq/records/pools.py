"""A pool and its workers, as an operator sees them."""

from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True, kw_only=True, slots=True)
class WorkerLoad:
    name: str
    started_at: datetime
    silent_for: timedelta
    running: int


@dataclass(frozen=True, kw_only=True, slots=True)
class PoolLoad:
    name: str
    waiting: int
    """Calls that a limit, their state or a retry's pause holds back. More workers wouldn't help."""
    queued: int
    """Calls that lack only a place on a worker."""
    running: int
    oldest_wait: timedelta
    """Among the queued ones."""
    workers: list[WorkerLoad]
