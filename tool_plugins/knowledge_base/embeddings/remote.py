"""A model at OpenAI, or on a server that speaks its protocol."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, Field, FiniteFloat

from tool_plugins._providers.failures import Fault
from tool_plugins._providers.openai_api import OpenAiApi

from ..records import Vector
from ..settings import KnowledgeSettings

_TEXTS_AT_ONCE = 32  # Even of the largest chunks, these stay under a request's 300,000 tokens.
_PATIENCE = timedelta(minutes=2)  # No worker stops `toolq kb`, as one would a call.


class RemoteEmbedder:
    def __init__(self, settings: KnowledgeSettings) -> None:
        self._settings = settings

    async def passages(self, texts: Sequence[str]) -> list[Vector]:
        vectors = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            vectors += await self._embed(texts[start : start + _TEXTS_AT_ONCE])
        return vectors

    async def query(self, text: str) -> Vector:
        [vector] = await self._embed([text])
        return vector

    async def _embed(self, texts: Sequence[str]) -> list[Vector]:
        server = _Server(self._settings, datetime.now(UTC) + _PATIENCE)
        try:
            async with server, asyncio.timeout(_PATIENCE.total_seconds()):
                return await server.embed(texts)
        except TimeoutError:
            raise Fault(server.name, "it didn't answer") from None


class _Embedding(BaseModel):
    index: int
    embedding: list[FiniteFloat] = Field(min_length=1)


class _Server(OpenAiApi[KnowledgeSettings]):
    name = "The embeddings server"
    address = "https://api.openai.com/v1"

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        model = self.settings.model.name_at_openai
        body = {"model": model, "input": list(texts), "encoding_format": "float"}
        reply = await self.call_model("/embeddings", body, texts)
        items = sorted(reply.read(list[_Embedding], "data"), key=lambda item: item.index)
        if [item.index for item in items] != list(range(len(texts))):
            raise Fault(self.name, "it didn't give one vector for each text")
        return [item.embedding for item in items]
