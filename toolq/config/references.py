"""Mistakes that lie between two parts of a config."""

from collections.abc import Iterator

from pydantic.alias_generators import to_pascal

from toolq.config.chains import INPUT, PREVIOUS, Chain, names_read_by
from toolq.config.permissions import Permissions
from toolq.config.problems import Keys, Problem, hint
from toolq.config.root import Config
from toolq.plugin.settings import fold

_FOR_CHAINS_TOO = {
    *Permissions.model_fields,
    "enabled",
    "permissions",
    "require_admin",
    "require_approval",
}


def wrong_references(config: Config) -> Iterator[Problem]:
    system = config.tool_system
    yield from _policies_that_disagree(config)
    pools = {config.place_of(key): policy.pool for key, policy in config.policies.items()}
    pools |= {
        ("ToolSystem", "McpServers", name): server.pool
        for name, server in system.mcp_servers.items()
    }
    for keys, pool in pools.items():
        if pool and pool not in config.pools:
            yield Problem(
                (*keys, "Pool"), f"there is no pool {pool!r} under Pools{hint(pool, config.pools)}"
            )
    for index, folder in enumerate(system.plugin_dirs or ()):
        if not folder.is_dir():
            yield Problem(("ToolSystem", "PluginDirs", index), f"no such folder: {folder}")
    if system.working_directory and not system.working_directory.is_dir():
        yield Problem(
            ("ToolSystem", "WorkingDirectory"), f"no such directory: {system.working_directory}"
        )
    for name, chain in system.chains.items():
        yield from _wrong_in_chain(config, name, chain)


def _policies_that_disagree(config: Config) -> Iterator[Problem]:
    said: dict[tuple[str, str], object] = {}
    for keys, name, values in config.policy_parts():
        for field, value in values.items():
            if said.setdefault((fold(name), fold(field)), value) != value:
                yield Problem(
                    (*keys, to_pascal(field)), f"is set twice for {name}, with two values"
                )


def _wrong_in_chain(config: Config, name: str, chain: Chain) -> Iterator[Problem]:
    keys: Keys = ("ToolSystem", "Chains", name)
    known = {INPUT, *(f"{INPUT}.{parameter}" for parameter in chain.parameters)}

    def check(place: Keys, expression: str) -> Iterator[Problem]:
        for unknown in sorted(names_read_by(expression) - known):
            yield Problem(
                place, f"nothing is called {unknown} here, only {', '.join(sorted(known))}"
            )

    for index, step in enumerate(chain.steps):
        if step.tool in config.tool_system.chains:
            yield Problem((*keys, "Steps", index, "Tool"), "a chain can't be a step")
        for argument, expression in step.pick.items():
            yield from check((*keys, "Steps", index, "Pick", argument), expression)
        if step.name in (*known, PREVIOUS):
            yield Problem((*keys, "Steps", index, "Name"), "this name is taken")
        known |= {PREVIOUS, step.name or PREVIOUS}
    yield from check((*keys, "Result"), chain.result)
    for key in config.policy_keys(name):
        for field in sorted(config.policies[key].model_fields_set - _FOR_CHAINS_TOO):
            yield Problem(
                (*config.place_of(key), to_pascal(field)),
                "a chain takes only permissions: set this on its steps' tools",
            )
