"""The whole stack on one machine."""

import json
from typing import TYPE_CHECKING

import click

from toolq_cli.commands.options import API_PORT, FLOWER_PORT, PORT, with_site

if TYPE_CHECKING:
    from toolq_cli.site import Site


@click.command()
@click.option("--port", type=PORT, default=API_PORT, show_default=True, help="The API's port.")
@click.option("--flower-port", type=PORT, default=FLOWER_PORT, show_default=True)
@click.option("--no-flower", is_flag=True, help="Leave Flower out.")
@click.option("--reload", is_flag=True, help="Pick up edits to the plugins and the config.")
@with_site
def up(site: Site, port: int, flower_port: int, no_flower: bool, reload: bool) -> None:
    """Run everything in the foreground, on loopback.

    Postgres and Redis are embedded, unless TOOLQ_DATABASE_URL and TOOLQ_BROKER_URL name others.
    """
    from toolq_cli.stack.up import run_stack

    run_stack(site, port, None if no_flower else flower_port, reload=reload)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_site
def status(site: Site, as_json: bool) -> None:
    """Show the running stack's URLs, with their passwords, and its processes."""
    if not (stack := site.data.running_stack()):
        raise click.ClickException(f"no stack is running on {site.data.path}: start `toolq up`")
    urls = {
        "api": stack.api,
        "flower": stack.flower,
        "database": stack.database,
        "broker": stack.broker,
    }
    if as_json:
        click.echo(json.dumps({**urls, "processes": stack.processes}, indent=2))
        return
    for name, url in urls.items():
        click.echo(f"{name:<14}{url or 'off'}")
    click.echo()
    for process in stack.processes:
        click.echo(f"{process['role']:<14}{process['pid']:<9}{process.get('pool', '')}".rstrip())
