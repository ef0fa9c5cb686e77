"""A worker's hosts, with real processes and no stores."""

import asyncio
from datetime import timedelta

import pytest

from tests.support.waiting import is_gone
from tests.tools.in_process import wait_until
from toolq.ids import new_id
from workers.hosts import fleet as fleet_module
from workers.hosts.host import LoadFailure

# Each host that starts takes a permit, or fails. Inspection takes the first.
RATIONED = """
from pathlib import Path
from toolq import tool

with open("starts", "a") as starts:
    starts.write("+")
def _take(permit):
    try:
        permit.unlink()
    except FileNotFoundError:
        return False
    return True
assert any(map(_take, Path().glob("permit-*"))), "no permit"

@tool
def work() -> str:
    return "worked"
"""
FORKING = """
import os, subprocess
from toolq import tool

@tool
def work() -> int:
    subprocess.run(["sh", "-c", "for n in $(seq 60); do (true &); done"])
    return os.getpid()
"""


@pytest.fixture
def serve(start_worker):
    """Gives a worker that serves this code, whose tool is `work`."""

    async def serve(code):
        served = await start_worker({"plugin.py": code})
        served.tool = served.fleet.tools["work"]
        return served

    return serve


async def run(served):
    return (await served.call("work")).value


def permit(folder, count):
    for _ in range(count):
        (folder / f"permit-{new_id()}").touch()


def starts(folder):
    return len((folder / "starts").read_text())


@pytest.fixture
def no_second_try(monkeypatch):
    monkeypatch.setattr(fleet_module, "_SECONDS_AFTER_A_FAILURE", 3600)


async def test_calls_take_turns_in_a_live_host_if_no_other_starts(serve, tmp_path, no_second_try):
    permit(tmp_path, 2)
    served = await serve(RATIONED)
    held = await served.fleet.wait(served.tool)
    calls = asyncio.gather(*(run(served) for _ in range(3)))
    await wait_until(lambda: starts(tmp_path) == 5 and len(served.fleet._all_berths()) == 1)
    served.fleet.release(served.tool, held)
    assert await calls == ["worked"] * 3
    assert starts(tmp_path) == 5


async def test_calls_wait_for_a_starting_host_if_others_fail(serve, tmp_path, no_second_try):
    permit(tmp_path, 2)
    after_the_others = """
import time
while Path("slow").exists():
    time.sleep(0.01)
"""
    served = await serve(RATIONED + after_the_others)
    (tmp_path / "slow").touch()
    calls = asyncio.gather(*(run(served) for _ in range(4)))
    await wait_until(lambda: starts(tmp_path) == 5 and len(served.fleet._all_berths()) == 1)
    (tmp_path / "slow").unlink()
    assert await calls == ["worked"] * 4
    assert starts(tmp_path) == 5


async def test_calls_fail_with_the_cause_if_no_host_starts(serve, tmp_path):
    permit(tmp_path, 1)
    served = await serve(RATIONED)
    with pytest.raises(LoadFailure, match="no permit"):
        await run(served)


async def test_a_failed_start_is_tried_again_while_the_live_host_stays_busy(
    serve, tmp_path, monkeypatch
):
    monkeypatch.setattr(fleet_module, "_SECONDS_AFTER_A_FAILURE", 0.5)
    monkeypatch.setattr(fleet_module, "_TIDY_AFTER", timedelta(milliseconds=50))
    permit(tmp_path, 2)
    served = await serve(RATIONED)
    await served.fleet.wait(served.tool)
    call = asyncio.create_task(run(served))
    await wait_until(lambda: starts(tmp_path) >= 3 and len(served.fleet._all_berths()) == 1)
    permit(tmp_path, 1)
    assert await asyncio.wait_for(call, 30) == "worked"


async def test_a_host_full_of_zombies_is_retired(serve, monkeypatch):
    monkeypatch.setattr(fleet_module, "_COUNT_ZOMBIES_AFTER", timedelta(milliseconds=100))
    served = await serve(FORKING)
    host = await run(served)
    await wait_until(lambda: is_gone(host))
    assert await run(served) != host
