"""Which peers are silent and which pools have a worker, measured on the monotonic clock.

Postgres has only a wall clock, which can step. A peer's `heartbeat_at` therefore serves as a
version: the peer is silent for as long as this process sees the same value.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from toolq.records.processes import Peer

_MAX_WORKER_SILENCE = timedelta(seconds=1)


class Presence:
    def __init__(self, heartbeat_interval: timedelta, max_gap: timedelta) -> None:
        """Of a gap between two updates, the pools' clocks count at most `max_gap`.

        A Postgres outage thus counts neither as time with a worker nor as time without one.
        """
        self._heartbeat_interval = heartbeat_interval
        self._max_gap = max_gap.total_seconds()
        self._updated_at = time.monotonic()
        self._last_heartbeats: dict[str, tuple[Peer, float]] = {}
        self._observed_seconds = 0.0
        self._served_seconds = defaultdict[str, float](float)
        self.served_pools: set[str] = set()
        """The pools that have a worker with a current heartbeat."""

    def update(self, peers: Sequence[Peer]) -> None:
        """Takes the peers from the reply to a heartbeat."""
        gap = self._get_gap()
        self._observed_seconds += gap
        for pool in self.served_pools:
            self._served_seconds[pool] += gap
        self._updated_at = time.monotonic()
        self._last_heartbeats = {peer.id: (peer, self._date_heartbeat(peer)) for peer in peers}
        silent = {peer.id for peer in self.get_silent_peers(_MAX_WORKER_SILENCE)}
        self.served_pools = {peer.pool for peer in peers if peer.pool and peer.id not in silent}

    def get_silent_peers(self, min_silence: timedelta) -> list[Peer]:
        cutoff = time.monotonic() - min_silence.total_seconds()
        return [peer for peer, sent_at in self._last_heartbeats.values() if sent_at <= cutoff]

    def get_served_time(self, pool: str) -> float:
        """Reads a clock, in seconds, that runs only while `pool` has a worker."""
        return self._served_seconds[pool] + (self._get_gap() if pool in self.served_pools else 0)

    def get_unserved_time(self, pool: str) -> float:
        """Reads a clock, in seconds, that runs only while `pool` has no worker."""
        return self._observed_seconds + self._get_gap() - self.get_served_time(pool)

    def _get_gap(self) -> float:
        return min(time.monotonic() - self._updated_at, self._max_gap)

    def _date_heartbeat(self, peer: Peer) -> float:
        """Returns the monotonic time of the peer's newest heartbeat."""
        known, sent_at = self._last_heartbeats.get(peer.id, (None, 0))
        if known and known.heartbeat_at == peer.heartbeat_at:
            return sent_at
        age = min(max(peer.silent_for, timedelta(0)), self._heartbeat_interval)
        return self._updated_at - age.total_seconds()
