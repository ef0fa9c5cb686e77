from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.loop.byte_budget import ByteBudget, Reservation
from orchestrator.loop.failures import RunFailed
from toolq.config import Config

CONFIG = Config.model_validate(
    {"ToolSystem": {"MaxBytesInFlight": 6400}, "Services": {"small": {"MaxBytesInFlight": 10}}}
)


def reserve_bytes(budget, service, size):
    reservation = Reservation(budget, service)
    reservation.reserve(size)
    return reservation


def test_limits_apply_per_service_and_in_total_but_starve_no_service():
    budget = ByteBudget(CONFIG)
    reserve_bytes(budget, "one", 3200)
    with pytest.raises(RunFailed, match=r"This service's .* 3,200 bytes"):
        reserve_bytes(budget, "one", 1)
    reserve_bytes(budget, "two", 3200)
    with pytest.raises(RunFailed, match="6,400 bytes"):
        reserve_bytes(budget, "three", 101)
    assert reserve_bytes(budget, "three", 100).size == 100


def test_sole_request_may_exceed_the_limit_and_is_held_until_its_last_release():
    budget = ByteBudget(CONFIG)
    reservation = reserve_bytes(budget, "small", 11).retain()
    reservation.release()
    with pytest.raises(RunFailed, match="10 bytes"):
        reserve_bytes(budget, "small", 1)
    reservation.release()
    assert reserve_bytes(budget, "small", 10).size == 10


def test_history_is_first_only_while_its_service_holds_no_other():
    budget = ByteBudget(CONFIG)
    running, queued = Reservation(budget, "one"), Reservation(budget, "one")
    queued.add(5000)
    assert running.is_first_history
    running.add_history(100)
    assert not queued.is_first_history and Reservation(budget, "two").is_first_history
    running.release()
    assert queued.is_first_history


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 3200), st.booleans())))
def test_reserved_bytes_stay_within_the_limits(operations):
    budget, held = ByteBudget(CONFIG), {service: [] for service in "abc"}
    for service, size, releases in operations:
        if releases and held[service]:
            held[service].pop(0).release()
        with suppress(RunFailed):
            held[service].append(reserve_bytes(budget, service, size))
        sizes = [sum(each.size for each in reservations) for reservations in held.values()]
        assert max(sizes) <= 3200 and sum(sizes) <= 6400 + 100 * len(held)
