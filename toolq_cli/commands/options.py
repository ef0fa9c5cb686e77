"""What all commands share: `--config`, `--data`, and errors as one line."""

import functools
import re
from collections.abc import Awaitable, Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from toolq.store import Store
    from toolq_cli.site import Site

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
PORT = click.IntRange(1, 65535)
API_PORT = 8000
FLOWER_PORT = 5555


def with_site(command: Callable[..., None]) -> Callable[..., None]:
    """Passes the command a `Site` as its first argument."""

    @click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The config file.  [default: toolq.yaml, if there is one]",
    )
    @click.option(
        "--data",
        type=click.Path(file_okay=False, path_type=Path),
        default=".toolq",
        show_default=True,
        help="The stack's data folder.",
    )
    @functools.wraps(command)
    def run(config: Path | None, data: Path, **options: Any) -> None:
        from toolq.errors import ToolqError
        from toolq_cli.site import Site

        try:
            command(Site(config, data), **options)
        except ToolqError as error:
            raise click.ClickException(str(error)) from None

    return run


def with_store[T](site: Site, operation: Callable[[Store], Awaitable[T]]) -> T:
    """For commands that go straight to the database, and so need no key."""
    import asyncio

    from toolq.store import Store

    async def run() -> T:
        async with Store(site.database_url) as store:
            return await operation(store)

    return asyncio.run(run())


def duration(text: str) -> timedelta:
    if not (match := re.fullmatch(r"(\d{1,4}) ?([smhd])", text.lower())):
        raise click.BadParameter("write a time such as 90s, 30m, 12h or 7d")
    return timedelta(**{_UNITS[match[2]]: int(match[1])})
