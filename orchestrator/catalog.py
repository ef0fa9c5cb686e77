"""The tools that the pools have published and the config's chains, each with its policy."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from toolq.config import Config, ToolPolicy
from toolq.config.chains import Chain
from toolq.config.permissions import Permissions
from toolq.config.problems import Problem
from toolq.errors import Unavailable
from toolq.node import Node
from toolq.records.catalog import Entry, LoadError, true_errors
from toolq.records.terms import Function

_ADMINS_ONLY = Permissions.model_validate({"AdminOnly": True})
_CONFIG = "the config"
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False)
class Tool:
    entry: Entry
    policy: ToolPolicy
    pool: str | None
    """None for a chain."""
    timeout: timedelta
    idempotent: bool = False
    chain: Chain | None = None
    steps: tuple[Tool, ...] = ()

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def retries(self) -> int:
        return self.policy.retries if self.idempotent else 0

    @cached_property
    def permissions(self) -> list[Permissions]:
        rules = [self.policy, self.policy.permissions, *[_ADMINS_ONLY] * self.policy.require_admin]
        return [each for each in rules if each.restricts]

    @cached_property
    def function(self) -> Function:
        entry = self.entry
        return Function(name=entry.name, description=entry.description, parameters=entry.parameters)

    @cached_property
    def needs_approval(self) -> bool:
        """A chain is approved as a whole, or it would stop halfway."""
        return any(tool.policy.require_approval for tool in (self, *self.steps))

    @cached_property
    def is_open_to_all(self) -> bool:
        return not (self.permissions or self.policy.require_approval or self.steps)


class Catalog:
    def __init__(self, node: Node, config: Config) -> None:
        self._node = node
        self._config = config
        self._stamp: str | None = None
        self._refreshing = asyncio.Lock()
        self.tools: dict[str, Tool] = {}
        """Replaced whole, never changed."""
        self.errors: list[LoadError] = []
        self.by_alias: dict[str, Tool] = {}

    @property
    def is_loaded(self) -> bool:
        return self._stamp is not None

    @property
    def pools(self) -> list[str]:
        return list(self._config.pools)

    def find(self, name: str) -> Tool | None:
        return self.tools.get(name) or self.by_alias.get(name)

    async def catch_up(self) -> None:
        """Doesn't wait for the next beat, as another orchestrator may have shown a change."""
        with suppress(Unavailable):
            await self._node.heartbeat.beat()
            await self.refresh()

    async def refresh(self) -> None:
        """Reads the pools' catalogs again, if the heartbeat says that one has changed."""
        async with self._refreshing:
            await self._read()

    async def _read(self) -> None:
        stamp = self._node.heartbeat.pulse.catalog_stamp
        if stamp == self._stamp:
            return
        published = await self._node.store.catalogs.all()
        current = [catalog for catalog in published if catalog.pool in self._config.pools]
        self.tools, self.errors = {}, true_errors(current)
        for catalog in current if self._config.tool_system.enabled else ():
            for entry in catalog.entries:
                self._add(entry, catalog.pool)
        self.by_alias = {
            alias: tool for tool in self.tools.values() for alias in tool.entry.aliases
        }
        self._add_chains()
        # A fixed order keeps the start of each prompt the same, for the model server's cache.
        self.tools = dict(sorted(self.tools.items()))
        self._stamp = stamp

    def _add(self, entry: Entry, pool: str) -> None:
        config = self._config
        policy = config.policy(entry.name, entry.aliases)
        if not policy.enabled or (policy.pool or entry.home_pool) != pool:
            return
        # Its workers may have started with an older config. The key may be a misspelt limit.
        if unknown := policy.unknown_keys(entry.settings_schema):
            place = config.place_of(entry.name, entry.aliases)
            self._withhold(
                entry.name, [Problem((*place, key), cause) for key, cause in unknown.items()]
            )
            return
        self.tools[entry.name] = Tool(
            entry=entry,
            policy=policy,
            pool=pool,
            timeout=config.timeout_of(entry),
            idempotent=config.is_idempotent(entry),
        )

    def _add_chains(self) -> None:
        system, entries = self._config.tool_system, [tool.entry for tool in self.tools.values()]
        for name, chain in system.chains.items():
            policy = self._config.policy(name)
            if not (system.enabled and policy.enabled):
                continue
            if problems := list(chain.problems_with(name, entries)):
                self._withhold(name, problems)
                continue
            steps = tuple(
                self.tools[entry.name] for step in chain.steps if (entry := step.among(entries))
            )
            parameters = chain.json_schema_of_parameters()
            entry = Entry(
                name=name,
                description=chain.description,
                parameters=parameters,
                plugin=_CONFIG,
                version="",
                home_pool="",
            )
            timeout = sum((step.timeout for step in steps), timedelta(0))
            self.tools[name] = Tool(
                entry=entry, policy=policy, pool=None, timeout=timeout, chain=chain, steps=steps
            )

    def _withhold(self, name: str, problems: list[Problem]) -> None:
        for problem in problems:
            message = f"{name}: {self._config.places.show(problem)}"
            log.error("left out: %s", message)
            self.errors.append(LoadError(plugin=_CONFIG, message=message))
