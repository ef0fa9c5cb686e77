"""The documents that the `knowledge_base` tool searches."""

import functools
import json
import textwrap
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolq_cli.commands.options import with_site
from toolq_cli.terminal import counted, printable

if TYPE_CHECKING:
    from tool_plugins.knowledge_base.library import Library
    from toolq_cli.site import Site


def _with_library(command: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Passes the command the open `Library`, and the folder from which sources are named."""

    @with_site
    @functools.wraps(command)
    def run(site: Site, **options: Any) -> None:
        from toolq_cli.knowledge.opening import use_library

        use_library(site, lambda library: command(library, site.config.folder, **options))

    return run


@click.group()
def kb() -> None:
    """Fill and search the knowledge base."""


@kb.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--encoding", help="That of the files which aren't UTF-8, such as gb18030.")
@_with_library
async def add(library: Library, home: Path, paths: tuple[Path, ...], encoding: str | None) -> None:
    """Add text, Markdown, HTML and PDF files, or folders of them. Adding again replaces."""
    from toolq_cli.knowledge.adding import add_files

    await add_files(library, paths, home, encoding)


@kb.command("list")
@_with_library
async def list_sources(library: Library, _: Path) -> None:
    """List the sources, with their size and when each was added."""
    if not (listings := await library.listings()):
        click.echo("The knowledge base is empty.", err=True)
    for listing in listings:
        added, size = listing.added_at.astimezone(), counted(listing.chunks, "chunk")
        click.echo(printable(f"{added:%Y-%m-%d %H:%M}  {size:>13}  {listing.source}"))


@kb.command()
@click.argument("sources", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Remove every source.")
@_with_library
async def remove(library: Library, home: Path, sources: tuple[str, ...], everything: bool) -> None:
    """Remove sources, by name, path or folder. The files themselves stay."""
    from toolq_cli.knowledge.sources import sources_meant

    if everything == bool(sources):
        raise click.UsageError("give either SOURCES or --all")
    known = [listing.source for listing in await library.listings()]
    doomed = known if everything else sources_meant(sources, known, home)
    await library.remove(doomed)
    click.echo(f"Removed {counted(len(doomed), 'source')}.")


@kb.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the hits as a JSON array.")
@_with_library
async def search(library: Library, _: Path, query: tuple[str, ...], as_json: bool) -> None:
    """Show the passages that the tool would find."""
    findings = await library.search(" ".join(query))
    if findings.note:
        click.echo(findings.note, err=True)
    if as_json:
        click.echo(json.dumps([asdict(hit) for hit in findings.hits], indent=2))
        return
    for hit in findings.hits:
        page = f", page {hit.page}" if hit.page else ""
        click.secho(printable(f"{hit.score:.2f}  {hit.source}{page}"), bold=True)
        click.echo(textwrap.indent(printable(hit.text), " " * 6))
