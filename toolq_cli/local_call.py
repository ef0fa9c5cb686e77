"""`toolq call --local`: one call with no stack. A Python tool runs in this very process."""

import asyncio
import os
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import click

from orchestrator.gate.arguments import ArgumentCheck
from orchestrator.gate.refusal import Refusal
from toolq import ToolError, jsonio
from toolq.config import Config
from toolq.errors import ToolqError
from toolq.ids import new_id
from toolq.records.calls import Caller, CallStatus, Claim, Ending, Hold
from toolq.records.codec import encode
from toolq.records.results import Result
from toolq_cli.process_setup import prepare_process
from toolq_cli.site import Site
from toolq_cli.terminal import one_line
from workers.answers import ending_of, order_for
from workers.discovery import Discovery
from workers.hosts.host import Host, LoadFailure
from workers.hosts.launcher import Launcher
from workers.hosts.order import Answer, Order
from workers.runtime.formats import Format
from workers.runtime.formats.python import load_python
from workers.runtime.replies import failure_of
from workers.toolbox import ServedTool


def call_locally(
    site: Site, name: str, read_arguments: Callable[[dict[str, Any]], Any], caller: Caller
) -> Result:
    """State starts fresh and isn't kept. Nothing is recorded, and no limit applies."""
    prepare_process("local")
    config = site.config
    pool, tool = asyncio.run(_find(site, name))
    arguments = jsonio.dumps(read_arguments(tool.entry.parameters)).decode()
    try:
        arguments = ArgumentCheck(tool.entry.parameters)(arguments)
    except Refusal as refusal:
        return refusal.result

    timeout = timedelta(days=1)
    hold = Hold(id=new_id(), status=CallStatus.RUNNING, attempt=1, owner="")
    claim = Claim(
        hold=hold,
        arguments=arguments,
        caller=caller,
        timeout=timeout,
        state=None,
        sealed_credentials=None,
    )
    order = order_for(
        tool,
        claim,
        deadline=time.time() + timeout.total_seconds(),
        credentials={},
        on_progress=_show,
    )
    is_python = tool.kind.plugin.source.format not in (Format.NODE, Format.MCP)
    if not is_python or config.pools[pool].python or config.pools[pool].sandbox:
        answer = asyncio.run(_run_in_a_host(site, pool, tool, order))
    else:
        answer = _run_here(config, tool, order)
    ending = ending_of(answer, tool, order)
    _save_files(ending)
    return ending.result


async def _find(site: Site, name: str) -> tuple[str, ServedTool]:
    config, failures = site.config, []
    for pool in config.pools:
        async with Launcher(config, pool, site.data.path) as launcher:
            discovery = Discovery(config, pool, launcher)
            await discovery.inspect_all()
        for found in discovery.in_force():
            for tool in found.served:
                if name in (tool.entry.name, *tool.entry.aliases):
                    if found.config_problems:
                        raise config.places.error(found.config_problems)
                    return pool, tool
            mistakes = map(config.places.show, found.config_problems)
            failures += [
                f"\n  {found.source.name}: {cause}"
                for cause in (*found.errors, *found.left_out, *mistakes)
            ]
    raise ToolqError(
        f"no plugin has loaded a tool named {name!r}{''.join(dict.fromkeys(failures))}"
    )


def _run_here(config: Config, tool: ServedTool, order: Order) -> Answer:
    plugin = tool.kind.plugin
    os.environ.update(plugin.env)
    os.chdir(config.working_directory)
    loaded = load_python(plugin.source.format, plugin.target)
    loaded.configure({"settings": plugin.settings, "typed_settings": plugin.typed_settings})
    hosted, call = loaded.tools[tool.own_name], jsonio.loads(encode(order.message()))

    def send(message: dict[str, Any]) -> None:
        if message["op"] == "progress":  # A local call has no run to record usage under.
            order.on_progress(message["payload"].decode())

    try:
        reply = hosted.run(hosted.invocation(call, send))
    except ToolError as error:  # Any other goes on up, to be printed or to reach a debugger.
        reply = failure_of(error)
    answer: Answer = jsonio.loads(jsonio.dumps(reply))
    return answer


async def _run_in_a_host(site: Site, pool: str, tool: ServedTool, order: Order) -> Answer:
    async with Launcher(site.config, pool, site.data.path) as launcher:
        host = Host(tool.kind.plugin)
        try:
            await host.start(launcher, concurrent=tool.kind.concurrent)
            return await host.call(order)
        except LoadFailure as error:
            raise ToolqError(f"can't load {tool.entry.plugin}: {error}") from None


def _show(payload: str) -> None:
    click.secho(one_line(f"… {Result.of(jsonio.loads(payload)).content}"), dim=True, err=True)


def _save_files(ending: Ending) -> None:
    for file, content in zip(ending.result.files, ending.contents, strict=True):
        with tempfile.NamedTemporaryFile(
            suffix=f"-{file.name or file.id}"[-50:], delete=False
        ) as saved:
            saved.write(content)
        click.echo(f"{file.id} is saved as {saved.name}", err=True)
