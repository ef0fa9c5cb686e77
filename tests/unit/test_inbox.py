import asyncio

import pytest

from orchestrator.inbox import Inbox


@pytest.mark.parametrize("arrives_first", [True, False])
async def test_what_arrives_as_the_reader_is_cancelled_is_kept_in_order(arrives_first):
    inbox = Inbox()
    reading = asyncio.create_task(inbox.get())
    await asyncio.sleep(0)
    steps = [lambda: inbox.put(1), reading.cancel]
    for step in steps if arrives_first else reversed(steps):
        step()
    await asyncio.wait([reading])
    inbox.put(2)
    assert reading.cancelled()
    assert [await inbox.get(), await inbox.get(), inbox.unread] == [1, 2, 0]
