"""Tells when a plugin's code has been edited."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from watchfiles import Change, DefaultFilter, awatch

from toolq.config import Config
from toolq.errors import ConfigError
from workers.sources import FORMAT_OF_SUFFIX

_OUTSIDE_CACHES = DefaultFilter()
_LOOK_FOR_FOLDERS_MS = 500


async def edits(config: Config, get_modules: Callable[[], set[Path]]) -> AsyncIterator[None]:
    """Also follows a folder that is made, or made anew, while the worker runs.

    `get_modules` returns the files in the plugins' snapshots, which may lie in any directory.
    """
    known = _folders(config, get_modules())
    while True:
        watched = _folders(config, get_modules())
        async for is_edited in _watch(list(watched), get_modules):
            # Only now that the watch is on, or an edit just before it would be missed.
            if is_edited or watched != known:
                known = watched
                yield
            if _folders(config, get_modules()) != watched:
                break


def _folders(config: Config, modules: set[Path]) -> dict[Path, int]:
    """Those that exist, with their inodes."""
    system, inodes = config.tool_system, {}
    # A file is watched through its folder, since editors save by putting a new file in its place.
    folders = [file.path.resolve().parent for file in system.custom_tools]
    folders += [file.path.resolve().parent for file in system.python_functions]
    with suppress(ConfigError):
        folders += config.plugin_dirs()
    covered = {folder.resolve() for folder in folders}
    directories = {module.parent for module in modules}
    folders += [path for path in directories if covered.isdisjoint((path, *path.parents))]
    for folder in folders:
        with suppress(OSError):
            inodes[folder.resolve()] = folder.stat().st_ino
    return inodes


async def _watch(folders: list[Path], get_modules: Callable[[], set[Path]]) -> AsyncIterator[bool]:
    """True for each edit, and False now and then."""
    if not folders:
        await asyncio.sleep(_LOOK_FOR_FOLDERS_MS / 1000)
        yield False
        return
    with suppress(FileNotFoundError):
        async for changes in awatch(
            *folders,
            watch_filter=partial(_is_code, folders, get_modules),
            ignore_permission_denied=True,
            rust_timeout=_LOOK_FOR_FOLDERS_MS,
            yield_on_timeout=True,
        ):
            yield bool(changes)


def _is_code(
    folders: list[Path], get_modules: Callable[[], set[Path]], change: Change, path: str
) -> bool:
    """Plugins write other files beside themselves."""
    if not _OUTSIDE_CACHES(change, path):
        return False
    if path.endswith(".json"):
        return Path(path) in get_modules()
    return Path(path).suffix in FORMAT_OF_SUFFIX or _is_moved_package(change, Path(path), folders)


def _is_moved_package(change: Change, path: Path, folders: list[Path]) -> bool:
    """A move tells of the folder alone, and one that has gone can be told only by its name."""
    if change is Change.deleted:
        return path.name.isidentifier() and path.parent in folders
    return change is Change.added and (path / "__init__.py").is_file()
