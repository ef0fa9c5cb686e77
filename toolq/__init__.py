"""The plugin API: all that a tool's author imports. It needs only pydantic."""

from toolq.plugin.base_tool import BaseTool
from toolq.plugin.context import Context
from toolq.plugin.errors import InvalidArguments, LeftOut, Rejected, ToolError
from toolq.plugin.files import File
from toolq.plugin.progress import StreamWriter
from toolq.plugin.settings import Settings
from toolq.plugin.state import ToolInnerState
from toolq.plugin.tool import tool
from toolq.plugin.usage import ModelRequest, report_usage

__all__ = [
    "BaseTool",
    "Context",
    "File",
    "InvalidArguments",
    "LeftOut",
    "ModelRequest",
    "Rejected",
    "Settings",
    "StreamWriter",
    "ToolError",
    "ToolInnerState",
    "report_usage",
    "tool",
]
