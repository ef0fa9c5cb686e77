"""Where tools come from, beside the plugin folders."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from toolq.config.base import DEFAULT_POOL, AnyCase, ConfigPath, PoolName, Section, Unexpanded
from toolq.config.tools import ToolPolicy


class CustomTool(ToolPolicy):
    """A file, and the policy of the tool in it."""

    name: str
    path: ConfigPath
    type: Annotated[Literal["js", "python"] | None, AnyCase] = None
    """By default, the file's ending tells."""


def matches_in_any_case(name: str, glob: str) -> bool:
    return fnmatchcase(name, glob) or fnmatchcase(name.casefold(), glob.casefold())


class Selection(Section):
    include: list[str] = Field(default_factory=lambda: ["*"])
    exclude: list[str] = Field(default_factory=list)

    def selects(self, name: str) -> bool:
        included = any(fnmatchcase(name, glob) for glob in self.include)
        return included and not any(matches_in_any_case(name, glob) for glob in self.exclude)


class PythonFunctions(Selection):
    """The plain, public functions of a file."""

    path: ConfigPath


class McpServer(Selection):
    enabled: bool = True
    pool: PoolName = DEFAULT_POOL
    command: Annotated[list[str], Unexpanded] = Field(default_factory=list, repr=False)
    env: Annotated[dict[str, str], Unexpanded] = Field(default_factory=dict, repr=False)
    url: Annotated[str | None, Unexpanded] = Field(default=None, repr=False)
    headers: Annotated[dict[str, str], Unexpanded] = Field(default_factory=dict, repr=False)

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either Command or Url")
        if self.headers if self.command else self.env:
            raise ValueError("Env goes with Command, and Headers with Url")
        return self
