"""HTTP to a model server, through the `openai` package."""

import asyncio
import math
import re
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
import openai

from orchestrator.models import Json
from orchestrator.models.client import Client
from orchestrator.models.failures import ModelError, Remedy, Reported, broke_off, without_key
from orchestrator.models.sse import EventSplitter
from orchestrator.models.transport import CONNECT_SECONDS, read_content
from toolq import jsonio
from toolq.config import ModelConfig
from toolq.large_json import TooManyElementsError, parse_json
from toolq.offloading import offload
from toolq.sizes import MEDIUM_SIZE, estimate_size

DONE: Json = {}
"""Stands for a stream's `[DONE]`."""
_WAIT_FOR_USAGE_SECONDS = 3
_LARGEST_PIECE = 16 << 10  # It bounds the bytes that a run keeps for a slow reader.
_LARGEST_STREAM = 256 << 20
_MAX_DOCUMENT_SIZE = 64 << 20
"""Of an unstreamed response, or of one event."""
_QUERY = re.compile(r"\?\S+")
"""Of a URL that an error quotes. It may hold a secret."""


class ModelServer:
    """Takes ready bytes and gives plain JSON: the typed methods cost more than all the rest."""

    def __init__(self, config: ModelConfig) -> None:
        self._config = config
        self._key, self._address, self._profile = config.key, config.address, config.habits
        self._client = Client(config.url, self._key)

    async def post(
        self,
        path: str,
        body: bytes,
        *,
        stream: bool,
        deadline: float,
        has_ended: Callable[[], bool],
    ) -> AsyncGenerator[tuple[list[Json], int]]:
        """Yields the one body, or a stream's events as they come, whichever the server sends.

        With them comes their estimated size.
        """
        now, config = asyncio.get_running_loop().time, self._config
        deadline = min(deadline, now() + config.timeout.total_seconds())
        idle = config.idle_timeout.total_seconds() if stream else math.inf

        async with asyncio.timeout_at(min(deadline, now() + idle)):
            reply = await self._client.reply_to(path, body)
            kind = reply.headers.get("content-type", "")
            is_whole = "json" in kind or "html" in kind or not (stream or "event-stream" in kind)
            whole = await _read_document(reply) if is_whole else None
        if whole is not None:
            yield await _parse_batch(lambda documents: list(map(_parse_reply, documents)), [whole])
            return
        try:
            splitter, size = EventSplitter(), 0
            while not splitter.has_ended:
                events: list[bytes] = []
                # Comments that only keep the connection open don't count as life.
                patience = min(idle, _WAIT_FOR_USAGE_SECONDS) if has_ended() else idle
                async with asyncio.timeout_at(min(deadline, now() + patience)):
                    while not (events or splitter.has_ended):
                        piece = await reply.content.read(_LARGEST_PIECE) or None
                        size += len(piece or b"")
                        _check_size(size, _LARGEST_STREAM)
                        _check_size(splitter.pending_size, _MAX_DOCUMENT_SIZE)
                        events = await offload(splitter.get_work_size(piece), splitter.split, piece)
                        if len(piece or b"") == _LARGEST_PIECE:
                            await asyncio.sleep(0)  # Reading buffered data doesn't yield.
                yield await _parse_batch(_parse_events, events)
        except TooManyElementsError:
            raise
        except (TimeoutError, ValueError, aiohttp.ClientError) as error:
            if not has_ended():
                raise broke_off() if isinstance(error, ValueError) else error from None
        finally:
            reply.release()

    async def models(self) -> list[Json]:
        with self.explained():
            async with asyncio.timeout(CONNECT_SECONDS):
                listing = await _read_document(await self._client.reply_to("/models"))
            return await offload(len(listing), _parse_models, listing)

    async def close(self) -> None:
        await self._client.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns whatever goes wrong in asking the server, or in reading it, into a ModelError."""
        try:
            yield
        except openai.APIStatusError as error:
            reported = Reported(error.body, error.status_code, error.response.headers)
            raise reported.explained(self._profile, self._key) from None
        except Reported as reported:
            raise reported.explained(self._profile, self._key) from None
        except (openai.APIConnectionError, aiohttp.ClientError) as error:
            found = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            if isinstance(found, aiohttp.TooManyRedirects):
                found = ValueError("it redirects too often")
            cause = without_key(_QUERY.sub("", str(found)), self._key) or "it timed out"
            message = f"No answer from the model server at {self._address}: {cause}"
            raise ModelError(
                message,
                code="model_unreachable",
                remedy=Remedy.RETRY,
                reached_model=_was_connected(found),
            ) from None
        except TimeoutError:
            message = f"The model server at {self._address} took too long."
            raise ModelError(
                message, code="model_timeout", status=504, remedy=Remedy.RETRY, reached_model=True
            ) from None
        except TooManyElementsError as error:
            raise ModelError(f"The model's reply has {error}.", reached_model=True) from None
        except ValueError, TypeError, LookupError, AttributeError, ArithmeticError:
            message = (
                f"The reply from {self._address} is not in OpenAI's format. Check the base URL."
            )
            raise ModelError(message, code="model_unreadable", remedy=Remedy.RETRY) from None


def _was_connected(error: BaseException | None) -> bool:
    """Return whether `error` broke a connection that had been established."""
    return isinstance(
        error, aiohttp.ClientConnectionError | aiohttp.ClientPayloadError
    ) and not isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)


async def _read_document(reply: aiohttp.ClientResponse) -> bytes:
    content = await read_content(reply, _MAX_DOCUMENT_SIZE)
    _check_size(len(content), _MAX_DOCUMENT_SIZE)
    return content


def _check_size(size: int, max_size: int) -> None:
    if size > max_size:
        raise ModelError(f"The model's reply is over {max_size >> 20} MiB.", reached_model=True)


async def _parse_batch(
    parse: Callable[[list[bytes]], list[Json]], documents: list[bytes]
) -> tuple[list[Json], int]:
    length = sum(map(len, documents))
    events = await offload(length, parse, documents)
    return events, length if length <= _LARGEST_PIECE else estimate_size(events)


def _parse_reply(document: bytes) -> Any:
    try:
        return parse_json(document)
    except TooManyElementsError:
        raise
    except ValueError:
        if document.startswith(b"{"):  # It is truncated, so the model has done the work.
            raise broke_off() from None
        raise


def _parse_events(events: list[bytes]) -> list[Json]:
    return [DONE if event == b"[DONE]" else _parse_event(event) for event in events]


def _parse_event(event: bytes) -> Any:
    """An event of medium size or more is taken to split no surrogate pair."""
    return jsonio.loads_piece(event) if len(event) < MEDIUM_SIZE else parse_json(event)


def _parse_models(listing: bytes) -> list[Json]:
    return [dict(model) for model in parse_json(listing)["data"]]
