"""For admins: usage reports, a role to query usage with, and pruning."""

import secrets
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import click

from toolq_cli.commands.options import duration, with_site, with_store
from toolq_cli.terminal import counted

if TYPE_CHECKING:
    from toolq.records.reports import Question, Report
    from toolq.records.runs import Status
    from toolq.store import Store
    from toolq_cli.site import Site


@click.command()
@click.option(
    "--by",
    multiple=True,
    metavar="WHAT",
    help="tool, user, group, service, model or day, or several with commas.  [default: tool]",
)
@click.option("--since", metavar="DAY", help="2027-01-31, or 7d for a week.  [default: 30d]")
@click.option("--until", metavar="DAY", help="The last day.  [default: today]")
@click.option(
    "--month", is_flag=False, flag_value="this", metavar="[MONTH]", help="2027-01, or this month."
)
@click.option("--service", help="Only this service's.")
@click.option("--user", help="Only this end user's.")
@click.option("--group", help="Only this group's.")
@click.option("--limit", type=click.IntRange(1), help="Only the first lines.")
@click.option("--csv", "as_csv", is_flag=True, help="For a spreadsheet.")
@click.option("--json", "as_json", is_flag=True, help="As /v1/usage gives it.")
@with_site
def usage(site: Site, by: tuple[str, ...], as_csv: bool, as_json: bool, **asked: Any) -> None:
    """Add up calls, tokens and cost."""
    from pydantic import ValidationError

    from toolq import jsonio
    from toolq.plugin.problems import describe
    from toolq.records.reports import Question
    from toolq_cli import reports

    if as_csv and as_json:
        raise click.UsageError("Choose --csv or --json.")
    try:
        question = Question.model_validate({**asked, "by": ",".join(by) or "tool"})
    except ValidationError as error:
        raise click.UsageError(describe(error)) from None
    report = with_store(site, lambda store: _read_report(store, question))
    if as_json:
        click.echo(jsonio.dumps(report.as_json()))
    elif as_csv:
        click.echo(reports.as_csv(question, report), nl=False)
    else:
        click.echo(reports.as_table(question, report))


@click.command()
@click.argument("name", default="toolq_reader")
@with_site
def reader(site: Site, name: str) -> None:
    """Make a Postgres role that can query usage and no content, and print its URL."""
    from toolq.store.readers import add_reader

    password = secrets.token_hex(24)
    if with_store(site, lambda store: add_reader(store.database, name, password)):
        click.echo(_with_login(site.database_url, f"{name}:{password}"))
    else:
        click.echo(f"{name} can read usage. It existed already, and keeps its password.")


@click.command()
@click.option("--older-than", type=duration, metavar="TIME", help="Such as 30d or 12h.")
@click.option("--calls", is_flag=True, help="Delete those runs' rows in the usage tables too.")
@click.option("--user", help="Erase all of this end user's content.")
@click.option(
    "--service", help="Whose user that is. Needed unless only `default` has one so named."
)
@with_site
def prune(
    site: Site, older_than: timedelta | None, calls: bool, user: str | None, service: str | None
) -> None:
    """Delete old content, or one user's. Usage totals stay.

    With no option, it goes by the config's Retention.
    """
    from toolq import jsonio

    if user is not None:
        if not user or jsonio.well_formed(user) != user or older_than is not None or calls:
            raise click.UsageError("--user takes a name, and no other option than --service.")
        runs = with_store(site, lambda store: _erase(store, service, user))
        click.echo(f"Erased the user's content, which was in {counted(runs, 'run')}.")
        return
    if service is not None:
        raise click.UsageError("--service goes with --user.")
    if older_than is not None:
        ages = older_than, older_than if calls else None
    elif site.config.retention.ages and not calls:
        ages = site.config.retention.ages
    else:
        raise click.UsageError("Say what goes, with --older-than or --user.")
    emptied, deleted = with_store(site, lambda store: store.pruner.prune(*ages))
    rows = f", and the rows of {deleted:,}" if deleted else ""
    click.echo(f"Deleted the content of {counted(emptied, 'run')}{rows}. Usage totals stay.")


async def _read_report(store: Store, question: Question) -> Report:
    question.service = question.service and await store.keys.resolve_service(question.service)
    return await store.usage.report(question)


async def _erase(store: Store, service: str | None, user: str) -> int:
    from toolq.config.problems import hint
    from toolq.records.keys import DEFAULT_SERVICE

    async def abort(run_id: str, status: Status) -> None:
        if await store.runs.abort(run_id, status):
            click.echo(f"Cancelled the run {run_id}.")

    if not service and set(theirs := await store.eraser.services_with(user)) - {DEFAULT_SERVICE}:
        raise click.UsageError(f"Say whose user that is, with --service: {', '.join(theirs)}.")
    service = await store.keys.resolve_service(service or DEFAULT_SERVICE)
    if service not in (known := await store.keys.service_names()):
        raise click.ClickException(f"there is no service {service!r}{hint(service, known)}")
    return await store.eraser.user(service, user, abort)


def _with_login(url: str, login: str) -> str:
    """A URL may have toolq's own login among its options too."""
    parts = urlsplit(url)
    own = ("user", "password", "passfile", "sslcert", "sslkey", "sslpassword")
    options = [option for option in parse_qsl(parts.query) if option[0] not in own]
    place = f"{login}@{parts.netloc.rpartition('@')[2]}"
    return parts._replace(scheme="postgresql", netloc=place, query=urlencode(options)).geturl()
