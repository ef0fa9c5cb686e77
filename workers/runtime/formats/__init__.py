"""A small loader for each format. All give `HostedTool`s, and everything after that is shared."""

from enum import StrEnum


class Format(StrEnum):
    PYTHON = "python"
    """A file or package: `@tool`, `BaseTool` and `tool_definition`."""
    PYTHON_IN_FOLDER = "python_in_folder"
    """The same, where its neighbours are plugins too."""
    FUNCTIONS = "functions"
    """The plain functions of a file."""
    ENTRY_POINT = "entry_point"
    NODE = "node"
    MCP = "mcp"

    @property
    def is_python(self) -> bool:
        return self not in (Format.NODE, Format.MCP)
