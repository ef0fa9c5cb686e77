"""Finds the plugins that a pool must look at: in folders, in the config and among packages."""

import importlib.metadata
import importlib.util
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from toolq.config import DEFAULT_POOL, Config, ToolPolicy
from toolq.config.sources import Selection
from toolq.config.tools import STANDARD_SECTIONS
from toolq.plugin.settings import fold
from workers.runtime.formats import Format

ENTRY_POINT_GROUP = "toolq.plugins"
FORMAT_OF_SUFFIX = {
    ".py": Format.PYTHON,
    ".js": Format.NODE,
    ".mjs": Format.NODE,
    ".cjs": Format.NODE,
}
# A built-in tool's own variables. They are passed as references, so that they get redacted.
_LENT_VARIABLES = {"knowledge_base": ["TOOLQ_KB_DATABASE_URL"]}
_NOT_PLUGINS = ("index.js", "server.js")


@dataclass(frozen=True, kw_only=True)
class Source:
    name: str
    format: Format
    target: Any = field(repr=False)
    """What the format's loader takes. Its variables aren't filled in yet."""
    env: dict[str, str] = field(default_factory=dict, repr=False)
    path: Path | None = None
    release: str = ""
    """The version of the package that it came in."""
    package_paths: tuple[Path, ...] = ()
    """Where that package's code may be."""
    home_pool: str = DEFAULT_POOL
    prefix: str = ""
    selection: Selection = field(default_factory=Selection)
    custom_names: tuple[str, ...] = ()
    """What `CustomTools` calls it."""
    in_folder: bool = False
    built_in: bool = False

    @property
    def is_remote(self) -> bool:
        return self.format is Format.MCP and bool(self.target["url"])

    @property
    def is_stdio_server(self) -> bool:
        return self.format is Format.MCP and not self.is_remote

    @property
    def is_deleted(self) -> bool:
        return self.path is not None and not self.path.exists()

    @property
    def likely_names(self) -> tuple[str, ...]:
        """Those of its tools, as far as they can be guessed without loading it."""
        return (Path(self.name).stem, *self.custom_names)

    def text(self) -> bytes:
        """Its source code, as far as that can be read."""
        files = sorted(self.path.rglob("*.py")) if self.path and self.path.is_dir() else [self.path]
        try:
            return b"".join(file.read_bytes() for file in files if file)
        except OSError:
            return b""


def find_sources(config: Config, pool: str, import_path: Sequence[str]) -> list[Source]:
    """In order of precedence: the user's files, MCP servers, packages, and the built-in tools."""
    return [
        *_files(config, pool),
        *_servers(config, pool),
        *_packages(import_path),
        *_built_in(config, pool),
    ]


def needs_node(config: Config) -> bool:
    sources = [source for pool in config.pools for source in find_sources(config, pool, [])]
    programs = {source.target["command"][0] for source in sources if source.is_stdio_server}
    return any(source.format is Format.NODE for source in sources) or bool(
        programs & {"node", "npx"}
    )


def _files(config: Config, pool: str) -> list[Source]:
    sources = {
        Path(source.target).resolve(): source
        for folder in config.plugin_dirs()
        for source in _in_folder(folder)
    }
    for custom in config.tool_system.custom_tools:
        path, policy = custom.path.resolve(), config.policy(custom.name)
        if path in sources or _is_on(policy, pool):
            named = {"js": Format.NODE, "python": Format.PYTHON}.get(custom.type or "")
            source = sources.get(path) or _file(
                path, named or FORMAT_OF_SUFFIX.get(path.suffix, Format.PYTHON)
            )
            sources[path] = replace(source, custom_names=(*source.custom_names, custom.name))
    functions = [
        replace(_file(chosen.path.resolve(), Format.FUNCTIONS), selection=chosen)
        for chosen in config.tool_system.python_functions
    ]
    # A file's globs must hold also if it lies in a plugin folder.
    globbed = {source.path for source in functions}
    whole = [
        source for path, source in sources.items() if source.custom_names or path not in globbed
    ]
    return [_with_first_env(source, config, pool) for source in (*whole, *functions)]


def _with_first_env(source: Source, config: Config, pool: str) -> Source:
    """Its tools' names aren't known until it has loaded, and loading may need their `Env`."""
    ours = [policy for policy in map(config.policy, source.likely_names) if _is_on(policy, pool)]
    return replace(
        source, env={name: value for policy in ours for name, value in policy.env.items()}
    )


def _file(path: Path, kind: Format) -> Source:
    return Source(name=path.name, format=kind, target=str(path), path=path)


def _in_folder(folder: Path) -> Iterator[Source]:
    for path in sorted(folder.resolve().iterdir()):
        is_package = (path / "__init__.py").is_file()
        kind = Format.PYTHON if is_package else path.is_file() and FORMAT_OF_SUFFIX.get(path.suffix)
        if kind and not path.name.startswith(("_", ".")) and path.name not in _NOT_PLUGINS:
            kind = Format.PYTHON_IN_FOLDER if kind is Format.PYTHON else kind
            yield replace(_file(path, kind), in_folder=True)


def _servers(config: Config, pool: str) -> Iterator[Source]:
    moved_here = [key for key, policy in config.policies.items() if policy.pool == pool]
    for name, server in config.tool_system.mcp_servers.items():
        if server.enabled and (
            server.pool == pool or any(fold(key).startswith(fold(name)) for key in moved_here)
        ):
            yield Source(
                name=name,
                format=Format.MCP,
                target={"command": server.command, "url": server.url, "headers": server.headers},
                env=server.env,
                home_pool=server.pool,
                prefix=f"{name}_",
                selection=server,
            )


def _packages(import_path: Sequence[str]) -> list[Source]:
    found: dict[str, Source] = {}
    for package in importlib.metadata.distributions(path=list(import_path)):
        for point in package.entry_points.select(group=ENTRY_POINT_GROUP):
            target = f"{point.module}:{point.attr or ''}"
            source = Source(
                name=point.name,
                format=Format.ENTRY_POINT,
                target=target,
                release=package.version,
                package_paths=_find_package_paths(package, point.module.partition(".")[0]),
            )
            found.setdefault(target, source)  # The first on the path is the one that is imported.
    return sorted(found.values(), key=lambda source: source.name)


def _find_package_paths(package: importlib.metadata.Distribution, module: str) -> tuple[Path, ...]:
    """Returns an editable package's project directory, or else its top-level modules."""
    origin: Any = package.origin
    if getattr(getattr(origin, "dir_info", None), "editable", False):
        return (Path.from_uri(origin.url),)
    recorded = {file.parts[0] for file in package.files or () if file.suffix in (".py", ".so")}
    names = sorted({module, f"{module}.py", *recorded} - {".."})
    return tuple(Path(str(package.locate_file(name))) for name in names)


def _built_in(config: Config, pool: str) -> Iterator[Source]:
    spec = importlib.util.find_spec("tool_plugins")
    assert spec and spec.origin
    for source in _in_folder(Path(spec.origin).parent):
        if source.name not in STANDARD_SECTIONS or _has_section(source.name, config, pool):
            lent = [name for name in _LENT_VARIABLES.get(source.name, ()) if name in os.environ]
            yield replace(source, built_in=True, env={name: f"${{{name}}}" for name in lent})


def _has_section(tool: str, config: Config, pool: str) -> bool:
    """One that turns the tool on in this pool, and isn't meant for a chain of the same name."""
    chained = {key for chain in config.tool_system.chains for key in config.policy_keys(chain)}
    return any(
        key not in chained and _is_on(config.policies[key], pool)
        for key in config.policy_keys(tool)
    )


def _is_on(policy: ToolPolicy, pool: str) -> bool:
    return policy.enabled and (policy.pool or DEFAULT_POOL) == pool
