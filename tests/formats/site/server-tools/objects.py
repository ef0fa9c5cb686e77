from functools import partial

from toolq import BaseTool, ToolInnerState, tool


async def push(item: str, inner_state: ToolInnerState, stream_writer):
    stream_writer.put(f"pushing {item}")
    inner_state.state["items"].append(item)
    return inner_state.state["items"]


def pop(inner_state):
    return inner_state.state["items"].pop()


def sign(text: str, signer: str = "nobody", **rest):
    return f"{text}, {signer}"


class Scale:
    def __init__(self, factor):
        self.factor = factor

    def apply(self, number: int):
        return number * self.factor


pile = ToolInnerState(state={"items": ["plate"]})
tools = [BaseTool(func=function, inner_state=pile) for function in (push, pop)]
unsigned = BaseTool(func=sign, name="unsigned", exclude_params=["signer"])
signed = BaseTool.from_callable(partial(sign, signer="Ann"), name="signed")
double = tool(name="double")(Scale(2).apply)
triple = tool(name="triple")(Scale(3).apply)
