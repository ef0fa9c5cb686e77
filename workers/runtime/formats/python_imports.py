"""Finds the modules that a loaded plugin may import later, without running them.

Regular expressions are much faster than parsing, and a false match only adds a file.
"""

import pkgutil
import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

from workers.runtime.formats.python_snapshot import Snapshot, SnapshotLoader, is_installed

_IMPORT = re.compile(r"\b(?:from\s+([.\w]+)\s+)?import\b\s*(\([^)]*\)|(?:\\\r?\n|[^\n#;])*)")
_IMPORT_CALL = re.compile(r"\b(?:import_module|__import__)\(")
_COMPUTED_IMPORT_CALL = re.compile(_IMPORT_CALL.pattern + r"""(?!\s*["'][\w.]+["']\s*[,)])""")
_NAME = re.compile(r"[\w.]+")
_QUOTED_NAME = re.compile(r"""["']([\w.]+)""")


def capture_lazy_imports(snapshot: Snapshot, previous: Snapshot) -> None:
    """Completes `snapshot`. Raises SyntaxError if an edit since `previous` broke an added file."""
    pending = deque(snapshot.sources)
    while pending:
        importer = pending.popleft()
        for path in _find_imports(importer, snapshot.sources[importer].decode(errors="replace")):
            if not snapshot.is_capturing:
                return
            if path in snapshot.sources:
                continue
            with suppress(OSError):
                source = snapshot.read_source(path)
                if previous.sources.get(path, source) != source:
                    compile(source, path, "exec", dont_inherit=True)
                pending.append(path)


def _find_imports(importer: Path, source: str) -> Iterator[Path]:
    for package, members in _IMPORT.findall(source):
        prefix = package if package.endswith(".") or not package else f"{package}."
        for member in _NAME.findall(members) or [""]:
            yield from _resolve_name(prefix + member, importer)
    if _IMPORT_CALL.search(source):
        for name in _QUOTED_NAME.findall(source):
            yield from _resolve_name(name, importer, with_submodules=True)
    if _COMPUTED_IMPORT_CALL.search(source):
        yield from _list_modules([str(importer.parent)])


def _resolve_name(name: str, importer: Path, *, with_submodules: bool = False) -> Iterator[Path]:
    """Yields the source file of each package in the dotted `name`, then that of its module."""
    level, parts = len(name) - len(name.lstrip(".")), name.strip(".").split(".")
    if level:
        directories = [str(directory) for directory in importer.parents[level - 1 : level]]
    elif package_path := getattr(sys.modules.get(parts[0]), "__path__", None):
        directories, parts = _exclude_installed(list(package_path)), parts[1:]
    else:
        directories = sys.path
    for part in filter(None, parts):
        path, directories = _find_module(part, directories)
        if path:
            yield path
    if with_submodules and directories is not sys.path:
        yield from _list_modules(directories)


def _list_modules(directories: list[str]) -> Iterator[Path]:
    """Descends only into packages, so never into a virtualenv or a data directory."""
    for module in pkgutil.iter_modules(directories):
        path, subdirectories = _find_module(module.name, directories)
        if path:
            yield path
            yield from _list_modules(subdirectories)


def _find_module(name: str, directories: list[str]) -> tuple[Path | None, list[str]]:
    """Returns its source file, unless it is installed, and the directories of its submodules."""
    if not (spec := PathFinder.find_spec(name, directories)):
        return None, []
    path = Path(spec.loader.path) if isinstance(spec.loader, SnapshotLoader) else None
    return path, _exclude_installed(list(spec.submodule_search_locations or ()))


def _exclude_installed(directories: list[str]) -> list[str]:
    return [directory for directory in directories if not is_installed(Path(directory))]
