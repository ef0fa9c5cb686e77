"""Imports a Python plugin's own modules from a snapshot of their source, not from the disk."""

import io
import linecache
import os
import sys
import zlib
from collections.abc import Mapping
from functools import partial
from importlib import machinery
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import toolq
import workers

_MAX_FILES = 1000
_MAX_BYTES = 4 << 20
_BYTE_ENCODING = "latin-1"
"""Carries a file's bytes through JSON unchanged, whatever encoding the file declares."""
_PACKAGE_DIRECTORIES = frozenset(("site-packages", "dist-packages"))
_RUNTIME_DIRECTORIES = [Path(module.__file__ or "").parent for module in (os, toolq, workers)]


def is_installed(path: Path) -> bool:
    """Whether `path` belongs to the standard library, to an installed package or to toolq."""
    return not _PACKAGE_DIRECTORIES.isdisjoint(path.parts) or any(
        map(path.is_relative_to, _RUNTIME_DIRECTORIES)
    )


class Snapshot:
    """Source files by path. A module that is not among them is imported from the disk."""

    def __init__(self, sources: Mapping[Path, bytes], *, is_capturing: bool = False) -> None:
        """While `is_capturing`, each source file that is read is added, unless it is installed."""
        self.sources = dict(sources)
        self.is_capturing = is_capturing
        self.directories = {directory for path in sources for directory in path.parents}
        self._byte_count = 0
        self._loaded_modules: set[tuple[str, Path]] = set()

    @classmethod
    def decode(cls, files: Mapping[str, str]) -> Self:
        return cls({Path(path): text.encode(_BYTE_ENCODING) for path, text in files.items()})

    def encode(self) -> dict[str, str]:
        return {str(path): source.decode(_BYTE_ENCODING) for path, source in self.sources.items()}

    def install(self) -> None:
        sys.path_hooks.insert(0, self._create_finder)
        for entry in list(sys.path_importer_cache):
            if self._covers(Path(entry).absolute()):
                del sys.path_importer_cache[entry]

    def create_loader(self, name: str, path: str) -> machinery.SourceFileLoader:
        if self._covers(Path(path).parent):
            return SnapshotLoader(name, path, snapshot=self)
        return machinery.SourceFileLoader(name, path)

    def read_source(self, path: Path) -> bytes:
        if path in self.sources:
            return self.sources[path]
        source = path.read_bytes()
        if self.is_capturing:
            self._add(path, source)
        return source

    def record_load(self, name: str, path: Path) -> None:
        """A module's second load is a deliberate reload, which must see the file on the disk."""
        if (name, path) in self._loaded_modules and not self.is_capturing and path.is_file():
            self.sources.pop(path, None)
        self._loaded_modules.add((name, path))

    def _add(self, path: Path, source: bytes) -> None:
        if len(self.sources) < _MAX_FILES and self._byte_count + len(source) <= _MAX_BYTES:
            self.sources[path] = source
            self._byte_count += len(source)
        else:
            self.is_capturing = False
            print(
                f"the snapshot is limited to {_MAX_FILES} files and {_MAX_BYTES >> 20} MiB, "
                f"so {path} and later imports are read from the disk",
                file=sys.stderr,
            )

    def _covers(self, directory: Path) -> bool:
        if self.is_capturing:
            return not is_installed(directory) and directory.is_dir()
        return directory in self.directories

    def _create_finder(self, entry: str) -> _SnapshotFinder:
        if not self._covers(directory := Path(entry).absolute()):
            raise ImportError(f"{entry} is not in the snapshot")  # The next path hook is tried.
        return _SnapshotFinder(directory, self)


class SnapshotLoader(machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, *, snapshot: Snapshot) -> None:
        super().__init__(name, path)
        self._snapshot = snapshot

    def get_data(self, path: str) -> bytes:
        if path == self.path:
            return self._snapshot.read_source(Path(path))
        return super().get_data(path)

    def path_stats(self, path: str) -> dict[str, int]:
        """A checksum replaces the modification time, so only this source's bytecode is valid."""
        source = self.get_data(path)
        return {"mtime": zlib.crc32(source), "size": len(source)}

    def set_data(self, path: str, data: Any, **options: Any) -> None:
        if Path(self.path).exists():  # Caching bytecode would recreate a deleted directory.
            super().set_data(path, data, **options)

    def get_code(self, fullname: str) -> Any:
        self._snapshot.record_load(fullname, Path(self.path))
        code, source = super().get_code(fullname), self.get_data(self.path)
        # For tracebacks and `inspect`. An entry with no modification time is never refreshed.
        lines = io.StringIO(decode_source(source)).readlines()
        linecache.cache[self.path] = (len(source), None, lines, self.path)
        return code


class _SnapshotFinder(machinery.FileFinder):
    def __init__(self, directory: Path, snapshot: Snapshot) -> None:
        create_loader: Any = partial(SnapshotLoader, snapshot=snapshot)
        super().__init__(
            str(directory),
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (create_loader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )
        self._snapshot = snapshot

    def find_spec(
        self, fullname: str, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        stem = Path(self.path, fullname.rpartition(".")[2])
        for path in (stem / "__init__.py", Path(f"{stem}.py")):
            if path in self._snapshot.sources:
                loader = SnapshotLoader(fullname, str(path), snapshot=self._snapshot)
                return spec_from_file_location(fullname, path, loader=loader)
        spec = super().find_spec(fullname, target)
        if not spec and stem in self._snapshot.directories:  # A deleted namespace package.
            spec = machinery.ModuleSpec(fullname, None)
            spec.submodule_search_locations = [str(stem)]
        return spec
