"""`toolq up`: which parts there are, and the order in which they start and stop."""

import asyncio
import math
import os
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from urllib.parse import quote

from click.exceptions import Exit

from toolq import open_files
from toolq.background import Background, retry_job
from toolq.config import Config
from toolq.errors import ToolqError
from toolq.process_tree import how_it_ended
from toolq.records.keys import new_key
from toolq_cli.data_folder import DataFolder, RunningStack
from toolq_cli.knowledge.access import URL_VARIABLE, create_role, role_url
from toolq_cli.own_secrets import find_orchestrator_variables
from toolq_cli.process_setup import LOOPBACK, bind, prepare_process
from toolq_cli.site import FLOWER_USER, Site, variable
from toolq_cli.stack.banner import print_banner
from toolq_cli.stack.config_edits import ConfigEdits
from toolq_cli.stack.parts import OwnPart, Part, ServerPart
from toolq_cli.stack.postgres import embedded_postgres
from toolq_cli.stack.programs import has_a_recent_node, node_programs, server_programs
from toolq_cli.stack.redis import embedded_redis
from toolq_cli.stack.supervisor import Supervisor
from workers.sources import needs_node

_TIME_TO_EXIT = timedelta(seconds=10)
_MOST_ORCHESTRATORS = 4
_LOOK_AT_OPEN_FILES = timedelta(seconds=1)


def run_stack(site: Site, port: int, flower_port: int | None, *, reload: bool) -> None:
    prepare_process("up")
    with site.data.occupied():
        # What can be refused at once is refused before anything is installed or started.
        bind(LOOPBACK, port, "--port").close()
        site.config.model_sections()
        site.config.webhooks()
        if flower_port:
            if flower_port == port:
                raise ToolqError(f"the API and Flower can't both have port {port}")
            bind(LOOPBACK, flower_port, "--flower-port or --no-flower").close()
        if needs_node(site.config) and not has_a_recent_node():
            os.environ["PATH"] = os.pathsep.join([str(node_programs()), *os.get_exec_path()])
        site.create_default_config()
        stack = _Stack(site, port, flower_port, reload)
        asyncio.run(stack.run())


class _Stack:
    def __init__(self, site: Site, port: int, flower_port: int | None, reload: bool) -> None:
        self._site = site
        self._config_edits = ConfigEdits(site.config_path, site.config)
        self._reloads = reload
        self._supervisor = Supervisor(self._record)
        self._stop_signal: signal.Signals | None = None
        self._servers: list[ServerPart] = []
        self._api = f"http://{LOOPBACK}:{port}"
        self._database = variable("TOOLQ_DATABASE_URL") or self._embed(embedded_postgres)
        self._is_database_ours = not variable("TOOLQ_DATABASE_URL")
        if self._is_database_ours and not variable(URL_VARIABLE):
            os.environ[URL_VARIABLE] = role_url(self._database, site.data)
        self._broker = variable("TOOLQ_BROKER_URL") or self._embed(embedded_redis)
        # A key from the environment is never written down, so commands get one for this launch.
        self._key = new_key() if variable("TOOLQ_API_KEY") else site.admin_key
        self._flower_url = None

        self._workers = [
            self._own("worker", "worker", f"--pool={pool}", *["--reload"] * reload, pool=pool)
            for pool in site.config.pools
        ]
        self._flowers = []
        if flower_port:
            password = quote(site.flower_password, safe="")
            self._flower_url = f"http://{FLOWER_USER}:{password}@{LOOPBACK}:{flower_port}"
            os.environ["TOOLQ_FLOWER_URL"] = site.flower_url or f"http://{LOOPBACK}:{flower_port}"
            self._flowers.append(self._own("flower", "flower", f"--port={flower_port}"))
        self._port = port
        self._listeners: list[socket.socket] = []
        self._orchestrators = [self._orchestrator() for _ in range(_orchestrator_count())]

    async def run(self) -> None:
        serving = asyncio.create_task(self._serve())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number, serving)
        try:
            with suppress(asyncio.CancelledError):
                await serving
        finally:
            await self._stop()

    async def _serve(self) -> None:
        await self._supervisor.spawn([*self._servers, *self._own_parts])
        await self._bring_up_the_stores()
        await self._prepare_knowledge_base(self._site.config)
        for parts in (self._workers, self._flowers, self._orchestrators):
            await self._supervisor.bring_up(parts)
        with suppress(OSError):  # Standard output may be a file on a full disk, or a closed pipe.
            print_banner(self._site, self._api, self._flower_url)
        async with Background() as background:
            background.every(_LOOK_AT_OPEN_FILES, self._grow_if_short_of_files)
            if self._reloads:
                background.spawn(retry_job(self._apply_config_edits))
            await asyncio.Future()

    async def _apply_config_edits(self) -> None:
        async for config in self._config_edits.usable():
            await retry_job(partial(self._prepare_knowledge_base, config))
            self._supervisor.restart([*self._workers, *self._orchestrators])

    async def _grow_if_short_of_files(self) -> None:
        """Early, since an orchestrator takes seconds to start, and then gets only its share."""
        most = open_files.limit()
        left = sum(most - open_files.count_of(part.process.pid) for part in self._orchestrators)
        is_enough = left >= 0.8 * most or len(self._orchestrators) >= _MOST_ORCHESTRATORS
        # It would read an edit of the config that the others don't go by.
        if is_enough or self._config_edits.are_pending:
            return
        await retry_job((another := self._orchestrator()).spawn)
        self._orchestrators.append(another)
        await self._supervisor.take_on(another)

    async def _bring_up_the_stores(self) -> None:
        """A process of its own migrates, or this one would keep 30 MB of imports for good."""
        await (migrator := self._own("migrate", "migrate")).spawn()
        try:
            await self._supervisor.bring_up(self._servers)
            await migrator.come_up()
            if not migrator.ready:
                if (status := await migrator.process.wait()) > 0:
                    raise Exit(status)  # It has said why.
                raise ToolqError(f"the migration did not finish: it {how_it_ended(status)}")
        finally:
            with suppress(ProcessLookupError):
                migrator.process.kill()
            await migrator.process.wait()

    async def _prepare_knowledge_base(self, config: Config) -> None:
        if self._is_database_ours:
            await create_role(self._database, self._site.data, config)

    def _on_signal(self, number: signal.Signals, serving: asyncio.Task[None]) -> None:
        if self._stop_signal:
            self._supervisor.kill(self._own_parts)
        self._stop_signal = self._stop_signal or number
        serving.cancel()

    async def _stop(self) -> None:
        for listener in self._listeners:
            listener.close()
        drains = self._stop_signal is signal.SIGTERM
        how = signal.SIGTERM if drains else signal.SIGINT
        within = _TIME_TO_EXIT + (
            self._site.config.tool_system.drain_timeout if drains else timedelta(0)
        )
        for parts in (self._orchestrators, self._workers + self._flowers, self._servers):
            await self._supervisor.stop(parts, how, within)

    @property
    def _own_parts(self) -> list[OwnPart]:
        return [*self._workers, *self._flowers, *self._orchestrators]

    def _embed(self, server: Callable[[Path, DataFolder], ServerPart]) -> str:
        self._servers.append(server(server_programs(), self._site.data))
        return self._servers[-1].url

    def _orchestrator(self) -> OwnPart:
        """This process holds its socket, so a request that comes during a restart just waits."""
        self._listeners.append(bind(LOOPBACK, self._port, "--port", shared=True))
        fd = self._listeners[-1].fileno()
        return self._own("orchestrator", "serve", f"--listener-fd={fd}", inherits=[fd])

    def _own(
        self, role: str, *words: str, pool: str | None = None, inherits: Sequence[int] = ()
    ) -> OwnPart:
        site = self._site
        config = [f"--config={site.config_path}"] if site.config_path else []
        stores = {"TOOLQ_DATABASE_URL": self._database, "TOOLQ_BROKER_URL": self._broker}
        environment = {**os.environ, **stores, "TOOLQ_STACK_KEY": self._key}
        words = (*words, f"--data={site.data.path}", *config)
        find_variables = partial(find_orchestrator_variables, site.config_path)
        return OwnPart(
            role,
            words,
            environment,
            pool=pool,
            inherits=inherits,
            find_withheld_variables=set if role == "orchestrator" else find_variables,
        )

    def _record(self, parts: list[Part]) -> None:
        processes = [
            {
                "role": part.role,
                "pid": part.process.pid,
                **({"pool": part.pool} if part.pool else {}),
            }
            for part in parts
        ]
        self._site.data.record(
            RunningStack(
                api=self._api,
                flower=self._flower_url,
                database=self._database,
                broker=self._broker,
                processes=processes,
                key=self._key,
            )
        )


def _orchestrator_count() -> int:
    """They spend half of all the CPU time. Any more would only make the batches smaller."""
    return min(math.ceil((os.process_cpu_count() or 1) / 2), _MOST_ORCHESTRATORS)
