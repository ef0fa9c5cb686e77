"""The tools that a worker serves, and how each is hosted."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from toolq.config.problems import Problem
from toolq.records.catalog import Entry, LoadError, PoolCatalog
from workers.redaction import Redactor
from workers.sources import Source


@dataclass(frozen=True, kw_only=True, eq=False)
class Plugin:
    """All that its hosts are told, with variables filled in."""

    source: Source
    snapshot: dict[str, str] = field(repr=False)
    """The source of its own modules when it was inspected, by path."""
    descriptions: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    """How it described all of its tools then, by its own name for each."""
    load_timeout: timedelta
    target: Any = field(repr=False)
    env: dict[str, str] = field(repr=False)
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    """By the plugin's own name for each tool that this pool serves, as is the next."""
    typed_settings: dict[str, Any] = field(default_factory=dict, repr=False)
    secrets: Redactor
    """Those of its settings and toolq's own, for errors and the log."""
    toolq_secrets: Redactor
    """For results too, which may contain the plugin's own secrets."""


@dataclass(frozen=True, kw_only=True)
class HostKind:
    """Tools of one kind can run in each other's hosts."""

    plugin: Plugin
    calls: int
    """How many may share a host."""
    concurrent: bool
    """Whether the host runs an event loop."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ServedTool:
    entry: Entry
    kind: HostKind
    own_name: str
    """What its plugin calls it."""
    is_definition: bool
    """Whether it follows the conventions in `definitions.py`."""
    credentials: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class Toolbox:
    tools: dict[str, ServedTool]
    errors: list[LoadError]
    problems: list[Problem]
    """Mistakes in the config, with which no worker may start."""

    def catalog(self, pool: str) -> PoolCatalog:
        entries = [tool.entry for tool in self.tools.values()]
        return PoolCatalog(pool=pool, entries=entries, errors=self.errors)
