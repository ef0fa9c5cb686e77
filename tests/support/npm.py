"""Installs packages from npm, once, into pytest's cache."""

import os
import shutil
import subprocess

from filelock import FileLock

from toolq_cli.stack.programs import node_programs

_OPTIONS = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]


def npm_install(cache, package, version):
    """Gives the package's own folder."""
    prefix = cache.mkdir(f"{package.replace('/', '-')}-{version}")
    with FileLock(prefix / ".lock"):  # pytest's processes share the cache.
        if not (done := prefix / ".installed").exists():
            subprocess.run(
                ["npm", "install", "--prefix", prefix, *_OPTIONS, f"{package}@{version}"],
                env={**os.environ, "PATH": path_with_node()},
                check=True,
            )
            done.touch()
    return prefix / "node_modules" / package


def path_with_node():
    folders = os.get_exec_path()
    if not (shutil.which("node") and shutil.which("npm")):
        folders.insert(0, str(node_programs()))
    return os.pathsep.join(folders)
