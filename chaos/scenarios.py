"""What is done to a site while the load flows."""

import asyncio
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product

from chaos import stores
from chaos.client import Refused
from chaos.faults import (
    Harm,
    cut_off,
    flushed,
    frozen,
    killed,
    restarted,
    short_of_cpu,
    unanswered_by_postgres,
    unanswered_by_redis,
)
from chaos.site import HOSTS, ORCHESTRATORS, STORES, WORKERS
from chaos.trial import Trial
from chaos.waiting import eventually
from toolq.broker.celery_wire import queue_of

_LONG = 13
"""Seconds. Longer than the silence after which a process counts as dead."""
_CALM = 3
_STORM_CONVERSATIONS, _STORM_FAULTS = 10_000, 100


async def storm(trial: Trial) -> None:
    """Every part is killed, frozen and restarted at random, up to two at a time."""
    busy, room = defaultdict[str, asyncio.Lock](asyncio.Lock), asyncio.Semaphore(2)

    async def inflict(harm: Harm, part: str, seconds: float) -> None:
        async with room, busy[part]:
            await trial.inflict(harm, part, seconds)

    # Paced by the load, so that a slow machine meets the same faults as a quick one.
    dice = random.Random(trial.seed)
    moments = sorted(dice.sample(range(_STORM_CONVERSATIONS), _STORM_FAULTS))
    async with asyncio.TaskGroup() as group:
        for moment, fault in zip(moments, _random_faults(dice), strict=False):
            await trial.load.has_begun(moment)
            group.create_task(inflict(*fault))
        await trial.load.has_begun(_STORM_CONVERSATIONS)


async def hiccup(trial: Trial) -> None:
    """Both workers freeze until a call is in the queue twice. Only its claim keeps it single."""
    await trial.load.has_answered(1)

    async def has_a_double() -> bool:
        tasks = await stores.ask(trial.site.redis, "LRANGE", queue_of("default"), "0", "-1")
        return any(times > 1 and b'"pay"' in task for task, times in Counter(tasks).items())

    async with trial.while_it_is(frozen, WORKERS[0]), trial.while_it_is(frozen, WORKERS[1]):
        await eventually(has_a_double)


async def squall(trial: Trial) -> None:
    """A few faults of each part, short enough for a test."""
    dice = random.Random(trial.seed)
    orchestrators, workers = dice.sample(ORCHESTRATORS, 2), dice.sample(WORKERS, 2)
    await hiccup(trial)
    await trial.inflict(flushed, "redis")
    await trial.inflict(killed, "postgres")
    await trial.load.has_answered(5)
    await asyncio.gather(
        trial.inflict(killed, orchestrators[0], 1), trial.inflict(killed, workers[0], 1)
    )
    await asyncio.gather(
        trial.inflict(restarted, orchestrators[1]), trial.inflict(killed, "redis", 0.5)
    )


async def rolling(trial: Trial) -> None:
    """Each orchestrator and worker gets SIGTERM and is started again, three times over."""
    for part in (*ORCHESTRATORS, *WORKERS) * 3:
        await asyncio.sleep(_CALM)
        await trial.inflict(restarted, part)


async def outages(trial: Trial) -> None:
    """Each store goes away in every way and the machine is overloaded, yet all must live."""
    await trial.inflict(flushed, "redis", _CALM)
    for store, harm in product(STORES, (restarted, killed, frozen, cut_off)):
        async with trial.while_it_is(harm, store) as fault:
            await asyncio.sleep(_LONG)
            if (
                store == "postgres"
                and (answer := await _answer_to_new_work(trial)) != "unavailable"
            ):
                trial.breaches.append(f"with {fault}, new work got {answer}")
        await trial.load.has_answered(30)
    await trial.inflict(short_of_cpu, "postgres", _LONG)


async def partition(trial: Trial) -> None:
    """Each part is cut off, and an orchestrator and a worker each lose one store's answers."""
    one_way = product((unanswered_by_postgres, unanswered_by_redis), ("orchestrator1", "worker1"))
    for harm, part in (*product([cut_off], HOSTS), *one_way):
        await trial.load.has_answered(30)
        await trial.inflict(harm, part, _LONG)


def _random_faults(dice: random.Random) -> Iterator[tuple[Harm, str, float]]:
    """Each with its length. All kinds come once before any comes again."""
    kinds: list[tuple[Harm, str]] = [*product((killed, frozen, restarted), HOSTS)]
    kinds.append((flushed, "redis"))
    while True:
        for harm, part in dice.sample(kinds, len(kinds)):
            is_long = harm is frozen and dice.random() < (0.2 if part in STORES else 0.5)
            yield harm, part, _LONG if is_long else dice.uniform(0, 2)


async def _answer_to_new_work(trial: Trial) -> str:
    try:
        call = {"arguments": {"seconds": 0}}
        await trial.load.client.send("/v1/tools/look_up/calls", call, most_retries=0)
    except Refused as refusal:
        return str(refusal)
    return "a result"
