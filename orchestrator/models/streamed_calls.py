"""Puts tool calls together from their pieces, of which neither index nor id can be trusted."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from orchestrator.models import Json
from orchestrator.models.reading import as_text, check_call_count
from orchestrator.models.tokens import count_bytes
from toolq.large_json import parse_json
from toolq.sizes import measure_size

_CALL_SIZE = 1024
_OPAQUE = ("extra_content", "thought_signature", "provider_specific_fields")


class PartialCall(Struct, eq=False):
    index: object
    id: object
    names: list[str]
    pieces: list[str]
    opaque: Json = {}

    @property
    def arguments(self) -> str:
        return "".join(self.pieces).strip()

    @property
    def is_complete(self) -> bool:
        try:
            parse_json(self.arguments)
        except ValueError:
            return False
        return True


class StreamedCalls:
    def __init__(self, tools: Collection[str]) -> None:
        self.size = self.argument_bytes = 0
        self._tools = tools
        self._calls: list[PartialCall] = []

    def __bool__(self) -> bool:
        return bool(self._calls)

    def read(self, entries: Iterable[Json]) -> None:
        """Takes the list of one chunk. Two names in it are two calls."""
        earlier = list(self._calls)
        for entry in entries:
            piece = _piece_of(entry)
            self.size += sum(map(len, piece.pieces + piece.names))
            self.argument_bytes += sum(map(count_bytes, piece.pieces))
            self.size += measure_size(piece.opaque) if piece.opaque else 0
            call = self._addressed(piece, earlier if piece.names else self._calls)
            if call and self._goes_on(call, piece):
                call.id = call.id or piece.id
                call.names += piece.names
                call.pieces += piece.pieces
                call.opaque |= piece.opaque
            elif piece.names or piece.arguments or piece.id:
                self._calls.append(piece)
                self.size += _CALL_SIZE
                check_call_count(len(self._calls))

    def finish(self) -> list[tuple[PartialCall, bool]]:
        """Each call, and whether its arguments may have gone to another.

        A call with none would run on its defaults, so that is only believed of a tidy stream.
        """
        calls = [call for call in self._calls if call.names or call.arguments]
        has_strays = any(
            not call.names or (call.arguments and not call.is_complete) for call in calls
        )
        following = [*calls[1:], None]
        return [
            (call, has_strays or _may_continue(call, after))
            for call, after in zip(calls, following, strict=False)
        ]

    def _addressed(self, piece: PartialCall, calls: list[PartialCall]) -> PartialCall | None:
        newest_first = calls[::-1]
        at_index = [call for call in newest_first if piece.index in (None, call.index)]
        same_id = (call for call in at_index if piece.id and call.id == piece.id)
        if call := next(same_id, None) or next(iter(at_index), None):
            return call
        # A server that counts its pieces rather than its calls gives each a new index.
        unfinished = (
            call for call in newest_first if piece.id in (None, call.id) and not call.is_complete
        )
        return None if piece.names else next(unfinished, None)

    def _goes_on(self, call: PartialCall, piece: PartialCall) -> bool:
        has_other_id = piece.id and call.id and piece.id != call.id
        if not (piece.names and call.names):
            return not (has_other_id and call.is_complete)
        [name], so_far = piece.names, "".join(call.names)
        if name not in call.names:
            are_two_tools = (
                name in self._tools and so_far in self._tools and so_far + name not in self._tools
            )
            return not (has_other_id or are_two_tools or call.is_complete)
        if has_other_id:
            return bool(call.arguments) and not call.is_complete
        # What may be a repeat or a placeholder stays glued, and is refused.
        return not (
            piece.is_complete and call.is_complete and call.arguments not in ("{}", piece.arguments)
        )


def _piece_of(entry: Json) -> PartialCall:
    function = entry.get("function") or {}
    return PartialCall(
        index=entry.get("index"),
        id=entry.get("id") or None,
        names=[str(name)] if (name := function.get("name")) else [],
        pieces=[as_text(function.get("arguments"))],
        opaque={key: entry[key] for key in _OPAQUE if entry.get(key)},
    )


def _may_continue(call: PartialCall, after: PartialCall | None) -> bool:
    if not after or not after.arguments or after.names[:1] != call.names[:1]:
        return False
    return (call.index is not None and after.index == call.index) or bool(
        call.id and after.id == call.id
    )
