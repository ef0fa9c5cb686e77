"""Loads one plugin in a host of its own, to learn its tools and to check their settings."""

import asyncio
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from toolq import jsonio
from toolq.config import Config, ToolPolicy
from toolq.config.problems import Keys, Problem
from toolq.config.sources import PythonFunctions
from toolq.config.variables import expand
from toolq.plugin.settings import fold
from toolq.records.catalog import Entry
from workers.code_digest import CodeDigest
from workers.entries import entry_of
from workers.exclusion_check import find_unmatched_exclusions
from workers.hosts.host import Host, LoadFailure, Objection
from workers.hosts.launcher import Launcher
from workers.hosts.messages import HostMessage
from workers.redaction import NO_SECRETS, Redactor, secrets_in
from workers.runtime.formats import Format
from workers.settings_check import screened
from workers.sources import Source
from workers.toolbox import HostKind, Plugin, ServedTool

_ASYNC_CALLS_PER_PROCESS = 512


@dataclass(kw_only=True)
class Inspection:
    source: Source
    entries: list[Entry] = field(default_factory=list)
    """All of the plugin's tools, whichever pool serves them."""
    served: list[ServedTool] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why it, or some of its tools, are left out."""
    failed_names: list[str] = field(default_factory=list)
    """The plugin's own names for the tools that failed to load."""
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Why tools that did load can't work with their settings."""
    config_problems: list[Problem] = field(default_factory=list)
    snapshot: dict[str, str] = field(default_factory=dict, repr=False)
    code_digest: CodeDigest | None = field(default=None, repr=False)
    """Of its code on the disk. Set only if it serves a tool that has a `CacheTtl`."""
    update_errors: list[str] = field(default_factory=list)
    """Why a later inspection failed, so that this one stays in use."""
    missing_tools: set[str] = field(default_factory=set)
    """Tools that an earlier inspection of the same code found. They may return."""

    @property
    def tool_names(self) -> set[str]:
        return {entry.name for entry in self.entries}

    @property
    def versions(self) -> list[str]:
        return [tool.entry.version for tool in self.served]

    @property
    def needs_retry(self) -> bool:
        has_failed = self.errors and not self.entries
        return bool(self.update_errors or self.missing_tools or has_failed or self.is_blank)

    @property
    def is_blank(self) -> bool:
        """An empty file loads, but is most likely being written."""
        return bool(self.snapshot) and not any(map(str.strip, self.snapshot.values()))


@dataclass(frozen=True, kw_only=True)
class _Found:
    described: dict[str, Any]
    entry: Entry
    policy: ToolPolicy


async def inspect(
    source: Source,
    config: Config,
    pool: str,
    launcher: Launcher,
    snapshot: dict[str, str] | None = None,
    *,
    toolq_secrets: Redactor = NO_SECRETS,
    capture: bool = True,
) -> Inspection:
    """Loads `snapshot`, or with `capture` the code on disk, of which it is the previous version."""
    report = Inspection(source=source)
    snapshot, capture = snapshot or {}, capture and not source.built_in
    create_plugin = partial(_plugin, source, config, toolq_secrets)
    try:
        bare = create_plugin([], snapshot)
    except ValueError as error:
        report.config_problems.append(Problem(_place_of(source, config), str(error)))
        return report
    host = Host(bare)
    try:
        loaded = await host.load(launcher, capture=capture)
        report.snapshot = snapshot = loaded["snapshot"] if capture else snapshot
        found = _read_tools(loaded, config, report)
        ours = list(_of_this_pool(found, config, pool, report))
        objections = await host.configure(create_plugin(ours, snapshot), concurrent=False)
    except (LoadFailure, OSError) as error:
        return Inspection(source=source, errors=[str(error)])
    finally:
        host.kill()
    report.entries = [tool.entry for tool in found]
    kept = list(_not_left_out(ours, objections, config, report))
    plugin = replace(create_plugin(kept, snapshot), descriptions=host.descriptions)
    if any(tool.policy.cache_ttl for tool in kept):
        report.code_digest = await asyncio.to_thread(CodeDigest, plugin, config.working_directory)
    disk_digest = report.code_digest.value if report.code_digest else b""
    report.served = _served(kept, plugin, disk_digest)
    return report


def _place_of(source: Source, config: Config) -> Keys:
    if source.format is Format.MCP:
        return ("ToolSystem", "McpServers", source.name)
    return (*config.place_of(Path(source.name).stem, source.custom_names), "Env")


def _read_tools(loaded: HostMessage, config: Config, report: Inspection) -> list[_Found]:
    source, errors, found = report.source, dict(loaded["errors"]), []
    own_names = [str(described.get("name")) for described in loaded["tools"]]
    named = {fold(name) for name in source.custom_names} & set(map(fold, [*own_names, *errors]))
    # A `CustomTools` name that no tool in the file has stands for all of them.
    labels = tuple(name for name in source.custom_names if fold(name) not in named)

    def is_wanted(name: str) -> bool:
        only_the_named = source.custom_names and not labels and not source.in_folder
        return source.selection.selects(name) and (not only_the_named or fold(name) in named)

    for name, described in zip(own_names, loaded["tools"], strict=True):
        try:
            entry = entry_of(described, source)
        except ValueError as error:
            errors[name] = str(error)
            continue
        if is_wanted(name):
            entry = replace(entry, aliases=entry.aliases + labels)
            found.append(
                _Found(
                    described=described,
                    entry=entry,
                    policy=config.policy(entry.name, entry.aliases),
                )
            )
    report.errors += [f"{name}: {cause}" for name, cause in errors.items() if is_wanted(name)]
    report.failed_names = list(errors)
    _check_exclusions([*own_names, *errors], config, report)
    if not (found or report.errors or source.in_folder):
        report.errors.append("it defines no tool, or none that the config selects")
    return found


def _check_exclusions(own_names: list[str], config: Config, report: Inspection) -> None:
    source = report.source
    for glob, meant in find_unmatched_exclusions(source, own_names):
        section: Keys = ("McpServers", source.name)
        if isinstance(source.selection, PythonFunctions):
            section = (
                "PythonFunctions",
                config.tool_system.python_functions.index(source.selection),
            )
        keys, message = ("ToolSystem", *section, "Exclude"), f"{glob!r} matches no tool"
        if meant:
            report.config_problems.append(Problem(keys, f"{message} (did you mean {meant}?)"))
        else:
            report.warnings.append(config.places.show(Problem(keys, message)))


def _of_this_pool(
    found: list[_Found], config: Config, pool: str, report: Inspection
) -> Iterator[_Found]:
    for tool in found:
        if tool.policy.enabled and (tool.policy.pool or tool.entry.home_pool) == pool:
            place = config.place_of(tool.entry.name, tool.entry.aliases)
            policy, problems = screened(tool.policy, tool.entry, place)
            report.config_problems += problems
            yield replace(tool, policy=policy)


def _not_left_out(
    tools: list[_Found], objections: dict[str, Objection], config: Config, report: Inspection
) -> Iterator[_Found]:
    for tool in tools:
        if objection := objections.get(tool.described["name"]):
            problem = Problem(config.place_of(tool.entry.name, tool.entry.aliases), objection.cause)
            if objection.leaves_out:
                report.left_out.append(config.places.show(problem))
                continue
            report.config_problems.append(problem)
        yield tool


def _own_values(policy: ToolPolicy) -> list[object]:
    return [policy.env, policy.settings, policy.typed_settings]


def _plugin(
    source: Source,
    config: Config,
    toolq_secrets: Redactor,
    tools: list[_Found],
    snapshot: dict[str, str],
) -> Plugin:
    """Raises ValueError for a variable that isn't set."""
    policies = {tool.described["name"]: tool.policy for tool in tools}
    env = source.env | {
        name: value for policy in policies.values() for name, value in policy.env.items()
    }
    is_configured = source.format is Format.MCP  # Any other target is a path, to be taken as it is.
    given = [env, source.target if is_configured else None, *map(_own_values, policies.values())]
    return Plugin(
        source=source,
        snapshot=snapshot,
        load_timeout=config.tool_system.plugin_load_timeout,
        target=expand(source.target) if is_configured else source.target,
        env=expand(env),
        settings={name: expand(policy.settings) for name, policy in policies.items()},
        typed_settings={name: expand(policy.typed_settings) for name, policy in policies.items()},
        secrets=Redactor(secrets_in(given)) | toolq_secrets,
        toolq_secrets=toolq_secrets,
    )


def _served(tools: list[_Found], plugin: Plugin, disk_digest: bytes) -> list[ServedTool]:
    told = [
        plugin.source.release,
        plugin.target,
        plugin.env,
        plugin.settings,
        plugin.typed_settings,
    ]
    files = sorted((Path(path).name, text) for path, text in plugin.snapshot.items())
    code = jsonio.dumps(files) if files else plugin.source.text()  # A built-in has no snapshot.
    digest = hashlib.sha256(
        code + disk_digest + jsonio.dumps([told, [tool.described for tool in tools]])
    )
    served = []
    for tool in tools:
        entry, policy = replace(tool.entry, version=digest.hexdigest()[:12]), tool.policy
        calls = policy.calls_per_process or (_ASYNC_CALLS_PER_PROCESS if entry.is_async else 1)
        served.append(
            ServedTool(
                entry=entry,
                kind=HostKind(plugin=plugin, calls=calls, concurrent=entry.is_async or calls > 1),
                own_name=tool.described["name"],
                is_definition=bool(tool.described.get("is_definition")),
                credentials=frozenset((*entry.credentials, *policy.credentials)),
            )
        )
    return served
