"""Reads what the Responses API sends. A stream's last event holds the whole response again."""

from collections.abc import Collection

from orchestrator.models import Json, Reply
from orchestrator.models.failures import Reported, broke_off
from orchestrator.models.reading import Reader, check_call_count, parse_usage
from toolq import jsonio
from toolq.records.items import Call, Message, Reasoning
from toolq.sizes import measure_size

PRECEDED_BY = "preceded_by"
"""In a call's opaque fields: reasoning that stood between it and the call before."""
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_OWN_FIELDS = ("type", "call_id", "name", "arguments", "status")


class ResponsesReader(Reader):
    def __init__(self, origin: str, tools: Collection[str]) -> None:
        super().__init__(origin, tools)
        self._response: Json | None = None
        self._done_items: list[Json] = []
        self._spoken: dict[int, list[str]] = {}

    def read(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            self._say(event.get("output_index", 0), event["delta"], event.get("logprobs"))
        elif kind == "response.output_item.done":
            self._add_size(measure_size(event["item"]))
            self._done_items.append(event["item"])
        elif kind == "error" or event.get("error"):
            raise Reported(event.get("error") or {**event, "type": None})
        elif kind in _LAST_EVENTS or "output" in event:
            self._end(event.get("response", event))
        elif kind == "response.created" and isinstance(event.get("response"), dict):
            self._read_served_names(event["response"])
        else:  # Arguments, reasoning and refusals have deltas too.
            self._count_output(event.get("delta"))

    def finish(self) -> Reply:
        if not (response := self._response):
            raise broke_off()
        reason = (response.get("incomplete_details") or {}).get("reason")
        is_cut = response.get("status") == "incomplete"
        said: list[Reasoning | Message] = []
        calls: list[Call] = []
        between: list[Json] = []
        for item in map(_without_nulls, response["output"]):
            if item["type"] == "function_call":
                opaque = {key: item[key] for key in item if key not in _OWN_FIELDS} | (
                    {PRECEDED_BY: between} if between else {}
                )
                is_unfinished = item.get("status", "cut" if is_cut else "completed") != "completed"
                calls.append(
                    self._call(
                        item.get("call_id"),
                        [item["name"]],
                        item.get("arguments"),
                        opaque,
                        is_cut=is_unfinished,
                    )
                )
                check_call_count(len(calls))
                between = []
            elif item["type"] == "message":
                # It must stay right after its reasoning, or the server refuses that.
                said += [Reasoning(fields=fields, origin=self._origin) for fields in between]
                said.append(self._message(item))
                between = []
            elif calls:
                between.append(item)
            else:
                said.append(Reasoning(fields=item, origin=self._origin))
        finish = (
            "stop" if not is_cut else "content_filter" if reason == "content_filter" else "length"
        )
        return Reply(said=said, calls=calls, finish_reason=finish, usage=self.usage)

    def _say(self, index: int, text: str, logprobs: list[Json] | None) -> None:
        if text:
            is_another = bool(self._spoken) and index not in self._spoken
            self._spoken.setdefault(index, []).append(text)
            self._add_text(f"\n\n{text}" if is_another else text, logprobs)

    def _end(self, response: Json) -> None:
        self._read_served_names(response)
        self.usage = parse_usage(response.get("usage"), "input_tokens", "output_tokens")
        if response.get("error") or response.get("status") not in ("completed", "incomplete", None):
            raise Reported(response.get("error") or f"its response is {response['status']}")
        self._response = {**response, "output": response.get("output") or self._done_items}
        self.has_ended = True
        # By their order, since a proxy may number the output differently at the end.
        spoken = list(self._spoken)
        messages = [
            item
            for item in self._response["output"]
            if item["type"] == "message" and _joined(item, "text")
        ]
        for number, item in enumerate(messages):
            index, text = (
                spoken[number] if number < len(spoken) else -1 - number,
                _joined(item, "text"),
            )
            so_far = "".join(self._spoken.get(index, ()))
            scores = (
                []
                if so_far
                else [score for part in item["content"] for score in part.get("logprobs") or ()]
            )
            self._say(index, text.removeprefix(so_far) if text.startswith(so_far) else "", scores)

    def _message(self, item: Json) -> Message:
        text, refusal = _joined(item, "text"), _joined(item, "refusal")
        extra = {"refusal": refusal} if refusal else {}
        return Message(
            role="assistant",
            content=jsonio.well_formed(text) or None,
            extra=extra,
            opaque=item,
            origin=self._origin,
        )


def _joined(message: Json, key: str) -> str:
    return "".join(part.get(key) or "" for part in message["content"])


def _without_nulls(item: Json) -> Json:
    """The API writes some that it won't read."""
    return {key: value for key, value in item.items() if value is not None}
