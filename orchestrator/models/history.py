"""Makes a run's items a history that a given model takes, and that fits its context."""

import dataclasses
import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from orchestrator.gate.arguments import is_object
from toolq.config import ModelConfig
from toolq.records.items import Call, Item, Message, Reasoning
from toolq.records.results import Result

_USUAL_ID, _SHORT_ID = re.compile(r"[\w.:-]{1,40}", re.ASCII), re.compile(r"[A-Za-z0-9]{9}")
_ILLEGAL_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_INSTRUCTIONS = ("system", "developer")
_SIZE_OF_A_PICTURE = 4000
_LEAST_OF_A_RESULT = 200


def legal(items: Sequence[Item], origins: set[str | None], *, short_ids: bool) -> Iterator[Item]:
    """With unique ids and valid calls, and with no opaque field from outside the `origins`."""
    pattern = _SHORT_ID if short_ids else _USUAL_ID
    taken: set[str] = set()
    for item in items:
        if isinstance(item, Reasoning) and item.origin not in origins:
            continue
        if isinstance(item, Message | Call) and item.opaque and item.origin not in origins:
            item = replace(item, opaque={}, origin=None)
        if isinstance(item, Call):
            call_id = item.call_id
            # The same in every round, or the server's cache of the prompt would miss.
            while call_id in taken or not pattern.fullmatch(call_id):
                call_id = hashlib.sha256(f"{len(taken)} {call_id}".encode()).hexdigest()[:9]
            taken.add(call_id)
            arguments = item.arguments if is_object(item.arguments) else "{}"
            name = legal_name(item.name)
            if (call_id, name, arguments) != (item.call_id, item.name, item.arguments):
                item = replace(item, call_id=call_id, name=name, arguments=arguments)
        yield item


def legal_name(name: str) -> str:
    return _ILLEGAL_IN_A_NAME.sub("_", name[:64]) or "_"


def with_results_cut(items: Sequence[Item], limits: ModelConfig) -> list[Item]:
    """The short results of a round stay whole, and the long ones share what room is left."""
    in_all = sum(len(item.content) for item in items if isinstance(item, Result))
    if in_all <= min(limits.max_result_chars, limits.max_round_chars):
        return list(items)
    fitted: list[Item] = []
    for are_results, group in groupby(items, lambda item: isinstance(item, Result)):
        run = list(group)
        if are_results:
            results = [item for item in run if isinstance(item, Result)]
            most = min(limits.max_result_chars, _fair_share(results, limits.max_round_chars))
            run = [_cut(result, most) for result in results]
        fitted += run
    return fitted


def _fair_share(results: list[Result], room: int) -> int:
    for left, length in zip(
        range(len(results), 0, -1), sorted(len(r.content) for r in results), strict=True
    ):
        if length * left > room:
            return max(room // left, _LEAST_OF_A_RESULT)
        room -= length
    return 1 << 62


def _cut(result: Result, most: int) -> Result:
    text = result.content
    if len(text) <= most:
        return result
    mark = f"\n[Cut here: this result has {len(text)} characters, too many to show.]\n"
    kept = most - len(mark)
    return dataclasses.replace(
        result,
        content=text[: kept - kept // 10] + mark + text[len(text) - kept // 10 :],
        is_json=False,
    )


def trimmed(items: list[Item], most: int) -> tuple[list[Item], int]:
    """Without its oldest turns, and how many those are. Instructions and the last turn stay."""
    excess, dropped, kept = size_of(items) - most, 0, []
    if excess <= 0:
        return items, 0
    starts = [
        at
        for at, item in enumerate(items)
        if _is_users(item) and not (at and _is_users(items[at - 1]))
    ]
    first_kept = 0
    for start in starts[1:]:
        if excess <= 0:
            break
        turn = items[first_kept:start]
        instructions = [
            item for item in turn if isinstance(item, Message) and item.role in _INSTRUCTIONS
        ]
        kept += instructions
        excess -= size_of(turn) - size_of(instructions)
        first_kept, dropped = start, dropped + 1
    return [*kept, *items[first_kept:]], dropped


def size_of(items: Sequence[Item]) -> int:
    """In characters, roughly."""
    size = 0
    for item in items:
        if isinstance(item, Call):
            size += len(item.arguments)
        elif isinstance(item, Message | Result) and isinstance(item.content, str):
            size += len(item.content)
        elif isinstance(item, Message) and isinstance(item.content, list):
            size += sum(
                len(str(part["text"])) if "text" in part else _SIZE_OF_A_PICTURE
                for part in item.content
            )
    return size


def _is_users(item: Item) -> bool:
    return isinstance(item, Message) and item.role == "user"
