"""Turns text into vectors."""

from collections.abc import Sequence
from typing import Protocol

from ..records import Vector
from ..settings import KnowledgeSettings
from .local import LocalEmbedder
from .remote import RemoteEmbedder


class Embedder(Protocol):
    async def passages(self, texts: Sequence[str]) -> list[Vector]: ...

    async def query(self, text: str) -> Vector: ...


def embedder_for(settings: KnowledgeSettings) -> Embedder:
    if settings.model.name_at_openai:
        return RemoteEmbedder(settings)
    return LocalEmbedder(settings.model.name, settings.model_cache.expanduser())
