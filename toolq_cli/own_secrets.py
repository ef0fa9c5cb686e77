"""toolq's own secrets: which of them a worker redacts, and which it mustn't inherit."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from toolq.config.document import read_document
from toolq.config.root import DEFAULT_FILE
from toolq.config.variables import expand, find_variable_names
from toolq.errors import ConfigError, ToolqError
from toolq.plugin.settings import fold
from toolq_cli.site import Site
from workers.redaction import find_named_secrets

_ORCHESTRATOR_VARIABLES = {"OPENAI_API_KEY", "TOOLQ_API_KEY", "TOOLQ_STACK_KEY"}
_SHARED_VARIABLES = {"TOOLQ_SECRET_KEY", "TOOLQ_FLOWER_PASSWORD", "PGPASSWORD"}
_ORCHESTRATOR_SECTIONS = ("model", "models", "services")
_MIN_SECRET_LENGTH = 16
"""A shorter one, such as the password `postgres`, would also match the text of ordinary results."""


def find_own_secrets(site: Site, withheld_values: list[str]) -> set[str]:
    """`withheld_values` are those of the variables that `toolq up` kept from this process."""
    secrets = {os.environ.get(name, "") for name in _ORCHESTRATOR_VARIABLES | _SHARED_VARIABLES}
    secrets.update(withheld_values)
    with suppress(ToolqError, OSError):  # The file system may be read-only.
        secrets.add(site.secret_key)  # Unless it is created now, it would appear unnoticed later.
    secrets.update(site.data.read_secrets())
    for template in _read_config_secrets(site.config_path)[0]:
        with suppress(ValueError):  # Only orchestrators need its variable.
            secrets.add(expand(template))
    for url in (site.database_url, site.broker_url):
        secrets.update(_find_passwords(url))
    return {secret.strip() for secret in secrets if len(secret.strip()) >= _MIN_SECRET_LENGTH}


def find_orchestrator_variables(config_path: Path | None) -> set[str]:
    """Returns the names of the secret variables that no tool's config refers to."""
    templates, other_sections = _read_config_secrets(config_path)
    names = _ORCHESTRATOR_VARIABLES | find_variable_names(templates)
    return names - find_variable_names(other_sections)


def _read_config_secrets(config_path: Path | None) -> tuple[list[str], Mapping[str, object]]:
    """Returns the unexpanded keys of models and webhooks, and the sections that have none."""
    try:
        document = read_document(config_path or DEFAULT_FILE).value
    except ConfigError:  # There is no file, or the process that loads it reports the error.
        document = None
    sections = dict(document) if isinstance(document, dict) else {}
    private = [sections.pop(key) for key in list(sections) if fold(key) in _ORCHESTRATOR_SECTIONS]
    return list(find_named_secrets(private)), sections


def _find_passwords(url: str) -> Iterator[str]:
    """Also yields `:PASSWORD@HOST`, which is specific even if the password is short."""
    with suppress(ValueError):
        parts = urlsplit(url)
        yield from parse_qs(parts.query).get("password", ())
        if parts.password:
            yield from (parts.password, unquote(parts.password))
            yield parts.netloc.removeprefix(parts.username or "")
