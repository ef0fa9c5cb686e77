"""The command: `python -m chaos SCENARIO`."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import click
import uvloop

from chaos import scenarios
from chaos.evidence import Evidence
from chaos.network import Loopback, Namespaces
from chaos.promises import ALWAYS, WHILE_ALL_LIVE, Check
from chaos.report import report
from chaos.site import HOSTS
from chaos.soak import soak
from chaos.stopwatch import recovery
from chaos.trial import Trial, set_up


@dataclass(frozen=True)
class Scenario:
    play: Callable[[Trial], Awaitable[None]]
    checks: tuple[Check, ...]
    rate: float = 10
    """Conversations a second."""
    needs_namespaces: bool = False


SCENARIOS = {
    "storm": Scenario(scenarios.storm, ALWAYS, rate=40),
    "squall": Scenario(scenarios.squall, ALWAYS),
    "hiccup": Scenario(scenarios.hiccup, ALWAYS),
    "rolling": Scenario(scenarios.rolling, WHILE_ALL_LIVE),
    "soak": Scenario(soak, WHILE_ALL_LIVE),
    "outages": Scenario(scenarios.outages, WHILE_ALL_LIVE, needs_namespaces=True),
    "partition": Scenario(scenarios.partition, ALWAYS, needs_namespaces=True),
    "recovery": Scenario(recovery, ALWAYS, rate=2, needs_namespaces=True),
}


@click.command(epilog="\n\n".join(f"{name}: {s.play.__doc__}" for name, s in SCENARIOS.items()))
@click.argument("name", type=click.Choice(list(SCENARIOS)), default="storm")
@click.option("--seed", default=1, show_default=True, help="Fixes the load and the faults' order.")
@click.option("--rate", type=click.FloatRange(0, min_open=True), help="Conversations a second.")
@click.option("--claims/--no-claims", default=True, help="Without them, the checks must fail.")
def main(name: str, seed: int, rate: float | None, claims: bool) -> None:
    """Put toolq through a scenario, and check its promises."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("chaos").setLevel(logging.INFO)
    scenario, folder = SCENARIOS[name], Path(tempfile.mkdtemp(prefix="toolq-chaos-"))
    click.echo(f"The logs are in {folder}, and stay if a promise is broken.", err=True)

    async def play(network: Loopback) -> bool:
        async with set_up(folder, network, seed, claims=claims) as trial:
            async with trial.load.flowing(rate or scenario.rate):
                await scenario.play(trial)
            seen = await Evidence.gathered(trial)
        breaches = {each.__name__.replace("_", " "): list(each(seen)) for each in scenario.checks}
        if trial.breaches:
            breaches[name] = trial.breaches
        report(seen, breaches)
        return not any(breaches.values())

    with ExitStack() as stack:
        network = Loopback()
        if scenario.needs_namespaces:
            network = Namespaces(HOSTS)
            stack.enter_context(network.built())
        if not uvloop.run(play(network)):
            sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(prog_name="python -m chaos")
