"""What is wrong with a config, and where."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import get_args

from pydantic import BaseModel, ValidationError

from toolq.errors import ConfigError
from toolq.plugin.problems import plain_message
from toolq.plugin.settings import fold

# With the space after its colon missing, a value becomes part of its key. It may be a secret.
_WHAT_RAN_ON = re.compile(r"(?<=[:：= ]).+", re.DOTALL)
Keys = tuple[str | int, ...]
"""The way down to a value."""


@dataclass(frozen=True)
class Problem:
    keys: Keys
    message: str
    """Never quotes a value that may be a secret."""
    line: int | None = None


@dataclass(frozen=True)
class Places:
    """On which line of the file each key stands."""

    file: str = "the config"
    lines: Mapping[Keys, int] = field(default_factory=dict)

    def show(self, problem: Problem) -> str:
        line = problem.line or self._line_of(problem.keys)
        parts = (
            f"{self.file}, line {line}" if line else self.file,
            ".".join(_WHAT_RAN_ON.sub("…", str(key)) for key in problem.keys),
        )
        return ": ".join([*filter(None, parts), problem.message])

    def error(self, problems: Iterable[Problem]) -> ConfigError:
        return ConfigError("\n".join(map(self.show, self.in_order(problems))))

    def in_order(self, problems: Iterable[Problem]) -> list[Problem]:
        return sorted(
            dict.fromkeys(problems),
            key=lambda problem: problem.line or self._line_of(problem.keys) or 0,
        )

    def _line_of(self, keys: Keys) -> int | None:
        """That of the key, or else of the nearest one above it."""
        ways = [folded(keys)]
        if ways[0][:2] == ("toolsystem", "tools"):
            ways.append(ways[0][1:])  # `Tools` may also stand at the top.
        nearest = (way[: len(way) - up] for up in range(len(keys)) for way in ways)
        return next((self.lines[way] for way in nearest if way in self.lines), None)


def folded(keys: Keys) -> Keys:
    return tuple(fold(key) if isinstance(key, str) else key for key in keys)


def hint(wrong: str, right: Iterable[str]) -> str:
    """Names the nearest right spelling, if one is near."""
    spellings = {fold(spelling): spelling for spelling in right}
    near = difflib.get_close_matches(fold(wrong), spellings, n=1)
    return f" (did you mean {spellings[near[0]]}?)" if near else ""


def problems_in(error: ValidationError, shape: type[BaseModel], *above: str) -> list[Problem]:
    problems = []
    for detail in error.errors(include_input=False):
        keys, message = tuple(key for key in detail["loc"] if key != "[key]"), plain_message(detail)
        if detail["type"] == "extra_forbidden":
            message += _advice(str(keys[-1]), _section_at(shape, keys[:-1]), shape)
        problems.append(Problem((*above, *keys), message))
    return problems


def keys_of(section: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in section.model_fields.items()]


def _advice(wrong: str, section: type[BaseModel], root: type[BaseModel]) -> str:
    """A right key in the wrong section has most often been indented wrongly."""
    homes = [home for home, other in _sections(root) if fold(wrong) in map(fold, keys_of(other))]
    return f" (it belongs {homes[0]})" if homes else hint(wrong, keys_of(section))


def _section_at(section: type[BaseModel], keys: Keys) -> type[BaseModel]:
    for key in keys:  # One that is no field is a name or an index, and leads no deeper.
        section = dict(_subsections(section)).get(str(key), section)
    return section


def _sections(section: type[BaseModel], path: str = "") -> Iterator[tuple[str, type[BaseModel]]]:
    """It and all below it, each with its place."""
    yield f"under {path}" if path else "at the top", section
    for key, inner in _subsections(section):
        yield from _sections(inner, f"{path}.{key}".lstrip("."))


def _subsections(section: type[BaseModel]) -> Iterator[tuple[str, type[BaseModel]]]:
    for key, info in zip(keys_of(section), section.model_fields.values(), strict=True):
        hints = [info.annotation]
        for inner in hints:
            hints += get_args(inner)
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield key, inner
