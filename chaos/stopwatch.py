"""Times how long work lies still when its orchestrator or its worker fails."""

import asyncio
import random
import statistics
from collections.abc import Awaitable, Callable
from functools import partial

from chaos import stores
from chaos.faults import Harm, cut_off, frozen, killed
from chaos.ledger import effects_in
from chaos.model import LINGERING, PONDERING
from chaos.trial import Trial
from chaos.waiting import eventually

# How often each is tried, and the seconds within which work must restart.
_GOALS: dict[Harm, tuple[int, float]] = {killed: (10, 1), frozen: (2, 15), cut_off: (2, 15)}
Starts = Callable[[], list[float]]


async def recovery(trial: Trial) -> None:
    """Times the restart of a model call and of a tool call, from the moment of the fault."""
    for harm, (times, goal) in _GOALS.items():
        for role, time_it in (("orchestrator", _time_a_run), ("worker", _time_a_call)):
            seconds = [await time_it(trial, harm) for _ in range(times)]
            what = f"{role} {harm.__name__.replace('_', ' ')}"
            trial.figures[what] = (
                f"{min(seconds):.2f} to {max(seconds):.2f} s, "
                f"median {statistics.median(seconds):.2f} of {times}"
            )
            if max(seconds) > goal:
                trial.breaches.append(f"{what}: work restarted after {max(seconds):.2f} s")


async def _time_a_run(trial: Trial, harm: Harm) -> float:
    name, load = f"{PONDERING}-{len(trial.faults)}", trial.load
    owner = trial.site.orchestrators[len(trial.faults) % 2]

    def starts() -> list[float]:
        return [prompting.at for prompting in trial.model.promptings[name, 0]]

    async def its_owner() -> str:
        return owner.name

    run = load.in_the_background(name, name, via=load.client.at(owner.url))
    return (await asyncio.gather(_time(trial, harm, starts, its_owner), run))[0]


async def _time_a_call(trial: Trial, harm: Harm) -> float:
    name, site = f"{LINGERING}-{len(trial.faults)}", trial.site

    def starts() -> list[float]:
        effects = effects_in(site.folder)
        return [each.at for each in effects if (each.request, each.event) == (name, "linger")]

    async def its_worker() -> str:
        claimed_by = "SELECT worker FROM tool_calls WHERE user_id = $1 AND tool = 'linger'"
        [(worker,)] = await stores.query(site.postgres, claimed_by, name)
        return next(part.name for part in site.workers if f"-{part.process.pid}@" in worker)

    run = trial.load.in_the_background(name, name)
    return (await asyncio.gather(_time(trial, harm, starts, its_worker), run))[0]


async def _time(
    trial: Trial, harm: Harm, starts: Starts, victim: Callable[[], Awaitable[str]]
) -> float:
    await eventually(partial(_nth, starts, 0))
    # Long enough for a part that has just come back to judge others, and at any point of a beat.
    await asyncio.sleep(random.Random(len(trial.faults)).uniform(1, 1.5))
    async with trial.while_it_is(harm, await victim()) as fault:
        return await eventually(partial(_nth, starts, 1)) - fault.began_at


async def _nth(starts: Starts, index: int) -> float | None:
    times = starts()
    return times[index] if index < len(times) else None
