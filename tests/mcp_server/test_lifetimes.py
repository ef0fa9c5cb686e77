"""Clients and orchestrators come and go."""

import asyncio
import itertools
import subprocess
import sys
from contextlib import AsyncExitStack

import pytest

from tests.mcp_server.client import HANDSHAKE, STATELESS, Watched, connected, error_of
from tests.support.stack import Cluster
from tests.support.waiting import eventually, is_gone


@pytest.fixture(scope="module")
def second(site):
    """Another orchestrator on the same stores."""
    with Cluster(site.folder, site, joins=True) as cluster:
        yield cluster.orchestrator()


async def lingering(client):
    """A call that has begun and won't end, and the id of its process."""
    call = Watched(client, "linger")
    [(_, _, pid)] = await call.reports(1)
    assert not is_gone(int(pid))
    return call.result, int(pid)


async def assert_stopped(site, pid):
    await asyncio.to_thread(eventually, lambda: is_gone(pid))
    outcomes = "SELECT DISTINCT outcome FROM tool_calls WHERE tool = 'linger'"
    eventually(lambda: site.sql(outcomes) == [{"outcome": "cancelled"}])


@pytest.mark.slow
def test_an_orchestrator_starts_without_the_mcp_package():
    probe = "import sys, orchestrator.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert "orchestrator.api.mcp" in modules
    assert not {"mcp", "mcp_types"} & set(modules)


async def test_one_clients_requests_may_each_reach_another_orchestrator(site, second, revision):
    ports = itertools.cycle([site.port, int(second.url.rpartition(":")[2])])

    async def balance(request):
        request.url = request.url.copy_with(port=next(ports))

    async with connected(site, revision, event_hooks={"request": [balance]}) as client:
        await client.list_tools()
        results = [await client.call_tool("give", {"document": "7"}) for _ in range(2)]
    assert [result.content[0].text for result in results] == ["7", "7"]
    owners = site.sql(
        "SELECT DISTINCT runs.owner FROM runs JOIN tool_calls ON run_id = runs.id"
        " WHERE tool_calls.id = ANY($1)",
        [result.meta["toolq/callId"] for result in results],
    )
    assert len(owners) == 2


async def test_a_client_that_leaves_has_its_tool_killed(connect, site):
    async with connect() as client:
        result, pid = await lingering(client)
    await asyncio.gather(result, return_exceptions=True)
    await assert_stopped(site, pid)


async def test_a_stateless_client_can_cancel_one_call_and_go_on(site):
    async with connected(site, STATELESS) as client:
        result, pid = await lingering(client)
        result.cancel()
        await assert_stopped(site, pid)
        assert not (await client.call_tool("give", {"document": "7"})).is_error


async def test_an_orchestrator_that_is_stopped_answers_its_open_calls(site, second):
    async with AsyncExitStack() as clients:
        calls = [
            await lingering(await clients.enter_async_context(connected(second, revision)))
            for revision in (STATELESS, HANDSHAKE)
        ]
        assert await asyncio.to_thread(second.daemon.stop) == 0
        for result, pid in calls:
            assert error_of(await result)["code"] == "interrupted"
            await assert_stopped(site, pid)
    assert "Traceback" not in second.daemon.output
