"""Keeps the usage tables in step: with the calls that end, the config and the retention period."""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

from orchestrator.catalog import Catalog, Tool
from orchestrator.gate.quotas import Quotas
from toolq.config import Config
from toolq.heartbeat import BEAT
from toolq.node import Node
from toolq.records.keys import find_spellings
from toolq.records.limits import QuotaRule

_ROLL_UP_EVERY = timedelta(seconds=5)
_PRUNE_EVERY = timedelta(hours=1)
_PRUNE_RETRY_DELAY = timedelta(minutes=1)
_RETAINED_RUN_MAX_AGE, _RETAINED_RUN_CHECK_INTERVAL = timedelta(minutes=59), timedelta(seconds=30)
"""Their sum is under the hour for which `store: false` may keep content."""
log = logging.getLogger(__name__)


class Bookkeeper:
    def __init__(self, node: Node, config: Config, catalog: Catalog, quotas: Quotas) -> None:
        self._node = node
        self._config = config
        self._catalog = catalog
        self._quotas = quotas
        self._published: Mapping[str, Tool] | None = None
        self._service_names: set[str] = set()
        self._prune_at = time.monotonic()

    async def start(self) -> None:
        if self._config.services:
            await self._refresh_service_names()
            self._node.background.every(4 * BEAT, self._refresh_service_names)
        await self._publish_the_config()
        self._node.background.every(BEAT, self._publish_the_config)
        self._node.background.every(_ROLL_UP_EVERY, self._node.store.rollups.catch_up)
        self._node.background.every(_RETAINED_RUN_CHECK_INTERVAL, self._erase_retained_runs)
        if self._config.retention.ages:
            self._node.background.every(4 * BEAT, self._prune_if_due)

    async def _erase_retained_runs(self) -> None:
        await self._node.store.pruner.erase_retained_runs(_RETAINED_RUN_MAX_AGE)

    async def _prune_if_due(self) -> None:
        if (ages := self._config.retention.ages) and time.monotonic() >= self._prune_at:
            self._prune_at = time.monotonic() + _PRUNE_RETRY_DELAY.total_seconds()
            emptied, deleted = await self._node.store.pruner.prune(*ages)
            self._prune_at = time.monotonic() + _PRUNE_EVERY.total_seconds()
            if emptied or deleted:
                log.info("pruned the content of %d runs, and the rows of %d", emptied, deleted)

    async def _publish_the_config(self) -> None:
        """Quotas are known by their tools' true names only once the catalog has those."""
        if (tools := self._catalog.tools) is not self._published:
            zone, rules = (
                self._config.tool_system.quota_time_zone,
                self._quotas.rules(tools.values()),
            )
            await self._node.store.installation.publish(zone.key, self._respell_services(rules))
            self._published = tools

    async def _refresh_service_names(self) -> None:
        if (names := await self._node.store.keys.service_names()) != self._service_names:
            self._service_names, self._published = names, None

    def _respell_services(self, rules: list[QuotaRule]) -> list[QuotaRule]:
        """`quota_usage_today` joins on the stored name, whose case may differ from the config's."""
        return [rule for rule in rules if not rule.service] + [
            replace(rule, service=name)
            for rule in rules
            if rule.service
            for name in find_spellings(rule.service, self._service_names) or [rule.service]
        ]
