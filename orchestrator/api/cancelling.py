"""Ends a request's work when its client leaves, or when the server can't wait for it any longer."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from orchestrator.api.errors import api_error
from orchestrator.loop.failures import RunLost


@contextmanager
def while_connected(receive: Receive) -> Iterator[None]:
    """Ends the block with ClientDisconnect, or at shutdown with ApiError. Read the body first."""
    task = asyncio.current_task()
    assert task
    watching, has_left = True, False

    def on_leaving(watcher: asyncio.Future[None]) -> None:
        nonlocal has_left
        if watching and not watcher.cancelled():
            has_left = task.cancel()

    watcher = asyncio.create_task(_disconnection(receive))
    watcher.add_done_callback(on_leaving)
    try:
        yield
    except asyncio.CancelledError:
        task.uncancel()
        raise (ClientDisconnect() if has_left else api_error(RunLost())) from None
    finally:
        watching = False
        watcher.cancel()


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
