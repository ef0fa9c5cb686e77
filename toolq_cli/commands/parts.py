"""One part each, for a Postgres and a Redis of your own."""

import os
import socket
import sys
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

import click

from toolq_cli.commands.options import API_PORT, FLOWER_PORT, PORT, with_site

if TYPE_CHECKING:
    from toolq.lifecycle import Lifecycle
    from toolq.node import Access
    from toolq_cli.site import Site

_host = click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
)
_supervisor = click.option("--supervisor-fd", type=int, hidden=True)


@click.command()
@_host
@click.option("--port", type=PORT, default=API_PORT, show_default=True)
@click.option("--listener-fd", type=int, hidden=True)
@_supervisor
@with_site
def serve(
    site: Site, host: str, port: int, listener_fd: int | None, supervisor_fd: int | None
) -> None:
    """Run an orchestrator: the HTTP API and the model loop."""
    from orchestrator.main import run_orchestrator
    from toolq_cli.process_setup import bind
    from toolq_cli.site import variable

    access, flower_url = _access(site), site.flower_url
    keys = [site.admin_key, *filter(None, [variable("TOOLQ_STACK_KEY")])]
    listener = socket.socket(fileno=listener_fd) if listener_fd else bind(host, port, "--port")
    kept = (
        "" if variable("TOOLQ_API_KEY") else f", with the key in {site.data.path}/secrets/api_key"
    )
    _run(
        "orchestrator",
        supervisor_fd,
        lambda life: run_orchestrator(site.config, access, listener, keys, flower_url, life),
        greeting=f"Serving on http://{host}:{port}{kept}",
    )


@click.command()
@click.option("--pool", default="default", show_default=True, help="The pool to serve.")
@click.option("--reload", is_flag=True, help="Load the plugins again when one is edited.")
@_supervisor
@with_site
def worker(site: Site, pool: str, reload: bool, supervisor_fd: int | None) -> None:
    """Run a worker of one pool."""
    from toolq_cli.knowledge.access import grant_access
    from toolq_cli.own_secrets import find_own_secrets
    from workers.main import run_worker

    access = _access(site)
    grant_access(site)
    site.create_default_config()
    withheld_values = os.fsdecode(sys.stdin.buffer.read()).split("\0") if supervisor_fd else []
    toolq_secrets = find_own_secrets(site, withheld_values)
    _run(
        f"worker:{pool}",
        supervisor_fd,
        lambda life: run_worker(
            site.config,
            pool.lower(),
            access,
            life,
            data_directory=site.data.path,
            toolq_secrets=toolq_secrets,
            reload=reload,
        ),
    )


@click.command()
@_host
@click.option("--port", type=PORT, default=FLOWER_PORT, show_default=True)
@_supervisor
@with_site
def flower(site: Site, host: str, port: int, supervisor_fd: int | None) -> None:
    """Run Flower, to watch the workers and their calls."""
    from toolq_cli.flower import run_flower
    from toolq_cli.process_setup import bind
    from toolq_cli.site import FLOWER_USER, variable

    broker, password, listener = site.broker_url, site.flower_password, bind(host, port, "--port")
    kept = f"{site.data.path}/secrets/flower_password"
    where = "TOOLQ_FLOWER_PASSWORD" if variable("TOOLQ_FLOWER_PASSWORD") else kept
    greeting = f"Flower is on http://{host}:{port}, for {FLOWER_USER} with the password in {where}"
    _run(
        "flower", supervisor_fd, lambda life: run_flower(broker, listener, password, life), greeting
    )


@click.command()
@_supervisor
@with_site
def migrate(site: Site, supervisor_fd: int | None) -> None:
    """Create toolq's tables, or bring them up to date."""
    import asyncio

    import migrations

    async def upgrade(lifecycle: Lifecycle) -> None:
        await lifecycle.turn()
        await migrations.upgrade(site.database_url)
        lifecycle.ready()

    if supervisor_fd:
        _run("migrate", supervisor_fd, upgrade)
    else:  # A signal must not look like success, as it does for a part that serves.
        asyncio.run(migrations.upgrade(site.database_url))
        click.echo("The database is up to date.")


def _access(site: Site) -> Access:
    from toolq.node import Access
    from toolq.seal import Seal

    seal = Seal(lambda: site.secret_key)
    return Access(database=site.database_url, broker=site.broker_url, seal=seal)


def _run(
    role: str,
    supervisor_fd: int | None,
    part: Callable[[Lifecycle], Coroutine[Any, Any, None]],
    greeting: str | None = None,
) -> None:
    import uvloop

    from toolq.lifecycle import Lifecycle
    from toolq_cli.process_setup import prepare_process

    async def live() -> None:
        with Lifecycle(socket.socket(fileno=supervisor_fd) if supervisor_fd else None) as lifecycle:
            if greeting and not supervisor_fd:
                click.echo(greeting, err=True)
            await part(lifecycle)

    prepare_process(role)
    uvloop.run(live())
