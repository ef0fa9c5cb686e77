"""Finds all that is wrong with a config and its plugins, with no stack."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toolq.config import Config, ModelConfig, read_config
from toolq.config.problems import Problem, hint
from toolq.errors import ConfigError
from toolq.records.catalog import Entry, PoolCatalog, true_errors
from workers.discovery import Discovery
from workers.hosts.launcher import Launcher


@dataclass(frozen=True, kw_only=True)
class Report:
    problems: list[str]
    notes: list[str]
    """What works, but may not be meant."""
    tools: list[str]


def check_everything(path: Path | None, data_directory: Path) -> Report:
    config, problems = read_config(path)
    others, notes = [], []
    try:
        default, named = config.model_sections()
        if not (default or named):
            notes.append("no model is configured: set OPENAI_API_KEY or OPENAI_BASE_URL")
        notes += map(config.places.show, _find_suspect_prices(config, default, named))
    except ConfigError as error:
        others += str(error).splitlines()
    try:
        config.webhooks()
    except ConfigError as error:
        others += str(error).splitlines()

    catalogs = []
    for pool in config.pools:
        try:
            catalog, found, warnings = asyncio.run(_discover(config, pool, data_directory))
        except ConfigError as error:
            others.append(str(error))
        else:
            catalogs.append(catalog)
            problems += found
            notes += [f"pool {pool}: {warning}" for warning in warnings]
    entries = [entry for catalog in catalogs for entry in catalog.entries]
    for name, chain in config.tool_system.chains.items():
        problems += chain.problems_with(name, entries)
    notes += map(config.places.show, _long_timeouts(config, entries))
    others += [f"{error.plugin}: {error.message}" for error in true_errors(catalogs)]
    return Report(
        problems=[*map(config.places.show, config.places.in_order(problems)), *others],
        notes=notes,
        tools=sorted([*(entry.name for entry in entries), *config.tool_system.chains]),
    )


async def _discover(
    config: Config, pool: str, data_directory: Path
) -> tuple[PoolCatalog, list[Problem], list[str]]:
    async with Launcher(config, pool, data_directory) as launcher:
        discovery = Discovery(config, pool, launcher)
        await discovery.inspect_all()
    toolbox = discovery.toolbox()
    return toolbox.catalog(pool), toolbox.problems, discovery.find_warnings()


def _find_suspect_prices(
    config: Config, default: ModelConfig | None, named: dict[str, ModelConfig]
) -> Iterator[Problem]:
    """Not errors, since a client or a server's reply may use a name that the config lacks."""
    names = [section.name or alias for alias, section in named.items()]
    names += [default.name] if default and default.name else []
    for key in config.prices:
        if key.casefold() not in map(str.casefold, names):
            advice = f" (did you mean {named[key].name}?)" if key in named else hint(key, names)
            if advice:
                yield Problem(("Prices", key), f"no model is sent under this name{advice}")


def _long_timeouts(config: Config, entries: list[Entry]) -> Iterator[Problem]:
    system = config.tool_system
    for entry in entries:
        timeout, place = config.timeout_of(entry), config.place_of(entry.name, entry.aliases)
        for key, limit, effect in (
            ("RunTimeout", system.run_timeout, "a conversation may end before a call does"),
            ("DrainTimeout", system.drain_timeout, "a restart may interrupt a call"),
        ):
            if timeout > limit:
                longer = f"{timeout.total_seconds():g} s is longer than ToolSystem.{key}"
                yield Problem(
                    (*place, "Timeout"), f"{longer} ({limit.total_seconds():g} s), so {effect}"
                )
