from functools import partial
from typing import Annotated

import pytest

from toolq import BaseTool, ToolInnerState

DOCSTRINGS = {
    "google": "Halves it.\n\nArgs:\n    number (int): What to halve.",
    "numpy": "Halves it.\n\nParameters\n----------\nnumber : int\n    What to halve.",
    "sphinx": "Halves it.\n\n:param number: What to halve.",
    "epydoc": "Halves it.\n\n@param number: What to halve.",
}
HALVE = {
    "name": "halve",
    "description": "Halves it.",
    "parameters": {
        "type": "object",
        "properties": {"number": {"type": "integer", "description": "What to halve."}},
        "required": ["number"],
    },
}
Number = Annotated[int, "What to halve."]


class Halver:
    """Halves it."""

    def __call__(self, number: Number):
        return number // 2

    def bound(self, number: Number):
        """Halves it."""
        return number // 2

    @staticmethod
    def static(number: Number):
        """Halves it."""
        return number // 2

    @classmethod
    async def of_class(cls, number: Number):
        """Halves it."""
        return number // 2


def divide(by: int, number: Number):
    """Halves it."""
    return number // by


def tally(step: int, inner_state: ToolInnerState, stream_writer):
    stream_writer.put("counting")
    inner_state.state["steps"].append(step)
    return sum(inner_state.state["steps"])


@pytest.mark.parametrize("style", DOCSTRINGS)
def test_the_schema_falls_back_to_the_functions_name_and_docstring(style):
    def halve(number: int): ...

    halve.__doc__ = DOCSTRINGS[style]
    assert BaseTool(func=halve).get_tool_schema() == {"type": "function", "function": HALVE}


@pytest.mark.parametrize(
    "function", [Halver(), Halver().bound, Halver.static, Halver.of_class, partial(divide, 2)]
)
async def test_any_callable_will_do(function):
    tool = BaseTool.from_callable(function, name="halve")
    assert tool.get_tool_schema()["function"] == HALVE
    assert await tool(number=8) == 4


def test_a_given_description_wins_and_a_partial_lends_its_functions_name():
    tool = BaseTool(func=partial(divide, by=2), description="Splits it.")
    assert (tool.name, tool.description) == ("divide", "Splits it.")


def test_it_takes_keywords_only():
    with pytest.raises(TypeError):
        BaseTool(divide)


@pytest.mark.parametrize("excluded", [["by"], "by"])
async def test_an_excluded_parameter_is_for_direct_callers_alone(excluded):
    tool = BaseTool(func=divide, exclude_params=excluded)
    assert tool.get_tool_schema()["function"]["parameters"] == HALVE["parameters"]
    assert await tool(by=4, number=8) == 2


async def test_state_is_injected_kept_dumped_and_loaded():
    start = ToolInnerState(state={"steps": [1]}, meta_state={"unit": "m"})
    tool = BaseTool(func=tally, inner_state=start)
    assert list(tool.get_tool_schema()["function"]["parameters"]["properties"]) == ["step"]

    assert await tool(step=2) == 3
    saved = await tool.dump_state()
    assert await tool(step=10) == 13
    await tool.load_state(input_state=saved)
    assert await tool(step=4) == 7
    assert saved == ToolInnerState(state={"steps": [1, 2]}, meta_state={"unit": "m"})

    await tool.load_state(input_state={"state": {"steps": []}})
    assert await tool(step=5) == 5
    assert tool.inner_state.state == {"steps": [5]}
