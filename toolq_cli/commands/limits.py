"""Quotas and blocks for one user, group or service, with no restart."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from toolq_cli.commands.options import duration, with_site
from toolq_cli.terminal import printable

if TYPE_CHECKING:
    from toolq_cli.site import Site


def _whom(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--tool", help="For this tool."),
        click.option(
            "--service",
            help="The service, or whose user or group it is. "
            "By default the key's own, unless only others have one so named.",
        ),
        click.option("--everyone", is_flag=True, help="For all services together."),
        click.option("--group", help="For this group."),
        click.option("--user", help="For this end user."),
    ):
        command = option(command)
    return command


def _expiry(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    return None if text is None else (datetime.now(UTC) + duration(text)).isoformat()


_for = click.option(
    "--for", "expires_at", callback=_expiry, metavar="TIME", help="End it after 30m, 12h, 7d…"
)
_tokens = click.option("--tokens", is_flag=True, help="For the token budget.")


@click.group()
def limits() -> None:
    """Raise a quota for, or block, one user, group or service."""


@limits.command("list")
@with_site
def list_limits(site: Site) -> None:
    """Show those that are in force."""
    for limit in _send(site, "GET")["data"]:
        _show(limit)


@limits.command("set")
@click.argument("quota", type=click.IntRange(0))
@_whom
@_tokens
@_for
@with_site
def set_quota(site: Site, **change: Any) -> None:
    """Allow QUOTA calls of a tool, or tokens, a day, in the place of the config's quota."""
    _show(_send(site, "PUT", json=_given(change)))


@limits.command()
@_whom
@_for
@with_site
def block(site: Site, **change: Any) -> None:
    """Forbid one tool, or all."""
    _show(_send(site, "PUT", json={**_given(change), "blocked": True}))


@limits.command()
@_whom
@_tokens
@with_site
def clear(site: Site, **target: Any) -> None:
    """Take back a quota or a block, named as when it was set."""
    _send(site, "DELETE", params=_given(target))
    click.echo("Cleared.")


def _given(options: dict[str, Any]) -> dict[str, Any]:
    if not any(options[name] for name in ("user", "group", "service", "everyone")):
        raise click.UsageError("Say for whom, with --user, --group, --service or --everyone.")
    return {name: value for name, value in options.items() if value is not None}


def _send(site: Site, method: str, **options: Any) -> Any:
    from toolq_cli.client import Client

    return Client(site).json(method, "/v1/limits", **options)


def _show(limit: dict[str, Any]) -> None:
    whom = "".join(f"{kind} {limit[kind]} of " for kind in ("user", "group") if limit[kind])
    whom += "everyone" if limit["everyone"] else f"service {limit['service']}"
    if limit["blocked"]:
        what = f"blocked from {limit['tool'] or 'all tools'}"
    else:
        what = (
            f"{limit['quota']} {'tokens' if limit['tokens'] else 'calls of ' + limit['tool']} a day"
        )
    until = (
        f", until {datetime.fromisoformat(limit['expires_at']):%Y-%m-%d %H:%M %Z}"
        if limit["expires_at"]
        else ""
    )
    click.echo(printable(f"{whom}: {what}{until}"))
    if warning := limit.get("warning"):
        click.echo(printable(f"Warning: {warning}"), err=True)
