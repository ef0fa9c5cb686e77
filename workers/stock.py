"""Keeps a worker's tools, and its pool's catalog, level with the plugins."""

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import timedelta

from toolq.background import persist, retry_job
from toolq.config import Config
from toolq.errors import ConfigError
from toolq.heartbeat import BEAT
from toolq.node import Node
from toolq.records.catalog import PoolCatalog
from workers.discovery import Discovery
from workers.hosts.fleet import Fleet
from workers.inspection import Inspection
from workers.runtime.formats import Format
from workers.sources import Source
from workers.toolbox import Toolbox
from workers.watching import edits

log = logging.getLogger(__name__)
_RETRY_SERVERS_AFTER = timedelta(seconds=10)
_MIN_RETRY_DELAY, _MAX_RETRY_DELAY = timedelta(seconds=2), timedelta(minutes=5)
_MIN_REINSPECTION_INTERVAL = timedelta(seconds=1)
_CODE_CHECK_INTERVAL = timedelta(seconds=2)
_MAX_CODE_CHECK_CPU_SHARE = 0.05


class Stock:
    def __init__(self, node: Node, pool: str, discovery: Discovery, fleet: Fleet) -> None:
        self._node = node
        self._pool = pool
        self._discovery = discovery
        self._fleet = fleet
        self._looking = asyncio.Lock()
        self._published = PoolCatalog(pool="", entries=[])
        self._seen: tuple[str | None, set[str]] | None = None
        self._follows_edits = False
        self._retry_delay = _MIN_RETRY_DELAY
        self._retried_at = time.monotonic()
        node.background.spawn(retry_job(self._reinspect_outdated_plugins))
        node.background.every(_MIN_RETRY_DELAY, self._retry_failed_loads)
        node.background.every(_CODE_CHECK_INTERVAL, self._reinspect_changed_code)
        node.background.every(BEAT, self._publish_after_a_departure)
        node.background.every(_RETRY_SERVERS_AFTER, self._retry_servers)

    async def take(self, toolbox: Toolbox) -> None:
        self._fleet.serve(toolbox.tools)
        entries = [tool.entry for tool in toolbox.tools.values()]
        catalog = PoolCatalog(pool=self._pool, entries=entries, errors=toolbox.errors)
        if catalog == self._published:
            return
        await persist(lambda: self._node.store.catalogs.publish(catalog, self._node.process.id))
        for error in toolbox.errors:
            if error not in self._published.errors:
                log.error("left out of %s: %s", error.plugin, error.message)
        self._published = catalog
        log.info("pool %s serves %s", self._pool, ", ".join(toolbox.tools) or "no tools")

    async def watch_for_edits(self, config: Config) -> None:
        self._follows_edits = True
        async for _ in edits(config, lambda: self._discovery.modules):
            # Any file may be a helper of any other, so all of them are loaded again.
            await self._look_again(keep=lambda found: found.source.format is Format.MCP)
            self._retry_delay = _MIN_RETRY_DELAY

    async def _reinspect_outdated_plugins(self) -> None:
        def is_current(found: Inspection) -> bool:
            return not any(tool.kind.plugin in self._fleet.outdated for tool in found.served)

        while await self._fleet.found_outdated.wait():
            self._fleet.found_outdated.clear()
            await self._look_again(keep=is_current)
            self._retry_delay = _MIN_RETRY_DELAY
            await asyncio.sleep(_MIN_REINSPECTION_INTERVAL.total_seconds())

    async def _reinspect_changed_code(self) -> None:
        """Gives cached tools a new version, and new hosts, when their code on the disk changes."""
        if not (watched := [found for found in self._discovery.inspections if found.code_digest]):
            return
        changed, cpu_seconds = await asyncio.to_thread(_find_changed_code, watched)
        if changed:
            await self._look_again(keep=lambda found: found.source not in changed)
            self._retry_delay = _MIN_RETRY_DELAY
        await asyncio.sleep(cpu_seconds / _MAX_CODE_CHECK_CPU_SHARE)

    async def _retry_failed_loads(self) -> None:
        """Backs off, because a plugin may be broken permanently and each load runs its code."""

        def is_due(found: Inspection) -> bool:
            return found.needs_retry and not _is_failed_server(found)

        if not any(map(is_due, self._discovery.inspections)):
            self._retry_delay = _MIN_RETRY_DELAY
        elif time.monotonic() >= self._retried_at + self._retry_delay.total_seconds():
            self._retry_delay = min(1.5 * self._retry_delay, _MAX_RETRY_DELAY)
            await self._look_again(keep=lambda found: not is_due(found))
            self._retried_at = time.monotonic()

    async def _publish_after_a_departure(self) -> None:
        """The worker that left may have published last, with other versions. The youngest wins."""
        pulse, own_id = self._node.heartbeat.pulse, self._node.process.id
        colleagues = {peer.id for peer in pulse.peers if peer.pool == self._pool}
        # The stamp gives away one that came and went between two beats.
        if (seen := (pulse.catalog_stamp, colleagues)) == self._seen or not self._published.pool:
            return
        if all(id < own_id for id in colleagues):
            async with self._looking:
                await self._node.store.catalogs.publish_if_orphaned(self._published, own_id)
        self._seen = seen

    async def _retry_servers(self) -> None:
        if any(map(_is_failed_server, self._discovery.inspections)):
            await self._look_again(keep=lambda found: not _is_failed_server(found))

    async def _look_again(self, keep: Callable[[Inspection], bool]) -> None:
        async with self._looking:
            try:
                await self.take(await self._discovery.run(keep=keep, rescan=self._follows_edits))
            except ConfigError as error:
                log.error("the tools stay as they were: %s", error)


def _is_failed_server(found: Inspection) -> bool:
    return found.source.format is Format.MCP and not found.entries


def _find_changed_code(inspections: list[Inspection]) -> tuple[list[Source], float]:
    """Returns the plugins whose code digest has changed, and the CPU seconds of the check."""
    started_at = time.thread_time()
    changed = [one.source for one in inspections if one.code_digest and one.code_digest.refresh()]
    return changed, time.thread_time() - started_at
