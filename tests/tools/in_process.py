"""A worker in the test's own process, with real hosts and no stores."""

import asyncio
from types import SimpleNamespace

from tests.support.orders import build_order
from tests.support.waiting import eventually
from toolq.background import Background
from toolq.config import load_config
from toolq.ids import new_id
from workers.answers import ending_of
from workers.discovery import Discovery
from workers.hosts.fleet import Fleet
from workers.hosts.launcher import Launcher
from workers.stock import Stock


async def wait_until(check):
    return await asyncio.to_thread(eventually, check)


class InProcessWorker:
    def __init__(self, directory):
        self.directory = directory
        self.catalog = None

    def write_files(self, files):
        for name, text in files.items():
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / name).write_text(text)

    async def start(self, exits):
        config = load_config(self.directory / "toolq.yaml")
        limits = config.pools["default"]
        launcher = Launcher(config, "default", self.directory / ".toolq")
        await exits.enter_async_context(launcher)
        self.discovery = Discovery(config, "default", launcher)
        toolbox = await self.discovery.run()
        background = await exits.enter_async_context(Background())
        self.fleet = Fleet(limits, launcher, background)
        catalogs = SimpleNamespace(publish=self._publish, publish_if_orphaned=self._publish)
        node = SimpleNamespace(
            background=background,
            store=SimpleNamespace(catalogs=catalogs),
            process=SimpleNamespace(id=new_id()),
            heartbeat=SimpleNamespace(pulse=SimpleNamespace(peers=[], catalog_stamp="")),
        )
        self.stock = Stock(node, "default", self.discovery, self.fleet)
        await self.stock.take(toolbox)

    async def reload(self):
        """Does what an edit does under `--reload`."""
        await self.stock.take(await self.discovery.run(keep=lambda found: found.source.built_in))

    async def stop_hosts(self):
        for berth in self.fleet._all_berths():
            berth.host.kill()
        await wait_until(lambda: not self.fleet.pids)

    async def call(self, name, **arguments):
        tool = self.fleet.tools[name]
        order = build_order(tool, arguments)
        berth = await self.fleet.wait(tool)
        try:
            return ending_of(await berth.host.call(order), tool, order).result
        finally:
            self.fleet.release(tool, berth)

    @property
    def entries(self):
        return {entry.name: entry for entry in self.catalog.entries}

    @property
    def errors(self):
        return {error.plugin: error.message for error in self.catalog.errors}

    async def _publish(self, catalog, publisher):
        self.catalog = catalog
