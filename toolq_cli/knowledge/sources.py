"""Which files the words on a command line mean, and what each is called."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from toolq.errors import ToolqError


def source_name(path: Path, home: Path) -> str:
    """Its path from `home`, or its whole path if it lies elsewhere. So no two files share one."""
    # A link keeps its own name: it may point to the next version tomorrow.
    whole = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    home = home.resolve()
    name = whole.relative_to(home) if whole.is_relative_to(home) else whole
    return os.fsencode(name).decode(errors="backslashreplace")


def files_in(folder: Path) -> list[Path]:
    """At any depth, but for hidden ones."""

    def refuse(error: OSError) -> None:
        raise ToolqError(f"can't list {error.filename}: {error.strerror}")

    files = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def sources_meant(words: Iterable[str], known: Sequence[str], home: Path) -> list[str]:
    """Each word is a source's name, or the path of a file or a folder that may have gone since."""
    meant = []
    for word in words:
        name = word if word in known else source_name(Path(word), home)
        found = [source for source in known if (home / source).is_relative_to(home / name)]
        if not (word and found):
            raise ToolqError(f"there is no source {word!r}: `toolq kb list` shows them all")
        meant += found
    return sorted(set(meant))
