"""What the readers of both APIs share: the one place where a reply becomes clean items."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence

from orchestrator.models import Json, Reply, Text
from orchestrator.models.failures import ModelError
from orchestrator.models.tokens import count_bytes
from toolq import jsonio
from toolq.records.items import Call
from toolq.records.runs import Usage
from toolq.token_counts import parse_token_counts

MAX_TOOL_CALLS = 2000
"""In one response. A run may make at most 1,000, and the others are rejected one by one."""
_MAX_CONTENT_SIZE = 64 << 20
_MAX_NAME_LENGTH = 256


class Reader(ABC):
    """Reads one reply, whole or in events."""

    has_ended = False
    """Once all is there but, perhaps, the usage."""
    size = 0
    """Estimated, of the content that has been read. Reading an event may revisit all of it."""
    output_bytes = 0
    """Of the text, reasoning and arguments that have arrived, for an estimate of their tokens."""
    usage: Usage | None = None
    served_model: str | None = None
    served_tier: str | None = None

    def __init__(self, origin: str, tools: Collection[str]) -> None:
        self._origin = origin
        self._tools = tools
        self._unsent: list[str] = []
        self._logprobs: list[Json] = []

    def read_all(self, events: Iterable[Json]) -> None:
        for event in events:
            self.read(event)

    @abstractmethod
    def read(self, event: Json) -> None:
        """Raises Reported if it holds an error."""

    @abstractmethod
    def finish(self) -> Reply:
        """Raises ModelError if the reply hasn't ended."""

    def new_text(self, *, is_last: bool = False) -> Text | None:
        """All that has been read since the last time."""
        text, logprobs = "".join(self._unsent), self._logprobs
        # A chunk may end between the two halves of an emoji.
        is_half = not is_last and "\ud800" <= text[-1:] <= "\udbff"
        text, self._unsent = (text[:-1], [text[-1]]) if is_half else (text, [])
        if not text:
            return None
        self._logprobs = []
        return Text(jsonio.well_formed(text), logprobs)

    def _read_served_names(self, response: Json) -> None:
        self.served_model = _read_name(response.get("model")) or self.served_model
        self.served_tier = _read_name(response.get("service_tier")) or self.served_tier

    def _count_output(self, text: object) -> None:
        if isinstance(text, str):
            self.output_bytes += count_bytes(text)

    def _add_size(self, size: int) -> None:
        self.size += size
        if self.size > _MAX_CONTENT_SIZE:
            raise ModelError(f"The model's reply is over {_MAX_CONTENT_SIZE >> 20} MiB.")

    def _add_text(self, text: str, logprobs: Iterable[Json] | None) -> None:
        self._add_size(len(text))
        self._count_output(text)
        self._unsent.append(text)
        self._logprobs += logprobs or ()

    def _call(
        self,
        call_id: object,
        names: Sequence[str],
        arguments: object,
        opaque: Json,
        *,
        is_cut: bool,
        is_in_doubt: bool = False,
    ) -> Call:
        """No arguments mean none, unless they may only be missing. Then the gate refuses them."""
        text = _unwrapped(arguments)
        if text in ("", "null"):
            text = "" if is_cut or is_in_doubt else "{}"
        elif text == "{}" and is_cut:  # Some servers write this for what they couldn't parse.
            text = ""
        return Call(
            call_id=jsonio.well_formed(str(call_id or "")),
            name=jsonio.well_formed(self._name_from(names)),
            arguments=text,
            opaque=opaque,
            origin=self._origin if opaque else None,
        )

    def _name_from(self, pieces: Sequence[str]) -> str:
        """A name may come split, repeated, or a little longer each time."""
        readings = ["".join(pieces), "".join(dict.fromkeys(pieces)), *pieces[-1:]]
        is_repeated = len(set(pieces)) == 1
        return next(
            (name for name in readings if name in self._tools),
            pieces[0] if is_repeated else readings[0],
        )


def check_call_count(count: int) -> None:
    if count > MAX_TOOL_CALLS:
        raise ModelError(f"The model's reply has over {MAX_TOOL_CALLS:,} tool calls.")


def as_text(arguments: object) -> str:
    """Some servers send an object where its JSON belongs."""
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return jsonio.dumps(arguments).decode()


def _unwrapped(arguments: object) -> str:
    """They may be encoded twice."""
    text = jsonio.well_formed(as_text(arguments).strip())
    try:
        return _unwrapped(jsonio.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text


def parse_usage(usage: object, input_name: str, output_name: str) -> Usage | None:
    counts = parse_token_counts(usage, input_name, output_name)
    return Usage(**counts) if counts else None


def _read_name(value: object) -> str | None:
    return value if isinstance(value, str) and len(value) <= _MAX_NAME_LENGTH else None
