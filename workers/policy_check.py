"""Holds the config's policies against the tools that there are. A typo must not drop a limit."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from toolq.config import DEFAULT_POOL, Config
from toolq.config.problems import Problem, hint
from toolq.config.tools import STANDARD_SECTIONS, spellings
from toolq.plugin.settings import fold
from toolq.records.catalog import Entry
from workers.entries import legal_name
from workers.inspection import Inspection

_MIN_SIMILARITY = 0.8
# These tools exist also where they aren't loaded, as when their section turns them off.
_LOADED_ON_DEMAND = {name for tool in STANDARD_SECTIONS for name in spellings(tool, ())}


class PolicyCheck:
    """For the policies of one pool."""

    def __init__(
        self, config: Config, pool: str, entries: list[Entry], broken: list[Inspection]
    ) -> None:
        self._config = config
        self._pool = pool
        self._entries = entries
        self._broken = broken

    def problems(self) -> Iterator[Problem]:
        config = self._config
        for entry in self._entries:
            yield from self._wrong_for(entry)
        names = [name for entry in self._entries for name in (entry.name, *entry.aliases)]
        names += STANDARD_SECTIONS.values()
        for key in self._unmatched():
            yield Problem(config.place_of(key), f"no plugin has such a tool{hint(key, names)}")

    def _wrong_for(self, entry: Entry) -> Iterator[Problem]:
        config = self._config
        place, policy = (
            config.place_of(entry.name, entry.aliases),
            config.policy(entry.name, entry.aliases),
        )
        if len(keys := config.policy_keys(entry.name, entry.aliases)) > 1:
            yield Problem(
                place, f"{' and '.join(keys)} are one tool: put their keys under one name"
            )
        if policy.retries and not config.is_idempotent(entry):
            yield Problem(
                (*place, "Retries"), "needs Idempotent: true, if the tool is safe to run twice"
            )
        if policy.cache_ttl and entry.state_name:
            yield Problem(
                (*place, "CacheTtl"), "the tool keeps state, so its results can't be cached"
            )

    def _unmatched(self) -> list[str]:
        config = self._config
        tools = [
            *((entry.name, entry.aliases) for entry in self._entries),
            *((name, ()) for name in config.tool_system.chains),
        ]
        matched = {key for name, aliases in tools for key in config.policy_keys(name, aliases)}
        return [
            key
            for key in config.policies
            if key not in matched and self._is_ours(key) and not self._may_be_unloaded(key)
        ]

    def _is_ours(self, key: str) -> bool:
        servers = self._config.tool_system.mcp_servers
        names = [name for name in servers if key.lower().startswith(f"{name.lower()}_")]
        server = servers[max(names, key=len)] if names else None
        if server and not server.enabled:
            return False
        home_pool = server.pool if server else DEFAULT_POOL
        return (self._config.policies[key].pool or home_pool) == self._pool

    def _may_be_unloaded(self, key: str) -> bool:
        """One broken plugin must not stop the rest, so a policy that may be meant for it passes."""
        if fold(key) in _LOADED_ON_DEMAND:
            return True
        if any(fold(custom.name) == fold(key) for custom in self._config.tool_system.custom_tools):
            return True
        return any(self._may_define(found, key) for found in self._broken)

    def _may_define(self, broken: Inspection, key: str) -> bool:
        source = broken.source
        if source.path:
            text = fold(source.text().decode(errors="replace"))
            return bool(re.search(rf"(?<![a-z0-9]){re.escape(fold(key))}(?![a-z0-9])", text))
        failed = [source.prefix + name for name in broken.failed_names]
        if fold(key) in map(fold, [*failed, *map(legal_name, failed)]):
            return True
        if source.prefix:  # A server that has listed its tools has no others.
            return not broken.entries and key.lower().startswith(source.prefix.lower())
        # A package's names are unknown, so only a key that resembles a loaded tool is suspect.
        loaded = [fold(entry.name) for entry in self._entries]
        return not get_close_matches(fold(key), loaded, cutoff=_MIN_SIMILARITY)
