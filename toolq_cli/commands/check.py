"""`toolq check`."""

from typing import TYPE_CHECKING

import click

from toolq_cli.commands.options import with_site
from toolq_cli.terminal import printable

if TYPE_CHECKING:
    from toolq_cli.site import Site


@click.command()
@click.option("--schema", is_flag=True, help="Only print the config's JSON Schema.")
@with_site
def check(site: Site, schema: bool) -> None:
    """Check the config and load every plugin, and report all problems at once."""
    if schema:
        from toolq.config.json_schema import json_schema

        click.echo(json_schema(), nl=False)
        return
    from toolq_cli.checkup import check_everything

    report = check_everything(site.config_path, site.data.path)
    for note in report.notes:
        click.secho(printable(f"Note: {note}"), fg="yellow")
    for problem in report.problems:
        click.secho(printable(problem), fg="red")
    if count := len(report.problems):
        raise click.ClickException(f"{count} problem{'s' * (count > 1)}")
    click.echo(f"No problems. Tools: {', '.join(report.tools) or 'none'}")
