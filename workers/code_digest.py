"""A digest of a plugin's code on the disk, for the parts that its snapshot can't hold.

Among them are an MCP server's script, an installed package, a compiled extension and a script that
a tool runs in another process. Nothing is parsed: a file counts if a file that counts mentions its
name. A false match only invalidates cached results more often.
"""

import hashlib
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from workers.toolbox import Plugin

_SOURCE_SUFFIXES = {
    *(".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
    *(".sh", ".bash", ".rb", ".pl", ".php", ".lua", ".go", ".R", ".sql"),
}
_CODE_SUFFIXES = _SOURCE_SUFFIXES | {".so", ".dylib", ".node", ".wasm", ".jar"}
_SKIPPED_DIRECTORIES = {"node_modules", "site-packages", "dist-packages", "__pycache__"}
_MAX_FILES = 10_000
_WORD = re.compile(r"[\w-]+")
_PARENT_PREFIX = re.compile(r"(?:\.\./)+")
_FileStatus = tuple[int, int, int, int] | None


class CodeDigest:
    """Covers names and contents but no directories, so `value` is the same on every machine.

    Both the constructor and `refresh` block on the disk.
    """

    def __init__(self, plugin: Plugin, working_directory: Path) -> None:
        self._plugin = plugin
        self._working_directory = working_directory
        self._statuses: dict[Path, _FileStatus] = {}
        """Of each file and directory that `value` depends on, from before it was read."""
        self.value = self._compute_value()

    def refresh(self) -> bool:
        """Returns whether `value` has changed. Reads no file unless `stat` shows a difference."""
        statuses = {path: _read_status(path) for path in self._statuses}
        if statuses == self._statuses:
            return False
        self._statuses = statuses  # A deleted file stays in it, since it may be restored.
        previous, self.value = self.value, self._compute_value()
        return self.value != previous

    def _compute_value(self) -> bytes:
        plugin, source = self._plugin, self._plugin.source
        if source.is_stdio_server:
            programs = list(_find_programs(plugin, self._working_directory))
        else:
            programs = [source.path] if source.path else []
        import_directories = {path.parent for path in programs if path.suffix in _SOURCE_SUFFIXES}
        roots = [*programs, *source.package_paths, *map(Path, plugin.snapshot)]
        pending = deque(dict.fromkeys(file for root in roots for file in self._walk(root)))
        visited = set(pending)

        def add_mentions(file: Path, text: str) -> None:
            for path in sorted(self._find_mentions(file, text, import_directories) - visited):
                files = [found for found in self._walk(path) if found not in visited]
                visited.update([path, *files])
                pending.extend(files)

        # Hosts run the snapshot, whose files may have been edited or deleted since.
        for name, text in sorted(plugin.snapshot.items()):
            if Path(name).suffix in _SOURCE_SUFFIXES:
                add_mentions(Path(name), text)
        digests: dict[Path, bytes] = {}
        while pending and len(digests) < _MAX_FILES:
            file = pending.popleft()
            self._watch_path(file)
            with suppress(OSError):
                content = file.read_bytes()
                digests[file] = hashlib.sha256(os.fsencode(file.name) + content).digest()
                if file.suffix in _SOURCE_SUFFIXES or content.startswith(b"#!"):
                    add_mentions(file, content.decode(errors="replace"))
        return hashlib.sha256(b"".join(digests.values())).digest()

    def _watch_path(self, path: Path) -> None:
        if path not in self._statuses:
            self._statuses[path] = _read_status(path)

    def _find_mentions(
        self, file: Path, text: str, import_directories: Iterable[Path]
    ) -> set[Path]:
        """Returns the code files and the directories whose names occur in `text`."""
        words = set(_WORD.findall(text))
        parents = {(file.parent / prefix).resolve() for prefix in _PARENT_PREFIX.findall(text)}
        mentions = set()
        for directory in {file.parent, *parents, *import_directories}:
            self._watch_path(directory)
            with suppress(OSError):
                mentions |= {
                    path
                    for path in directory.iterdir()
                    if path.name.partition(".")[0] in words
                    and (_is_code_directory(path) if path.is_dir() else _is_code(path))
                }
        return mentions

    def _walk(self, path: Path) -> Iterator[Path]:
        """Yields `path` if it is a file, and otherwise the code files below it."""
        self._watch_path(path)
        if path.is_file():
            yield path
        for directory, subdirectories, names in islice(path.walk(), _MAX_FILES):
            subdirectories[:] = sorted(
                n for n in subdirectories if _is_code_directory(directory / n)
            )
            for name in subdirectories:
                self._watch_path(directory / name)
            yield from filter(_is_code, (directory / name for name in sorted(names)))


def _read_status(path: Path) -> _FileStatus:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _find_programs(plugin: Plugin, working_directory: Path) -> Iterator[Path]:
    """Yields the scripts, modules and packages that an MCP server's `Command` names."""
    command: list[str] = plugin.target["command"]
    words = [*command, *(word for part in command for word in re.findall(r"""[^\s="']+""", part))]
    named = [working_directory / word for word in words]
    import_path = plugin.env.get("PYTHONPATH", os.environ.get("PYTHONPATH", "")).split(os.pathsep)
    bases = [working_directory / entry for entry in import_path] + named
    for base in dict.fromkeys([working_directory, *filter(Path.is_dir, bases)]):
        for previous, word in zip(["", *words], words, strict=False):
            if previous == "-m":
                module = word.partition(".")[0]
                yield from (base / module, base / f"{module}.py")
            elif _is_program(base / word):
                yield (base / word).resolve()


def _is_program(path: Path) -> bool:
    """An argument may also name a database, or a directory of documents."""
    if path.is_file():
        return _is_code(path)
    return any((path / manifest).is_file() for manifest in ("package.json", "pyproject.toml"))


def _is_code(path: Path) -> bool:
    has_code_name = path.suffix in _CODE_SUFFIXES or (not path.suffix and os.access(path, os.X_OK))
    return has_code_name and path.is_file()


def _is_code_directory(path: Path) -> bool:
    is_skipped = path.name.startswith(".") or path.name in _SKIPPED_DIRECTORIES
    return not is_skipped and not (path / "pyvenv.cfg").exists()
