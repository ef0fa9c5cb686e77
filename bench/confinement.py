"""The throughput of each confinement mode, relative to `Confine: false`."""

import math
import random
import statistics
import sys
from contextlib import ExitStack

from bench.common import load, running, seconds_of_cpu
from tests.support.stack import Stack

STACK_GENERATIONS, ROUNDS_PER_GENERATION = 6, 5
MAX_COST = 0.02
BASELINE = "unconfined"
POOLS = {BASELINE: {"Confine": False}, "default mode": {}, "Sandbox": {"Sandbox": {}}}


def measure_stack(stack: Stack) -> tuple[float, float]:
    """Returns conversations per second, and the hosts' share of the stack's CPU time."""
    cpu_before = seconds_of_cpu(stack)
    figures = load(stack, "throughput", "--warmup=1", "--seconds=2")
    cpu_seconds = seconds_of_cpu(stack) - cpu_before
    return figures["conversations_per_s"], cpu_seconds["hosts"] / cpu_seconds.total()


def measure_rounds() -> list[dict[str, tuple[float, float]]]:
    """The stacks are replaced regularly, because two equal ones differ by more than `MAX_COST`."""
    rounds, shuffler = [], random.Random(1)
    for _ in range(STACK_GENERATIONS):
        with ExitStack() as exit_stack:
            stacks = {
                name: exit_stack.enter_context(running(pools={"default": pool}))
                for name, pool in POOLS.items()
            }
            for _ in range(ROUNDS_PER_GENERATION):
                order = shuffler.sample(list(stacks), len(stacks))
                rounds.append({name: measure_stack(stacks[name]) for name in order})
    return rounds


rounds, has_failed = measure_rounds(), False
for name in POOLS:
    ratios = [each[name][0] / each[BASELINE][0] for each in rounds]
    ratio = statistics.geometric_mean(ratios)
    margin = 2 * statistics.stdev(ratios) / math.sqrt(len(ratios))
    host_share = statistics.mean(each[name][1] for each in rounds)
    print(
        f"{name}: {ratio:.1%} ± {margin:.1%} of the throughput; hosts use {host_share:.1%} of CPU"
    )
    has_failed |= ratio < 1 - MAX_COST
sys.exit(has_failed)
