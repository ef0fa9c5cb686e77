"""API keys. These commands go straight to the database, so they need no key themselves."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from toolq_cli.commands.options import with_site, with_store

if TYPE_CHECKING:
    from toolq_cli.site import Site


@click.group()
def keys() -> None:
    """Create, list and revoke the API keys of services."""


@keys.command()
@click.argument("service")
@click.option("--admin", is_flag=True, help="Make it an admin key.")
@with_site
def create(site: Site, service: str, admin: bool) -> None:
    """Print a new key for SERVICE. It can't be shown again."""
    from toolq.records.keys import Service, validate_service_name

    try:
        owner = Service(name=validate_service_name(service), is_admin=admin)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="SERVICE") from None
    click.echo(with_store(site, lambda store: store.keys.create(owner)))
    _warn_if_unconfigured(site, service)


@keys.command("list")
@with_site
def list_keys(site: Site) -> None:
    """List the keys by their ids."""
    for key in with_store(site, lambda store: store.keys.all()):
        marks = ["admin"] * key.is_admin + ["revoked"] * bool(key.revoked_at)
        click.echo("  ".join([key.id, f"{key.created_at:%Y-%m-%d}", key.service, *marks]))


@keys.command()
@click.argument("key_id")
@with_site
def revoke(site: Site, key_id: str) -> None:
    """Make a key stop working, within a second."""
    if not with_store(site, lambda store: store.keys.revoke(key_id)):
        raise click.ClickException("there is no key with that id: `toolq keys list` shows them")
    click.echo(f"{key_id} is revoked.")


def _warn_if_unconfigured(site: Site, service: str) -> None:
    """A misspelt name would give the key every tool and none of the section's limits."""
    from toolq.config import read_config
    from toolq.config.problems import hint
    from toolq.errors import ConfigError

    with suppress(ConfigError):  # Creating a key needs no config.
        sections = read_config(site.config_path)[0].services
        if sections and service not in sections:
            warning = f"Services has no section for {service}{hint(service, sections)}"
            click.echo(f"Warning: {warning}, so no service's settings apply to it.", err=True)
