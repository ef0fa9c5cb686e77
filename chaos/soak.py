"""Watches for anything that grows under a steady load."""

import asyncio
import statistics
import time
from collections import Counter
from contextlib import suppress

import psutil

from chaos import stores
from chaos.site import Site
from chaos.trial import Trial

_MINUTES, _SECONDS_BETWEEN_SAMPLES = 15, 10
# A gauge is flat if it grows by no more than this share, or this many of its units.
_MOST_GROWTH, _NOISE = 0.05, 2


async def soak(trial: Trial) -> None:
    """Fifteen minutes with no fault. The first third warms up, and the others are compared."""
    samples, end = [], time.monotonic() + _MINUTES * 60
    while time.monotonic() < end:
        await asyncio.sleep(_SECONDS_BETWEEN_SAMPLES)
        samples.append(await _gauges(trial.site))
    third = len(samples) // 3
    for gauge in samples[0]:
        first, second, last = (
            statistics.median(sample[gauge] for sample in samples[start : start + third])
            for start in (0, third, 2 * third)
        )
        trial.figures[gauge] = f"{first:.0f}, {second:.0f}, {last:.0f}"
        if last - second > max(_NOISE, second * _MOST_GROWTH):
            trial.breaches.append(f"{gauge} grew from {second:.0f} to {last:.0f}")


async def _gauges(site: Site) -> dict[str, float]:
    sizes = Counter[str]()
    for role, parts in (("orchestrators", site.orchestrators), ("workers", site.workers)):
        for process in (process for part in parts for process in part.family()):
            with suppress(psutil.NoSuchProcess):
                sizes[f"{role}: MiB"] += process.memory_info().rss >> 20
                sizes[f"{role}: open files and sockets"] += process.num_fds()
                sizes[f"{role}: processes"] += 1
    [(connections,)] = await stores.query(
        site.postgres, "SELECT count(*) FROM pg_stat_activity WHERE client_addr IS NOT NULL"
    )
    redis = await stores.ask(site.redis, "INFO")
    return {
        **sizes,
        "Postgres: connections": connections,
        "Redis: connections": redis["connected_clients"],
        "Redis: keys": await stores.ask(site.redis, "DBSIZE"),
        "Redis: MiB": redis["used_memory"] / 2**20,
    }
