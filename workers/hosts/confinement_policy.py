"""Derives from the config what a pool's hosts must not access."""

import glob
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from toolq.config import Config
from workers.hosts.sandbox_policy import build_sandbox_policy, find_plugin_directories
from workers.runtime.confinement.policy import ConfinementPolicy

SSH_CONFIG = Path("/etc/ssh/ssh_config")
_SSH_INCLUDE = re.compile(r"^\s*Include[\s=]+(.+)", re.IGNORECASE | re.MULTILINE)
_DOTENV_PATTERNS = [".env", ".env[._~-]*", ".envrc", "*.env", "..env*.sw?"]
_DATA_DIRECTORY_ENTRIES = (
    *("secrets", "postgres", "postgres.draft", "redis", "ports", "logs"),
    *("stack.json", "stack.lock"),
)


def build_confinement_policy(
    config: Config, pool: str, data_directory: Path, temporary_directory: Path
) -> ConfinementPolicy:
    config_name = glob.escape(config.file.name)
    editor_copies = [f"{config_name}[.~]*", f".{config_name}.*", f"#{config_name}#"]
    sandbox = config.pools[pool].sandbox
    return ConfinementPolicy(
        hidden_paths=[config.file, *_find_data_paths(config, data_directory), *_find_disks()],
        config_directory=config.folder,
        hidden_patterns=[*_DOTENV_PATTERNS, *editor_copies],
        owner_checked_files=_find_ssh_includes(),
        temporary_directory=temporary_directory.resolve(),
        sandbox=build_sandbox_policy(config, pool) if sandbox else None,
    )


def _find_data_paths(config: Config, data_directory: Path) -> list[Path]:
    """Returns the data directory, or only toolq's entries in it if tools need the rest."""
    entries = [data_directory / name for name in _DATA_DIRECTORY_ENTRIES]
    needed_paths = [
        config.working_directory,
        *find_plugin_directories(config),
        *map(Path, (sys.prefix, *os.get_exec_path())),
    ]
    if any(path.resolve().is_relative_to(data_directory.resolve()) for path in needed_paths):
        return entries
    # An entry may be a symlink to another disk.
    return [data_directory, *(entry.resolve() for entry in entries if os.path.islink(entry))]  # noqa: PTH114


def _find_ssh_includes() -> list[Path]:
    """Returns the files that the system's `ssh_config` includes, at any depth."""
    files = [SSH_CONFIG]
    for file in files:  # The loop also visits those that it adds.
        with suppress(OSError):
            for pattern in " ".join(_SSH_INCLUDE.findall(file.read_text(errors="replace"))).split():
                matches = glob.glob(pattern, root_dir=SSH_CONFIG.parent)  # noqa: PTH207
                paths = {SSH_CONFIG.parent.joinpath(match).resolve() for match in matches}
                files += sorted(paths.difference(files))
    return files[1:]


def _find_disks() -> Iterator[Path]:
    """Yields the block devices from which this user could read any file."""
    for path in Path("/dev").iterdir():
        if path.is_block_device() and os.access(path, os.R_OK):
            yield path
