"""What a pool's hosts may access. The worker builds it, and sends it to the zygote as JSON."""

from dataclasses import dataclass
from pathlib import Path

INSTALLATION_ENTRIES = ("bin", "lib", "ssl", "share/zoneinfo", "pyvenv.cfg")
"""What a program needs from its prefix. The rest may be private, as in `~/.local`."""


@dataclass(frozen=True, kw_only=True)
class SandboxPolicy:
    """The allowlist of `Pools.<name>.Sandbox`. All paths are absolute."""

    read_paths: list[Path]
    write_paths: list[Path]
    runtime_paths: list[Path]
    """Interpreters, libraries and plugin code. They are readable without being listed."""
    project_directories: list[Path]
    """These stay unreadable even if they lie below one of `runtime_paths`."""
    import_directories: list[Path]
    """Python must list these to import from them."""
    allows_network: bool


@dataclass(frozen=True, kw_only=True)
class ConfinementPolicy:
    hidden_paths: list[Path]
    """Files and directories. They needn't exist yet."""
    config_directory: Path
    hidden_patterns: list[str]
    """Globs for the names of further files in `config_directory`."""
    owner_checked_files: list[Path]
    """Root's files that a program rejects if, as in a user namespace, `nobody` owns them."""
    temporary_directory: Path
    """The hosts' `TMPDIR` if they can't write to its parent. The zygote then creates it."""
    sandbox: SandboxPolicy | None
