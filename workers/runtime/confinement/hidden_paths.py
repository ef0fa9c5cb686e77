"""Finds the files and directories that hosts must not access, as they exist at this moment."""

import os
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from workers.runtime.confinement.policy import ConfinementPolicy

_NULL_DEVICE = Path(os.devnull)


class HiddenPaths:
    def __init__(self, policy: ConfinementPolicy) -> None:
        self._paths = set(policy.hidden_paths)
        self._config_directory = policy.config_directory
        self._patterns = policy.hidden_patterns

    def find_all(self) -> set[Path]:
        """Returns paths with resolved parents. A symlink comes with its target."""
        found: set[Path] = set()
        pending = [*self._paths, *self._find_pattern_matches()]
        while pending:
            candidate = pending.pop()
            path = candidate.parent.resolve() / candidate.name
            if path in found or path == _NULL_DEVICE:
                continue
            found.add(path)
            with suppress(OSError):
                # The target is stored, because a masked symlink can't be read again.
                target = path.parent / path.readlink()
                self._paths.add(target)
                pending.append(target)
        return found

    def get_parent_directories(self) -> set[Path]:
        """Returns the directories in which a hidden path may appear later."""
        return {self._config_directory.resolve(), *(path.parent.resolve() for path in self._paths)}

    def is_affected_by(self, name: str) -> bool:
        """Returns whether a new directory entry of this name may change `find_all()`."""
        return self._matches_pattern(name) or any(name in path.parts for path in self._paths)

    def _find_pattern_matches(self) -> list[Path]:
        """Skips directories: `.env` is also a common name for a virtualenv."""
        with suppress(OSError), os.scandir(self._config_directory) as entries:
            return [
                Path(entry)
                for entry in entries
                if self._matches_pattern(entry.name) and not os.path.isdir(entry)  # noqa: PTH112
            ]
        return []

    def _matches_pattern(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._patterns)
