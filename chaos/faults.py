"""The harm that a part can be done. Each lasts as long as its block, and is mended after it."""

import asyncio
import logging
import math
import os
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

from chaos import stores
from chaos.network import Namespaces
from chaos.parts import Part
from chaos.site import Site
from toolq.process_tree import die_with_parent

log = logging.getLogger(__name__)
Harm = Callable[[Site, Part], AbstractAsyncContextManager[None]]


@dataclass(kw_only=True)
class Fault:
    harm: Harm
    part: str
    began_at: float = math.inf
    mended_at: float = math.inf

    def __str__(self) -> str:
        return f"{self.part} {self.harm.__name__.replace('_', ' ')}"

    @asynccontextmanager
    async def inflicted(self, site: Site) -> AsyncIterator[None]:
        log.info("%s", self)
        self.began_at = time.time()
        async with self.harm(site, site.parts[self.part]):
            yield
        self.mended_at = time.time()
        log.info("%s is well again", self.part)


@asynccontextmanager
async def killed(site: Site, part: Part) -> AsyncIterator[None]:
    # A worker's hosts must die with it, unaided.
    await part.kill(with_its_children=part is site.postgres)
    yield
    await part.start()


@asynccontextmanager
async def restarted(site: Site, part: Part) -> AsyncIterator[None]:
    await part.stop()
    yield
    await part.start()


@asynccontextmanager
async def frozen(site: Site, part: Part) -> AsyncIterator[None]:
    with part.frozen():
        yield


@asynccontextmanager
async def flushed(site: Site, redis: Part) -> AsyncIterator[None]:
    await stores.ask(redis, "FLUSHALL")
    yield


@asynccontextmanager
async def short_of_cpu(site: Site, _: Part) -> AsyncIterator[None]:
    """Like every other part: four processes spin on each core."""
    spin = sys.executable, "-c", "while True: pass"
    spinners = [
        # In sessions of their own, or Linux would have them all share one part of the CPU.
        await asyncio.create_subprocess_exec(
            *spin, preexec_fn=die_with_parent, start_new_session=True
        )
        for _ in range(4 * (os.cpu_count() or 1))
    ]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            await spinner.wait()


@asynccontextmanager
async def cut_off(site: Site, part: Part) -> AsyncIterator[None]:
    with _namespaces(site).cut_off(part.name):
        yield


@asynccontextmanager
async def unanswered_by_postgres(site: Site, part: Part) -> AsyncIterator[None]:
    with _namespaces(site).unanswered(part.name, by="postgres"):
        yield


@asynccontextmanager
async def unanswered_by_redis(site: Site, part: Part) -> AsyncIterator[None]:
    with _namespaces(site).unanswered(part.name, by="redis"):
        yield


def _namespaces(site: Site) -> Namespaces:
    assert isinstance(site.network, Namespaces)
    return site.network
