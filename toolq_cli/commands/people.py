"""Commands for trying things out."""

import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from toolq_cli.commands.options import with_site
from toolq_cli.terminal import one_line, printable

if TYPE_CHECKING:
    from toolq_cli.site import Site


def _identity(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--conversation", help="Keep tool state under this name.")(command)
    command = click.option("--group", help="Act as a member of this group.")(command)
    return click.option("--user", help="Act as this end user.")(command)


@click.command()
@click.argument("question", nargs=-1, required=True)
@click.option("--model", help="The model, if the config names none.")
@_identity
@with_site
def ask(site: Site, question: tuple[str, ...], model: str | None, **identity: str | None) -> None:
    """Ask the model, and watch its tool calls.

    The answer goes to standard output, and the calls to standard error.
    """
    from toolq_cli.client import Client

    messages = [{"role": "user", "content": " ".join(question)}]
    chunks = Client(site).events(
        "/v1/chat/completions",
        json={"model": model, "messages": messages, "stream": True},
        headers={"X-Toolq-Events": b"calls", **_headers(**identity)},
    )
    in_line = False
    try:
        for chunk in chunks:
            event = chunk.get("toolq")
            if event and event.get("files", True):
                click.echo("\n" * in_line, nl=False)
                in_line = False
                _show_event(event)
            elif text := chunk["choices"][0]["delta"].get("content"):
                click.echo(_for_stdout(text), nl=False)
                in_line = not text.endswith("\n")
    finally:
        click.echo("\n" * in_line, nl=False)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("tool")
@click.argument("arguments", nargs=-1)
@click.option("--local", is_flag=True, help="Run it here, with no stack, for debugging.")
@_identity
@with_site
def call(
    site: Site, tool: str, arguments: tuple[str, ...], local: bool, **identity: str | None
) -> None:
    """Call one tool, with no model.

    \b
    ARGUMENTS are NAME=VALUE pairs, one JSON object, or the value of the only required one:
      toolq call get_current_time timezone=Asia/Tokyo
      toolq call calculator '{"expression": "2^10"}'
      toolq call calculator '2^10'
    """
    reply = (_call_here if local else _call_the_stack)(site, tool, arguments, **identity)
    if error := reply.get("error"):
        raise click.ClickException(printable(f"{error['code']}: {error['message']}"))
    result = reply["result"]
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, indent=2)
    click.echo(_for_stdout(text))


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the schemas.")
@_identity
@with_site
def tools(site: Site, as_json: bool, **identity: str | None) -> None:
    """List the tools, and the plugins that failed to load."""
    from toolq_cli.client import Client

    listing = Client(site).json("GET", "/v1/tools", headers=_headers(**identity))
    if as_json:
        click.echo(json.dumps(listing, ensure_ascii=False, indent=2))
        return
    for tool in listing["data"]:
        schema = tool["parameters"]
        names = [
            n if n in schema.get("required", ()) else f"{n}?" for n in schema.get("properties", ())
        ]
        policy = f"pool {tool['pool']}, {tool['timeout_ms'] / 1000:g} s"
        signature = click.style(tool["name"], bold=True) + printable(f"({', '.join(names)})")
        click.echo(f"{signature}  {click.style(policy, dim=True)}")
        click.echo(f"  {one_line(tool['description'], 2)}")
    for error in listing.get("errors", ()):
        click.secho(
            printable(f"Left out of {error['plugin']}: {error['message']}"), fg="red", err=True
        )


def _call_the_stack(site: Site, tool: str, words: tuple[str, ...], **identity: Any) -> Any:
    from toolq_cli.client import Client

    client, headers = Client(site), _headers(**identity)
    listed = client.json("GET", "/v1/tools", headers=headers)["data"]
    schemas = (
        entry["parameters"] for entry in listed if tool in (entry["name"], *entry["aliases"])
    )
    schema = next(schemas, None)
    body = {"arguments": read_arguments(words, schema) if schema else {}}
    return client.json(
        "POST", f"/v1/tools/{quote(tool, safe='')}/calls", json=body, headers=headers
    )


def _call_here(site: Site, tool: str, words: tuple[str, ...], **identity: Any) -> Any:
    from toolq.records.calls import Caller
    from toolq.records.keys import DEFAULT_SERVICE
    from toolq_cli.knowledge.access import grant_access
    from toolq_cli.local_call import call_locally

    grant_access(site)
    caller = Caller(service=DEFAULT_SERVICE, has_admin_key=True, **identity)
    result = call_locally(site, tool, lambda schema: read_arguments(words, schema), caller)
    return {"result": result.value} if result.outcome == "ok" else result.value


def read_arguments(words: tuple[str, ...], schema: dict[str, Any]) -> Any:
    """Values stay text. The gate reads them as the schema says."""
    if len(words) == 1 and words[0].lstrip().startswith("{"):
        try:
            return json.loads(words[0])
        except ValueError as error:
            raise click.UsageError(f"The arguments are not valid JSON: {error}") from None
    pairs = [word.partition("=") for word in words]
    if all(name.isidentifier() and sign for name, sign, _ in pairs):
        return {name: value for name, _, value in pairs}
    names = list(schema.get("properties", ()))
    match schema.get("required") or names:
        case [only]:
            return {only: " ".join(words)}
    raise click.UsageError(
        f"Write the arguments as NAME=VALUE. Names: {', '.join(names) or 'none'}"
    )


def _headers(**identity: str | None) -> dict[str, bytes]:
    return {f"X-Toolq-{name}": value.encode() for name, value in identity.items() if value}


def _for_stdout(text: str) -> str:
    return printable(text) if sys.stdout.isatty() else text


def _show_event(event: dict[str, Any]) -> None:
    match event:
        case {"type": "call.began", "tool": tool, "arguments": arguments}:
            click.secho(one_line(f"→ {tool} {arguments}"), dim=True, err=True)
        case {"type": "call.progress", "tool": tool, "payload": payload}:
            text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
            click.secho(one_line(f"… {tool} {text}"), dim=True, err=True)
        case {"type": "call.ended", "tool": tool, "outcome": outcome, "result": result}:
            mark, colour = ("✓", "green") if outcome == "ok" else ("✗", "red")
            click.secho(one_line(f"{mark} {tool} {result}"), fg=colour, err=True)
        case {"files": files}:
            for file in files:
                click.echo(f"{file['media_type']} at {file['url']}", err=True)
