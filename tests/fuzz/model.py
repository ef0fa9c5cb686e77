"""A model that needs no script, so that a made-up request goes through the whole loop."""

from toolq.testing import ScriptedModel, Turn


class ObligingModel(ScriptedModel):
    """It calls the first and the last tool on offer, and then answers."""

    def _step_for(self, request, messages):
        names = [tool["function"]["name"] for tool in request.get("tools", ())]
        has_called = any(message["role"] == "tool" for message in messages)
        if has_called or not names or request.get("tool_choice") == "none":
            return Turn("Done.")
        return Turn(calls=[(name, {"expression": "6 * 7"}) for name in (names[0], names[-1])])
