"""The conventions of `{name, parameters, execute}`, which are the same in Python and JavaScript."""

from typing import Any

from toolq import jsonio
from toolq.records.results import Outcome, Result


def schema_of(parameters: Any) -> Any:
    """Parameters are a flat map, in which one with no default is required."""
    if not isinstance(parameters, dict) or _is_json_schema(parameters):
        return parameters
    required = [name for name, parameter in parameters.items() if not _is_optional(parameter)]
    return {"type": "object", "properties": parameters, "required": required}


def with_defaults(arguments: str, schema: dict[str, Any]) -> str:
    defaults = {
        name: part["default"] for name, part in schema["properties"].items() if "default" in part
    }
    return jsonio.dumps(defaults | jsonio.loads(arguments)).decode() if defaults else arguments


def judged(result: Result) -> Result:
    """`{"success": false, ...}` is a failure."""
    match result.value if result.outcome is Outcome.OK else None:
        case {"success": False, **rest}:
            cause = rest.get("message") or rest.get("error") or "The tool reported a failure."
            return Result.failure(Outcome.TOOL_ERROR, Result.of(cause).content)
    return result


def _is_json_schema(parameters: dict[str, Any]) -> bool:
    """A flat map may also have parameters that are called `type` and `properties`."""
    match parameters:
        case {"type": "object"}:
            return True
        case {"properties": dict(members)} if members:
            return all(isinstance(member, dict) for member in members.values())
    return False


def _is_optional(parameter: object) -> bool:
    match parameter:
        case {"default": _} | {"required": False} | {"optional": True}:
            return True
    return False
