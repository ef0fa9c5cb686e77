"""Puts an orchestrator together, and serves until it is told to stop."""

import logging
import socket
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack

from orchestrator.admission import Admitter
from orchestrator.api.auth import Keyring
from orchestrator.api.backend import Backend
from orchestrator.api.server import Server
from orchestrator.bookkeeping import Bookkeeper
from orchestrator.catalog import Catalog
from orchestrator.dispatch import Dispatcher
from orchestrator.gate import Gate
from orchestrator.gate.check_process import CheckProcessPool
from orchestrator.gate.overrides import Overrides
from orchestrator.loop import Loop
from orchestrator.loop.bells import Bells
from orchestrator.loop.byte_budget import ByteBudget
from orchestrator.loop.dialogue import Stage
from orchestrator.loop.drivers import Drivers
from orchestrator.loop.following import Follower
from orchestrator.loop.opening import Opener
from orchestrator.loop.rounds import Rounds
from orchestrator.models.roster import Roster
from orchestrator.queue_reporter import QueueReporter
from orchestrator.recovery import Recovery
from orchestrator.service_check import warn_of_mismatched_services
from orchestrator.webhooks import Announcer
from toolq.config import Config
from toolq.heartbeat import BEAT
from toolq.lifecycle import Lifecycle
from toolq.node import Access, Node, join
from toolq.records.processes import Process

log = logging.getLogger(__name__)
_GIL_SWITCH_SECONDS = 0.0005
"""While offloaded work runs, each iteration of the event loop waits this long for the GIL."""


async def run_orchestrator(
    config: Config,
    access: Access,
    listener: socket.socket,
    admin_keys: Sequence[str],
    flower_url: str | None,
    lifecycle: Lifecycle,
) -> None:
    sys.setswitchinterval(_GIL_SWITCH_SECONDS)
    async with AsyncExitStack() as stack:
        models = await stack.enter_async_context(Roster(*config.model_sections(), config.prices))
        webhooks = config.webhooks()
        await lifecycle.turn()
        node = await stack.enter_async_context(join(access, Process.this()))
        await stack.enter_async_context(Announcer(node.store.webhooks, webhooks))

        catalog = Catalog(node, config)
        await catalog.refresh()
        node.background.every(BEAT, catalog.refresh)
        overrides = Overrides(node)
        await overrides.refresh()
        node.background.every(BEAT / 2, overrides.refresh)
        check_processes = await stack.enter_async_context(CheckProcessPool())
        gate = Gate(config, catalog, overrides, node.store, check_processes)
        await Bookkeeper(node, config, catalog, gate.quotas).start()
        await warn_of_mismatched_services(config, node.store.keys)
        loop = _loop_of(config, node, catalog, gate, models)
        Recovery(node, config, loop.drivers)
        await QueueReporter(node, config).start()
        backend = Backend(
            keyring=Keyring(node.store.keys, admin_keys),
            catalog=catalog,
            gate=gate,
            overrides=overrides,
            loop=loop,
            models=models,
            heartbeat=node.heartbeat,
            store=node.store,
            flower_url=flower_url,
            read_budget=ByteBudget(config),
        )
        await node.broker.nudges.listening.wait()
        await Server(backend, lifecycle).run_until_stopped(
            listener, config.tool_system.drain_timeout
        )


def _loop_of(config: Config, node: Node, catalog: Catalog, gate: Gate, models: Roster) -> Loop:
    system, bells, archive = config.tool_system, Bells(), node.store.archive
    stage = Stage(
        store=node.store,
        heartbeat=node.heartbeat,
        gate=gate,
        models=models,
        rounds=Rounds(node, catalog, gate, Dispatcher(node, Admitter(node, catalog, gate))),
        bells=bells,
        signals=node.signals,
        keeps_earlier_calls=system.include_tool_results_in_context,
    )
    byte_budget = ByteBudget(config)
    return Loop(
        node=node,
        opener=Opener(config, catalog, gate, models, archive),
        drivers=Drivers(node, stage, config, byte_budget),
        byte_budget=byte_budget,
        follower=Follower(archive, bells),
        bells=bells,
        services_with_webhooks=config.webhooks(),
    )
