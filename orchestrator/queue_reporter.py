"""Keeps Flower posted on the queues, which only Postgres knows in truth."""

from toolq.broker.queue_report import REPORT_EVERY
from toolq.config import Config
from toolq.node import Node
from toolq.records.pools import PoolLoad


class QueueReporter:
    def __init__(self, node: Node, config: Config) -> None:
        self._node = node
        self._pools = config.pools
        self._loads: list[PoolLoad] = []
        self._peers: set[str] | None = None

    async def start(self) -> None:
        await self._report()
        self._node.background.every(REPORT_EVERY, self._report)

    async def _report(self) -> None:
        """It asks Postgres nothing while all stays idle."""
        pulse = self._node.heartbeat.pulse
        peers = {peer.id for peer in pulse.peers}
        was_busy = any(load.queued or load.running for load in self._loads)
        may_be_busy = pulse.has_open_runs or self._node.heartbeat.silent_for > REPORT_EVERY
        if was_busy or may_be_busy or peers != self._peers:
            self._loads, self._peers = await self._node.store.pools.loads(self._pools), peers
        self._node.broker.queue_report.write(self._loads)
