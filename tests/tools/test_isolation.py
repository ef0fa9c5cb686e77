from functools import partial

import pytest

from tests.support.api import in_background
from tests.support.waiting import eventually, is_gone


@pytest.fixture
def bystander(stack, meeting):
    """A call to another plugin, which must outlive whatever the test does."""
    call = in_background(stack.result, "meet_async", folder=meeting.folder)
    meeting.wait_for()
    yield
    meeting.open()
    assert call.result() == "met"


@pytest.mark.parametrize(
    ("tool", "how", "codes"),
    [
        ("python_trouble", "hog", {"tool_error"}),
        ("python_trouble", "segfault", {"interrupted"}),
        # Node throws or aborts, depending on which allocation meets the limit.
        ("node_trouble", "hog", {"tool_error", "interrupted"}),
        ("node_trouble", "heap", {"interrupted"}),
        ("node_trouble", "segfault", {"interrupted"}),
    ],
)
def test_a_hog_or_a_crash_fails_only_its_own_call(stack, bystander, tool, how, codes):
    assert stack.call(tool, how=how)["error"]["code"] in codes
    assert stack.call(tool)["outcome"] == "ok"


@pytest.mark.parametrize("tool", ["python_trouble", "node_trouble"])
def test_a_flood_of_output_ends_well_and_is_mostly_left_out(stack, bystander, tool):
    before = len(stack.daemon.output)
    assert stack.call(tool, how="flood")["outcome"] == "ok"
    assert len(stack.daemon.output) - before < 1_000_000


def test_a_blocked_node_host_is_replaced(stack, bystander):
    assert stack.call("node_spin")["error"]["code"] == "timeout"
    assert stack.call("node_trouble")["outcome"] == "ok"


@pytest.mark.parametrize("tool", ["python_trouble", "node_trouble"])
def test_an_idle_host_stops_and_the_next_call_starts_another(stack, tool):
    host = stack.result(tool)
    eventually(lambda: is_gone(host))
    assert stack.result(tool) != host


def test_after_a_burst_a_light_load_leaves_all_hosts_but_one_idle(stack, meeting):
    meet = partial(stack.result, "meet", folder=meeting.folder, company=3)
    for call in [in_background(meet) for _ in range(3)]:
        call.result()
    for _ in range(6):
        meet()
    hosts = [pid for _, pid in meeting.arrivals]
    assert (len(set(hosts[:3])), len(set(hosts[3:]))) == (3, 1)
