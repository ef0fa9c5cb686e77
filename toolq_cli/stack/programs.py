"""Installs Postgres, Redis and Node from conda-forge, once, into a cache."""

import asyncio
import os
import stat
import subprocess
import sys
from pathlib import Path

import click
import platformdirs
from filelock import FileLock

from toolq.errors import ToolqError

# A data folder opens only with the major version of Postgres that made it.
_SERVERS = "postgres-18-redis-8", ["postgresql 18.*", "pgvector", "redis-server 8.*"]
_NODE = 26


def server_programs() -> Path:
    """The folder that holds `postgres`, `initdb` and `redis-server`."""
    if os.geteuid() == 0:
        folders = [folder for folder in (_cache(), *_cache().parents) if folder.exists()]
        if closed := [folder for folder in folders if not folder.stat().st_mode & stat.S_IXOTH]:
            raise ToolqError(
                f"root's Postgres runs as nobody, who can't enter {closed[0]}: "
                "set TOOLQ_CACHE_DIR to a folder that everyone can"
            )
    return installed("Postgres and Redis", *_SERVERS) / "bin"


def has_a_recent_node() -> bool:
    try:
        version = subprocess.check_output(["node", "--version"], text=True)
        return int(version.removeprefix("v").partition(".")[0]) >= _NODE
    except OSError, ValueError, subprocess.CalledProcessError:
        return False


def node_programs() -> Path:
    """The folder that holds `node` and `npx`."""
    return installed("Node.js", f"node-{_NODE}", [f"nodejs {_NODE}.*"]) / "bin"


def _cache() -> Path:
    if chosen := os.environ.get("TOOLQ_CACHE_DIR"):
        return Path(chosen).absolute()
    # Root's Postgres runs as another user, who can't look into root's home.
    return (platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path)(
        "toolq"
    )


def installed(title: str, name: str, packages: list[str]) -> Path:
    prefix = _cache() / name
    done = prefix / ".installed"
    if done.exists():
        return prefix
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.parent / "install.lock"):
            if not done.exists():
                click.echo(f"Installing {title} into {prefix}. This happens once.", err=True)
                asyncio.run(_install(packages, prefix))
                done.touch()
    except Exception as error:  # Rattler's errors share no root.
        cause = str(error).strip().partition("\n")[0]
        raise ToolqError(f"can't install {title} from conda-forge: {cause}") from None
    finally:
        os.umask(umask)
    return prefix


async def _install(packages: list[str], prefix: Path) -> None:
    import rattler

    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    click.echo(f"Fetching {len(records)} packages, {megabytes:.0f} MB.", err=True)
    await rattler.install(
        records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty()
    )
