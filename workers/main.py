"""Puts a worker together, and runs it until it is told to stop."""

import asyncio
import logging
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from toolq.background import retry_job
from toolq.broker.nudges import Receiver
from toolq.config import Config
from toolq.errors import ConfigError
from toolq.lifecycle import Lifecycle
from toolq.node import Access, join
from toolq.records.processes import Process
from workers.calls import CallRunner
from workers.celery_app import CeleryWorker
from workers.discovery import Discovery
from workers.hosts.fleet import Fleet
from workers.hosts.launcher import Launcher
from workers.model_usage import ModelUsageRecorder
from workers.redaction import Redactor
from workers.stock import Stock

log = logging.getLogger(__name__)


async def run_worker(
    config: Config,
    pool: str,
    access: Access,
    lifecycle: Lifecycle,
    *,
    data_directory: Path,
    toolq_secrets: Collection[str],
    reload: bool,
) -> None:
    if not (limits := config.pools.get(pool)):
        raise ConfigError(f"there is no pool {pool!r}: the config has {', '.join(config.pools)}")
    if reload:  # Cached bytecode would hide an edit that keeps a file's size and second.
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    async with Launcher(config, pool, data_directory) as launcher:
        discovery = Discovery(config, pool, launcher, Redactor(toolq_secrets))
        toolbox = await discovery.run()
        for warning in discovery.find_warnings():
            log.warning("pool %s: %s", pool, warning)
        await lifecycle.turn()

        async with join(access, Process.this(pool)) as node:
            node.background.spawn(node.broker.nudges.listen(node.process.id, Receiver()))
            fleet = Fleet(limits, launcher, node.background)
            stock = Stock(node, pool, discovery, fleet)
            await stock.take(toolbox)
            del toolbox  # A reload must be able to free these plugins.
            if reload:
                node.background.spawn(retry_job(lambda: stock.watch_for_edits(config)))
            usage_recorder = ModelUsageRecorder(node.store.runs, config.prices)
            runner = CallRunner(node, fleet, limits.concurrency, usage_recorder)
            celery = CeleryWorker(
                runner,
                broker_url=access.broker,
                pool=pool,
                name=node.process.name,
                concurrency=limits.concurrency,
                on_ready=lifecycle.ready,
            )
            drain = await lifecycle.until_stopped(config.tool_system.drain_timeout, celery.stopped)
            celery.stop()
            await runner.drain(drain)
            with suppress(TimeoutError):
                await asyncio.wait_for(celery.stopped.wait(), 2)
