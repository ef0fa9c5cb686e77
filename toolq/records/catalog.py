"""What a pool's workers publish about their tools."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""
    plugin: str
    """The name of the file, package or MCP server that defines it."""
    version: str
    """A digest of the plugin's source and settings."""
    home_pool: str
    """Its pool, unless its policy names another."""
    aliases: tuple[str, ...] = ()
    settings_schema: dict[str, Any] | None = None
    is_async: bool = False
    idempotent: bool = False
    timeout: timedelta | None = None
    state_name: str | None = None
    """Set if it keeps state. Tools with the same name here share theirs."""
    credentials: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class LoadError:
    plugin: str
    message: str


@dataclass(frozen=True, kw_only=True, slots=True)
class PoolCatalog:
    pool: str
    entries: list[Entry]
    errors: list[LoadError] = field(default_factory=list)


def true_errors(catalogs: list[PoolCatalog]) -> list[LoadError]:
    """Every pool tries every plugin, and may lack the packages of one that another pool serves."""
    serving = {(catalog.pool, entry.plugin) for catalog in catalogs for entry in catalog.entries}
    served = {plugin for _, plugin in serving}
    errors = [
        error
        for catalog in catalogs
        for error in catalog.errors
        if error.plugin not in served or (catalog.pool, error.plugin) in serving
    ]
    return list(dict.fromkeys(errors))
