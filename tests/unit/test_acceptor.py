import asyncio
import socket
from contextlib import ExitStack

import uvloop

from orchestrator.api.acceptor import Acceptor


def test_all_who_wait_are_connected_within_a_few_turns_of_the_loop():
    transports = []

    class Noted(asyncio.Protocol):
        def connection_made(self, transport):
            transports.append(transport)

    async def serve(listener, clients):
        acceptor = Acceptor(listener, Noted)
        for _ in range(100):
            clients.enter_context(socket.create_connection(listener.getsockname()))
        for _ in range(10):
            await asyncio.sleep(0)
        assert len(transports) == 100
        await acceptor.stop()
        for transport in transports:
            assert transport.get_extra_info("socket").getsockopt(
                socket.IPPROTO_TCP, socket.TCP_NODELAY
            )
            transport.close()

    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as clients:
        uvloop.run(serve(listener, clients))
