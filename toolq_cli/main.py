"""The `toolq` command."""

import atexit
import gc

import click

from toolq_cli.commands import cache, check, kb, keys, limits, parts, people, stack, state, usage

_OBJECTS_OF_A_START = 1_000_000


@click.group(context_settings={"max_content_width": 100})
@click.version_option(package_name="toolq")
def main() -> None:
    """Runs an LLM's tool calls on isolated workers. Begin with `toolq up`."""
    # Imports make many objects and little garbage. Collecting took a third of each start.
    gc.set_threshold(_OBJECTS_OF_A_START)
    atexit.register(gc.freeze)


for _command in (
    *(stack.up, stack.status),
    *(parts.serve, parts.worker, parts.flower, parts.migrate),
    *(people.ask, people.call, people.tools, check.check, limits.limits, state.state, keys.keys),
    *(usage.usage, usage.reader, usage.prune, cache.cache),
    kb.kb,
):
    main.add_command(_command)
