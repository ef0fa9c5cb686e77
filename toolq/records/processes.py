"""Orchestrators and workers, as the others see them."""

import os
import socket
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from toolq.ids import new_id


@dataclass(frozen=True, kw_only=True, slots=True)
class Process:
    id: str
    name: str
    """For people. A worker goes by this name in Flower."""
    pool: str | None
    """None for an orchestrator."""

    @classmethod
    def this(cls, pool: str | None = None) -> Self:
        name = f"{pool or 'orchestrator'}-{os.getpid()}@{socket.gethostname()}"
        return cls(id=new_id(), name=name, pool=pool)


@dataclass(frozen=True, kw_only=True, slots=True)
class Peer:
    id: str
    pool: str | None
    heartbeat_at: datetime
    silent_for: timedelta
    """By Postgres's wall clock. `Presence` has a measure that a clock step does not affect."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Pulse:
    """The reply to a heartbeat."""

    peers: list[Peer]
    catalog_stamp: str | None
    """Changes whenever a pool publishes its catalog."""
    overrides_revision: int
    takings_revision: int
    """Rises whenever a run is taken from its owner."""
    has_open_runs: bool
