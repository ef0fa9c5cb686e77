"""Finds what a sandboxed host must read to run its plugin, in addition to the listed paths."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from toolq.config import Config
from toolq.config.problems import Problem
from toolq.config.variables import expand
from workers.hosts.packages import HOST_PACKAGES, find_package_path
from workers.runtime.confinement.policy import INSTALLATION_ENTRIES, SandboxPolicy
from workers.sources import FORMAT_OF_SUFFIX

_SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/timezone", "/etc/os-release", "/etc/mime.types"),
    *("/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/hosts", "/etc/resolv.conf"),
    *("/etc/gai.conf", "/etc/host.conf", "/etc/services", "/etc/protocols", "/etc/fonts"),
    "/etc/gitconfig",
    *("/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu"),
)
_CERTIFICATE_VARIABLES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
)
_SEARCH_PATH_VARIABLES = ("NODE_PATH", "LD_LIBRARY_PATH")
_NODE_PACKAGE_ENTRIES = ("node_modules", "package.json")


def build_sandbox_policy(config: Config, pool: str) -> SandboxPolicy:
    """Raises ConfigError if a listed path doesn't exist."""
    sandbox = config.pools[pool].sandbox
    assert sandbox
    if problems := [
        Problem(("Pools", pool, "Sandbox", key, index), f"no such file or directory: {path}")
        for key, paths in (("Read", sandbox.read), ("Write", sandbox.write))
        for index, path in enumerate(paths)
        if not path.exists()
    ]:
        raise config.places.error(problems)

    project_directories = _resolve_paths([config.folder, config.working_directory])
    commands = list(_get_mcp_commands(config, pool))
    scripts = [
        path
        for command in commands
        for path in map(config.working_directory.joinpath, command)
        if path.suffix in FORMAT_OF_SUFFIX and os.path.isfile(path)  # noqa: PTH113
    ]
    code_directories = _resolve_paths(
        [*find_plugin_directories(config), *(script.resolve().parent for script in scripts)]
    )
    runtime_paths = [*map(Path, _SYSTEM_PATHS), *_find_paths_in_environment()]
    for program in ("node", *(command[0] for command in commands)):
        runtime_paths += _find_installation(program, config.working_directory)
    packages = [find_package_path(name) for name in (*HOST_PACKAGES, "tool_plugins")]
    runtime_paths += packages
    for directory in code_directories:
        runtime_paths += _find_code(directory, project_directories)
    return SandboxPolicy(
        read_paths=_resolve_paths(sandbox.read),
        write_paths=_resolve_paths(sandbox.write),
        runtime_paths=_resolve_paths(runtime_paths),
        project_directories=project_directories,
        import_directories=_resolve_paths([*code_directories, *(path.parent for path in packages)]),
        allows_network=sandbox.network,
    )


def find_plugin_directories(config: Config) -> list[Path]:
    system = config.tool_system
    files = [
        *(tool.path for tool in system.custom_tools),
        *(f.path for f in system.python_functions),
    ]
    return [*config.plugin_dirs(), *(file.resolve().parent for file in files)]


def _get_mcp_commands(config: Config, pool: str) -> Iterator[list[str]]:
    for server in config.tool_system.mcp_servers.values():
        if server.enabled and server.command and server.pool == pool:
            with suppress(ValueError):  # Inspection reports a variable that isn't set.
                yield expand(server.command)


def _find_code(directory: Path, project_directories: list[Path]) -> Iterator[Path]:
    """Yields a plugin directory, or only the code in it if the project's other files are there."""
    for parent in directory.parents:
        yield from (parent / name for name in _NODE_PACKAGE_ENTRIES)
    if not any(project.is_relative_to(directory) for project in project_directories):
        yield directory
        return
    for path in directory.iterdir():
        is_package = os.path.isfile(path / "__init__.py")  # noqa: PTH113
        if is_package or path.suffix in FORMAT_OF_SUFFIX or path.name in _NODE_PACKAGE_ENTRIES:
            yield path


def _find_installation(program: str, working_directory: Path) -> Iterator[Path]:
    """Yields a program and its libraries, also those of the program that it is a symlink to."""
    if found := shutil.which(working_directory / program if os.sep in program else program):
        for path in (Path(found), Path(found).resolve()):
            yield path
            if path.parent.name == "bin":
                yield from (path.parent.parent / name for name in INSTALLATION_ENTRIES)


def _find_paths_in_environment() -> Iterator[Path]:
    for name in (*_CERTIFICATE_VARIABLES, *_SEARCH_PATH_VARIABLES):
        yield from map(Path, filter(os.path.isabs, os.environ.get(name, "").split(os.pathsep)))


def _resolve_paths(paths: Iterable[Path]) -> list[Path]:
    return sorted({path.resolve() for path in paths})
