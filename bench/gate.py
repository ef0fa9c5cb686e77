"""What the gate costs in the `throughput` workload, with no limits set."""

import asyncio
import os
import time

from bench.common import load, running
from orchestrator.catalog import Catalog
from orchestrator.gate import Gate
from orchestrator.gate.check_process import CheckProcessPool
from orchestrator.gate.overrides import Overrides
from orchestrator.loop.opening import Asked, Opener
from orchestrator.models.roster import Roster
from toolq.config import load_config
from toolq.node import Access, join
from toolq.records.calls import Caller
from toolq.records.items import Call, Message
from toolq.records.processes import Process
from toolq.records.runs import Run, RunKind
from toolq.records.terms import Terms
from toolq.seal import Seal

REPEATS = 5000


async def seconds_in_the_gate(stack) -> float:
    """For one conversation: three model calls and six tool calls."""
    config = load_config(stack.folder / "toolq.yaml")
    access = Access(database=stack.database, broker=stack.broker, seal=Seal(str))
    async with (
        join(access, Process.this()) as node,
        Roster(*config.model_sections(), config.prices) as models,
    ):
        await (catalog := Catalog(node, config)).refresh()
        gate = Gate(config, catalog, Overrides(node), node.store, CheckProcessPool())
        opener = Opener(config, catalog, gate, models, node.store.archive)
        caller, kind = Caller(service="default"), RunKind.CHAT_COMPLETION
        items = [Message(role="user", content="Hello.")]
        asked = Asked(kind=kind, terms=Terms(caller=caller), items=items)
        run = Run(id="", kind=kind, caller=caller, owner="")
        call = Call(call_id="", name="echo", arguments=f'{{"text":"{"x" * 32}"}}')
        began = time.process_time()
        for _ in range(REPEATS):
            await opener.open(asked)
            for _ in range(3):
                await gate.check_model_access(caller)
                gate.offer(caller)
            for earlier in range(6):
                assert (await gate.decide(run, call, earlier_calls=earlier)).max_wait is None
        return (time.process_time() - began) / REPEATS


with running() as stack:
    rate = load(stack, "throughput")["conversations_per_s"]
    in_the_gate = asyncio.run(seconds_in_the_gate(stack))

share = in_the_gate * rate / os.cpu_count()
print(f"{in_the_gate * 1000:.2f} ms of each conversation in the gate, {share:.1%} of the CPU")
