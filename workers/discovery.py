"""Finds out which tools a pool serves."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from toolq.config import Config
from toolq.config.tools import STANDARD_SECTIONS, spellings
from toolq.records.catalog import Entry, LoadError
from workers.hosts.launcher import Launcher
from workers.inspection import Inspection, inspect
from workers.policy_check import PolicyCheck
from workers.redaction import NO_SECRETS, Redactor
from workers.sources import Source, find_sources
from workers.toolbox import ServedTool, Toolbox

_LOADS_AT_ONCE = 8


class Discovery:
    def __init__(
        self, config: Config, pool: str, launcher: Launcher, toolq_secrets: Redactor = NO_SECRETS
    ) -> None:
        self._toolq_secrets = toolq_secrets
        self._config = config
        self._pool = pool
        self._launcher = launcher
        self._turns = asyncio.Semaphore(_LOADS_AT_ONCE)
        self._sources: list[Source] = []
        self._deleted_entries: dict[str, Entry] = {}
        self.inspections: list[Inspection] = []

    @property
    def modules(self) -> set[Path]:
        """The files in the plugins' snapshots."""
        return {Path(path) for found in self.inspections for path in found.snapshot}

    async def run(
        self, *, keep: Callable[[Inspection], bool] = lambda _: False, rescan: bool = True
    ) -> Toolbox:
        """A plugin that fails is left out. A mistake in the config raises ConfigError.

        `keep` chooses, among the last run's inspections, those that needn't be done again.
        Without `rescan`, the last run's plugins are loaded from their snapshots, whatever files
        have been added, edited or deleted since.
        """
        previous = self._sources, self.inspections, self._deleted_entries
        await self.inspect_all(keep, rescan=rescan)
        toolbox = self.toolbox()
        if toolbox.problems:
            self._sources, self.inspections, self._deleted_entries = previous
            raise self._config.places.error(toolbox.problems)
        return toolbox

    async def inspect_all(
        self, keep: Callable[[Inspection], bool] = lambda _: False, *, rescan: bool = True
    ) -> None:
        async def look_at(source: Source) -> Inspection:
            previous = next((found for found in self.inspections if found.source == source), None)
            if previous and keep(previous):
                return previous
            return await self._inspect(previous or Inspection(source=source), rescan=rescan)

        if rescan:
            self._sources = find_sources(self._config, self._pool, self._launcher.import_path)
            self._deleted_entries = self._deleted_entries | {
                entry.name: entry
                for found in self.inspections
                if found.source.is_deleted
                for entry in found.entries
            }
        sources = self._sources
        # These would be handed a section's keys, which may be meant for a user's tool.
        waiting = [one for one in sources if one.built_in and one.name in STANDARD_SECTIONS]
        first = await asyncio.gather(*(look_at(one) for one in sources if one not in waiting))
        taken = _names_of_users(first)
        wanted = [one for one in waiting if not taken & spellings(one.name, ())]
        self.inspections = [*first, *await asyncio.gather(*map(look_at, wanted))]

    async def _inspect(self, previous: Inspection, *, rescan: bool) -> Inspection:
        source, snapshot = previous.source, previous.snapshot
        has_loaded = bool(previous.entries or previous.missing_tools)
        capture = rescan or not has_loaded
        async with self._turns:
            current = await inspect(
                source,
                self._config,
                self._pool,
                self._launcher,
                snapshot,
                toolq_secrets=self._toolq_secrets,
                capture=capture,
            )
        if not has_loaded or (rescan and source.is_deleted):
            return current
        return _merge_inspections(previous, current)

    def find_warnings(self) -> list[str]:
        """Returns the gaps in the confinement of this pool's plugins, and unused settings."""
        unconfined = [
            f"{name} is also loaded by a pool with no Sandbox, where its import-time code runs. "
            "Name it only under CustomTools or McpServers, with this Pool"
            for name in self._find_plugins_loaded_outside_sandbox()
        ]
        unused = [warning for found in self.inspections for warning in found.warnings]
        return self._launcher.warnings + unconfined + unused

    def _find_plugins_loaded_outside_sandbox(self) -> list[str]:
        pools = self._config.pools
        if not pools[self._pool].sandbox:
            return []
        other_sources = {
            source.name
            for pool in pools
            if not pools[pool].sandbox
            for source in find_sources(self._config, pool, self._launcher.import_path)
            if not source.built_in
        }
        return [
            found.source.name
            for found in self.inspections
            if found.served and found.source.name in other_sources
        ]

    def in_force(self) -> list[Inspection]:
        """A user's tool may take a built-in's name, and then its section too."""
        taken = _names_of_users(self.inspections)
        return [
            found
            for found in self.inspections
            if not (found.source.built_in and taken & _names_in(found))
        ]

    def toolbox(self) -> Toolbox:
        tools: dict[str, ServedTool] = {}
        claimed: dict[str, Entry] = {}
        errors, problems = [], []
        for found in self.in_force():
            plugin = found.source.name
            errors += [
                LoadError(plugin=plugin, message=message)
                for message in (*found.errors, *found.left_out, *found.update_errors)
            ]
            taken = {entry.name for entry in found.entries} & claimed.keys()
            problems += found.config_problems
            errors += [
                LoadError(
                    plugin=plugin,
                    message=f"{name}: {claimed[name].plugin} already has a tool of this name",
                )
                for name in sorted(taken)
            ]
            tools |= {
                tool.entry.name: tool for tool in found.served if tool.entry.name not in taken
            }
            claimed = {entry.name: entry for entry in found.entries} | claimed
        broken = [found for found in self.inspections if found.errors]
        check = PolicyCheck(self._config, self._pool, list(claimed.values()), broken)
        # The policy of a tool whose file has been deleted is unused, not misspelt.
        unused = {
            self._config.place_of(entry.name, entry.aliases)
            for entry in self._deleted_entries.values()
            if entry.name not in claimed
        }
        problems += [problem for problem in check.problems() if problem.keys not in unused]
        return Toolbox(tools=tools, errors=errors, problems=problems)


def _merge_inspections(previous: Inspection, current: Inspection) -> Inspection:
    """Returns what to serve of a plugin that has loaded before: no error may remove a tool."""
    errors = [error for error in current.errors if error not in previous.errors]
    if current.is_blank:
        errors = ["the file is empty"]
    if errors and (previous.tool_names - current.tool_names or not current.entries):
        messages = [f"{error} (the last working version stays in use)" for error in errors]
        return replace(previous, update_errors=messages)
    if current.snapshot == previous.snapshot:
        current.missing_tools = (previous.tool_names | previous.missing_tools) - current.tool_names
    if previous.missing_tools and current.versions == previous.versions:
        current.served = previous.served  # A retry that finds nothing new replaces no host.
    return current


def _names_of_users(inspections: list[Inspection]) -> set[str]:
    return {name for found in inspections if not found.source.built_in for name in _names_in(found)}


def _names_in(found: Inspection) -> set[str]:
    """A broken plugin keeps its likely names, or another tool would be handed its settings."""
    names = [entry.name for entry in found.entries]
    names += found.source.likely_names if found.errors else found.source.custom_names
    if not found.source.built_in:
        names += [alias for entry in found.entries for alias in entry.aliases]
    return {spelling for name in names for spelling in spellings(name, ())}
