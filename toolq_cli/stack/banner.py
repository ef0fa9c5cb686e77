"""What `toolq up` prints once it is ready."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import click

from toolq_cli.site import Site, variable, without_password


def print_banner(site: Site, api: str, flower: str | None) -> None:
    default, named = site.config.model_sections()
    models = [f"{default.name or 'any'} at {default.address}", *named] if default else list(named)
    key_file = _shortest(site.data.path / "secrets" / "api_key")
    facts = {
        "API": f"{api}/v1",
        "Console": f"{api}/console",
        "Key": "TOOLQ_API_KEY" if variable("TOOLQ_API_KEY") else f"in {key_file}",
        # A terminal is the user's own, but a log may be read by others.
        "Flower": flower and (flower if sys.stdout.isatty() else without_password(flower)),
        "Model": ", ".join(models)
        or "none: set OPENAI_API_KEY or OPENAI_BASE_URL for conversations",
    }
    click.secho("\ntoolq is up.\n", bold=True)
    for name, fact in facts.items():
        if fact:
            click.echo(f"  {name:<9}{fact}")
    click.echo("\nCtrl-C stops it. In another terminal, try:\n")
    for words in (["call", "calculator", "(15 * 27) / 3"], ["status"]):
        click.secho(f"  {_command(site, words)}", fg="cyan")
    click.echo()


def _command(site: Site, words: list[str]) -> str:
    program = Path(sys.executable).with_name("toolq")
    is_on_path = shutil.which("toolq") == str(program) or not program.exists()
    data = _shortest(site.data.path)
    options = [] if data == ".toolq" else ["--data", data]
    return shlex.join(["toolq" if is_on_path else _shortest(program), *words, *options])


def _shortest(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
