from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from toolq.presence import Presence
from toolq.records.processes import Peer

INTERVAL = timedelta(milliseconds=250)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("toolq.presence.time", clock)
    return clock


@pytest.fixture
def presence(clock):
    return Presence(INTERVAL, max_gap=3 * INTERVAL)


def observe_worker(presence, clock, seconds, *, sent_at=None, clock_step=0):
    """The worker sends heartbeats throughout, unless `sent_at` is the time of its last one."""
    for _ in range(int(seconds / INTERVAL.total_seconds())):
        clock.now += INTERVAL.total_seconds()
        last = sent_at or clock.now
        silence = timedelta(seconds=clock.now - last + clock_step)
        heartbeat_at = datetime.fromtimestamp(last, UTC)
        presence.update([Peer(id="w", pool="p", heartbeat_at=heartbeat_at, silent_for=silence)])


@pytest.mark.parametrize("clock_step", [-120, 0, 120])
def test_a_clock_step_does_not_change_when_a_peer_counts_as_silent(presence, clock, clock_step):
    limit = timedelta(seconds=10)
    observe_worker(presence, clock, 1, clock_step=clock_step)
    sent_at = clock.now
    observe_worker(presence, clock, 9.5, sent_at=sent_at, clock_step=clock_step)
    assert presence.get_silent_peers(limit) == []
    observe_worker(presence, clock, 0.5, sent_at=sent_at, clock_step=clock_step)
    assert [peer.id for peer in presence.get_silent_peers(limit)] == ["w"]


def test_a_pools_clocks_split_the_time_and_skip_an_outage(presence, clock):
    observe_worker(presence, clock, 5)
    clock.now += 600
    observe_worker(presence, clock, 5)
    observe_worker(presence, clock, 20, sent_at=clock.now)
    assert presence.get_served_time("p") == pytest.approx(11, abs=0.5)
    assert presence.get_unserved_time("p") == pytest.approx(19, abs=0.5)
