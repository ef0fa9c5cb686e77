"""`ToolSystem.Chains.<name>`: tools in a row, offered as one."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from pydantic import AfterValidator, Field

from toolq.config.base import AnyCase, BlankIsEmpty, Section
from toolq.config.problems import Problem, hint
from toolq.config.tools import find_entry
from toolq.config.variables import expand
from toolq.records.catalog import Entry

INPUT, PREVIOUS = "input", "previous"
# In these, only the first part is read from the top, and the rest from what that gives.
_RELATIVE = (
    "subexpression",
    "index_expression",
    "projection",
    "value_projection",
    "filter_projection",
    "pipe",
)


def _compiles(text: str) -> str:
    try:
        tree = jmespath.compile(text).parsed
    except JMESPathError:
        raise ValueError(f"{text!r} is not a JMESPath expression") from None
    if unknown := set(_functions_in(tree)).difference(Functions.FUNCTION_TABLE):
        raise ValueError(f"JMESPath has no function {min(unknown)}")
    return text


Expression = Annotated[str, AfterValidator(_compiles)]


class ChainParameter(Section):
    type: Annotated[
        Literal["string", "integer", "number", "boolean", "array", "object"], AnyCase
    ] = "string"
    description: str = ""
    required: bool = True


class ChainStep(Section):
    tool: str
    name: str | None = Field(default=None, pattern=r"^[A-Za-z_]\w*$")
    """Under which later steps find its result."""
    arguments: Annotated[dict[str, Any], AfterValidator(expand)] = Field(default_factory=dict)
    pick: dict[str, Expression] = Field(default_factory=dict)

    def among(self, entries: Sequence[Entry]) -> Entry | None:
        """The tool that it names."""
        return find_entry(self.tool, entries)


class Chain(Section):
    description: str
    parameters: dict[str, Annotated[ChainParameter, BlankIsEmpty]] = Field(default_factory=dict)
    steps: list[ChainStep] = Field(min_length=1, max_length=20)
    result: Expression = PREVIOUS

    def problems_with(self, name: str, entries: Sequence[Entry]) -> Iterator[Problem]:
        """Those that only show once the tools are known."""
        keys = ("ToolSystem", "Chains", name)
        names = [entry.name for entry in entries]
        if name in names:
            yield Problem(keys, "a tool has this name")
        for index, step in enumerate(self.steps):
            if not (entry := step.among(entries)):
                yield Problem(
                    (*keys, "Steps", index, "Tool"),
                    f"no pool serves such a tool{hint(step.tool, names)}",
                )
            elif not entry.parameters.get("additionalProperties"):
                known = entry.parameters["properties"]
                for wrong in sorted({*step.arguments, *step.pick} - known.keys()):
                    yield Problem(
                        (*keys, "Steps", index),
                        f"{entry.name} has no parameter {wrong}{hint(wrong, known)}",
                    )

    def json_schema_of_parameters(self) -> dict[str, Any]:
        filled: dict[str, dict[str, Any]] = {"array": {"items": {}}, "object": {"properties": {}}}
        properties = {
            name: {"type": part.type, "description": part.description, **filled.get(part.type, {})}
            for name, part in self.parameters.items()
        }
        required = [name for name, part in self.parameters.items() if part.required]
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }


def names_read_by(expression: str) -> set[str]:
    """The names at the top, such as `previous`, and the parameters, such as `input.query`."""

    def visit(node: Any) -> Iterator[str]:
        match node["type"], node["children"]:
            case "subexpression", [{"value": "input"}, {"type": "field", "value": parameter}, *_]:
                yield f"{INPUT}.{parameter}"
        if node["type"] == "field":
            yield node["value"]
        elif node["type"] not in ("expref", "slice"):
            for child in node["children"][: 1 if node["type"] in _RELATIVE else None]:
                yield from visit(child)

    return set(visit(jmespath.compile(expression).parsed))


def _functions_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if node["type"] == "function_expression":
            yield node["value"]
        for child in node["children"]:
            yield from _functions_in(child)
