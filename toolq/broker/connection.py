"""The connection to Redis."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError, ResponseError

from toolq.broker.address import BrokerAddress
from toolq.errors import BrokerUnavailable, ConfigError
from toolq.keepalive import TCP_OPTIONS
from toolq.outage import OutageLog

Command = tuple[str | bytes, ...]
_OLDEST_SERVER = 7  # Workers fetch with BLMPOP.
_MOST_UNSENT = 100_000
_PATIENCE_SECONDS = 2
_CLUSTER_MODE = (
    "TOOLQ_BROKER_URL names a Redis in cluster mode, which toolq does not support: "
    "use one with `cluster-enabled no`"
)


class Connection:
    def __init__(self, url: str) -> None:
        address = BrokerAddress.parse(url)
        self.database = address.database
        self.client = Redis(
            **address.client_options(),
            protocol=2,
            socket_timeout=_PATIENCE_SECONDS,
            socket_connect_timeout=_PATIENCE_SECONDS,
            socket_keepalive=True,
            socket_keepalive_options=TCP_OPTIONS,
            # Once more, for a connection that broke while it lay in the pool.
            retry=Retry(NoBackoff(), 1),
        )
        # The client's pipeline would take a lock, a task and two timers for each write.
        self._outlet = self.client.connection_pool.make_connection()  # type: ignore[no-untyped-call]
        self._outlet.socket_timeout = None
        self._outages = OutageLog("Redis")
        self._unsent: deque[Command] = deque(maxlen=_MOST_UNSENT)
        self._sender: asyncio.Task[None] | None = None

    async def open(self) -> None:
        try:
            info = await self.ask("INFO")
        except BrokerUnavailable as error:
            if "cluster mode" in str(error):  # It refuses to SELECT any database but 0.
                raise ConfigError(_CLUSTER_MODE) from None
            raise
        if info.get("cluster_enabled"):
            raise ConfigError(_CLUSTER_MODE)
        version = str(info["redis_version"])
        if int(version.partition(".")[0]) < _OLDEST_SERVER:
            raise ConfigError(f"toolq needs Redis {_OLDEST_SERVER} or newer, and this is {version}")

    async def close(self) -> None:
        if self._sender:
            await self._sender
        await self._outlet.disconnect(nowait=True)
        await self.client.aclose()

    async def ask(self, *command: str | bytes) -> Any:
        with self.watched():
            return await self.client.execute_command(*command)  # type: ignore[no-untyped-call]

    def send(self, *command: str | bytes) -> None:
        """Pipelines a command whose reply nobody needs. In an outage it is dropped."""
        self._unsent.append(command)
        if self._sender is None:
            self._sender = asyncio.create_task(self._send_all())

    @contextmanager
    def watched(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, OSError) as error:
            raise BrokerUnavailable(self._outages.failed(error)) from None
        self._outages.worked()

    async def _send_all(self) -> None:
        try:
            while self._unsent:
                commands = [self._unsent.popleft() for _ in range(len(self._unsent))]
                with suppress(BrokerUnavailable), self.watched():
                    await self._outlet.retry.call_with_retry(
                        partial(self._pipe, commands), lambda _: self._outlet.disconnect()
                    )
        finally:
            self._sender = None

    async def _pipe(self, commands: list[Command]) -> None:
        outlet = self._outlet
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await outlet.send_packed_command(outlet.pack_commands(commands))
                for _ in commands:
                    await outlet.read_response()
        except ResponseError:
            await outlet.disconnect()  # Or the replies that follow would be taken for later ones.
            raise
