"""The result cache. This command goes straight to the database, so it needs no key."""

from typing import TYPE_CHECKING

import click

from toolq_cli.commands.options import with_site, with_store
from toolq_cli.terminal import counted

if TYPE_CHECKING:
    from toolq.store import Store
    from toolq_cli.site import Site


@click.group()
def cache() -> None:
    """Clear the cached results of tools."""


@cache.command()
@click.argument("tool", required=False)
@with_site
def clear(site: Site, tool: str | None) -> None:
    """Invalidate the cached results of TOOL, or of all tools."""

    async def clear_results(store: Store) -> int:
        return await store.cache.clear(None if tool is None else await _resolve_tool(store, tool))

    click.echo(f"Cleared {counted(with_store(site, clear_results), 'cached result')}.")


async def _resolve_tool(store: Store, name: str) -> str:
    """Accepts every spelling that the config does."""
    from toolq.config.problems import hint
    from toolq.config.tools import find_entry

    entries = [entry for catalog in await store.catalogs.all() for entry in catalog.entries]
    if not (found := find_entry(name, entries)):
        names = [entry.name for entry in entries]
        raise click.ClickException(f"there is no tool {name!r}{hint(name, names)}")
    return found.name
