"""Two orchestrators and two workers, on a Postgres and a Redis of their own."""

import asyncio
import os
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

import aiohttp
import yaml

import migrations
from chaos import stores
from chaos.network import Loopback, free_port
from chaos.parts import Part

ORCHESTRATORS = "orchestrator1", "orchestrator2"
WORKERS = "worker1", "worker2"
STORES = "postgres", "redis"
HOSTS = *ORCHESTRATORS, *WORKERS, *STORES
DRAWS_PER_USER = 7
TOKEN_BUDGET = 500
"""Of each user whose name is `BUDGETED` and a number."""
BUDGETED = "budgeted-"
STALL_TIMEOUT = 1
"""Seconds."""
BUDGETED_USER_COUNT = 1000
_SET_BUDGETS = f"""
    WITH announced AS (INSERT INTO revisions VALUES ('overrides', 1))
    INSERT INTO overrides (service, scope, subject, meter, is_block, quota)
    SELECT 'default', 'user', '{BUDGETED}' || number, '*tokens', false, {TOKEN_BUDGET}
    FROM generate_series(0, {BUDGETED_USER_COUNT}) AS number
"""


class Site:
    def __init__(self, folder: Path, network: Loopback, model_url: str, *, claims: bool) -> None:
        self.folder, self.network = folder, network
        self.key = secrets.token_hex()
        self.postgres, self.redis = stores.postgres(folder, network), stores.redis(folder, network)
        self._environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "TOOLQ_DATABASE_URL": self.postgres.url,
            "TOOLQ_BROKER_URL": self.redis.url,
            "TOOLQ_API_KEY": self.key,
            "OPENAI_BASE_URL": model_url,
        }
        self.orchestrators = [self._orchestrator(name) for name in ORCHESTRATORS]
        program = "toolq_cli" if claims else "chaos.without_claims"
        self.workers = [self._own_part(name, program, "worker") for name in WORKERS]
        parts = *self.orchestrators, *self.workers, self.postgres, self.redis
        self.parts = {part.name: part for part in parts}
        (folder / "toolq.yaml").write_text(yaml.safe_dump(_config()))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            await asyncio.gather(self.postgres.start(), self.redis.start())
            await migrations.upgrade(self.postgres.url)
            await stores.query(self.postgres, _SET_BUDGETS)
            await asyncio.gather(*(part.start() for part in (*self.workers, *self.orchestrators)))
            yield
        finally:
            for part in self.parts.values():
                if part.is_running:
                    # Postgres frees its shared memory only if it is asked to stop.
                    await (part.stop() if part is self.postgres else part.kill())

    def _orchestrator(self, name: str) -> Part:
        host, port = self.network.address_of(name), free_port()
        part = self._own_part(name, "toolq_cli", "serve", "--host", host, "--port", str(port))
        part.url, part.is_ready = f"http://{host}:{port}", _answers
        return part

    def _own_part(self, name: str, program: str, *words: str) -> Part:
        # The model tells the orchestrators apart by their keys.
        environment = self._environment | {"OPENAI_API_KEY": name}
        return Part(
            name=name,
            command=[sys.executable, "-m", program, *words],
            options={"cwd": self.folder, "env": environment},
            network=self.network,
            log=self.folder / f"{name}.log",
            is_ready=_serves,
        )


async def _serves(worker: Part) -> bool:
    return worker.has_said("pool default serves")


async def _answers(orchestrator: Part) -> bool:
    limit = aiohttp.ClientTimeout(total=2)
    try:
        async with aiohttp.request("GET", f"{orchestrator.url}/readyz", timeout=limit) as reply:
            return reply.ok
    except aiohttp.ClientError, TimeoutError:
        return False


def _config() -> dict[str, object]:
    """Nothing here bears on recovery, which runs with its default settings."""
    where_it_is_noon = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"  # No quota resets mid-run.
    return {
        "ToolSystem": {
            "PluginDirs": [str(Path(__file__).with_name("plugins"))],
            "MaxToolsPerRequest": 10,
            "MaxTokensPerUserPerDay": 10**12,  # So that every model call makes a reservation.
            "QuotaTimeZone": where_it_is_noon,
            "Tools": {
                "draw": {"MaxCallsPerUserPerDay": DRAWS_PER_USER},
                "tally": {"StateScope": "user"},
                "stall": {"Timeout": STALL_TIMEOUT * 1000},
                "look_up": {"Idempotent": True},
                "linger": {"Idempotent": True},
            },
        }
    }
