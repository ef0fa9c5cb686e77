"""Tool state, as lines of JSON."""

import codecs
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

import click

from toolq_cli.commands.options import with_site

if TYPE_CHECKING:
    from toolq_cli.site import Site

_RECORDS_AT_ONCE = 1000
_BYTES_AT_ONCE = 16 << 20


@click.group()
def state() -> None:
    """Export and load what stateful tools remember."""


@state.command()
@click.argument("tool", required=False)
@click.option("--owner", help="Only this conversation's, run's or user's.")
@with_site
def export(site: Site, tool: str | None, owner: str | None) -> None:
    """Print every state, or TOOL's, one to a line."""
    from toolq_cli.client import Client

    client, query = (
        Client(site),
        {name: value for name, value in (("tool", tool), ("owner", owner)) if value},
    )
    while True:
        page = client.json("GET", "/v1/state", params=query)
        for record in page["data"]:
            click.echo(json.dumps(record))
        if not page["has_more"]:
            return
        query["after"] = page["last_id"]


@state.command()
@click.argument("file", type=click.File("rb"))
@with_site
def load(site: Site, file: BinaryIO) -> None:
    """Replace states with those in FILE, which `export` wrote. `-` is standard input."""
    from toolq_cli.client import Client

    client, records = Client(site), list(_records_in(file))
    for batch in _batches(records):
        client.json("PUT", "/v1/state", content=b'{"data":[%b]}' % b",".join(batch))
    click.echo(f"Loaded {len(records)}.")


def _records_in(file: BinaryIO) -> Iterator[bytes]:
    from toolq import jsonio

    for number, line in enumerate(file, start=1):
        if record := line.removeprefix(codecs.BOM_UTF8).strip():
            try:
                jsonio.loads(record)
            except ValueError as error:
                raise click.ClickException(
                    f"{file.name}, line {number}: not JSON: {error}"
                ) from None
            yield record


def _batches(records: list[bytes]) -> Iterator[list[bytes]]:
    """Each fits in one request."""
    start = size = 0
    for end, record in enumerate(records, start=1):
        size += len(record)
        if size >= _BYTES_AT_ONCE or end - start == _RECORDS_AT_ONCE or end == len(records):
            yield records[start:end]
            start, size = end, 0
