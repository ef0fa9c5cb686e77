"""A site under load, and the faults that it has been through."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from chaos.client import TIMEOUT, Client
from chaos.faults import Fault, Harm
from chaos.load import Load
from chaos.model import Model
from chaos.network import DRIVER, Loopback
from chaos.site import Site


@dataclass(kw_only=True)
class Trial:
    seed: int
    site: Site
    model: Model
    load: Load
    faults: list[Fault] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    """What a scenario has measured."""
    breaches: list[str] = field(default_factory=list)
    """What a scenario has seen go wrong."""

    @asynccontextmanager
    async def while_it_is(self, harm: Harm, part: str) -> AsyncIterator[Fault]:
        self.faults.append(fault := Fault(harm=harm, part=part))
        async with fault.inflicted(self.site):
            yield fault

    async def inflict(self, harm: Harm, part: str, seconds: float = 0) -> None:
        async with self.while_it_is(harm, part):
            await asyncio.sleep(seconds)


@asynccontextmanager
async def set_up(
    folder: Path, network: Loopback, seed: int, *, claims: bool
) -> AsyncIterator[Trial]:
    model = Model(network.address_of(DRIVER))
    site = Site(folder, network, model.url, claims=claims)
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(model.serving())
        await stack.enter_async_context(site.running())
        http = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {site.key}"},
            timeout=TIMEOUT,
            connector=aiohttp.TCPConnector(limit=0),
        )
        await stack.enter_async_context(http)
        client = Client(http, [part.url for part in site.orchestrators], seed)
        yield Trial(seed=seed, site=site, model=model, load=Load(client, seed))
