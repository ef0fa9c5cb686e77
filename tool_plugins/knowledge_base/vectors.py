"""Finds chunks by their meaning: an embedding model in front of a vector store."""

from collections.abc import Sequence
from uuid import UUID

from .database import Database
from .embeddings import embedder_for
from .records import Chunk, Match, Recipe
from .settings import KnowledgeSettings
from .stores import store_for


class VectorIndex:
    def __init__(self, database: Database, settings: KnowledgeSettings) -> None:
        self.recipe = Recipe(store=settings.vector_store, model=settings.model.name)
        self.threshold = settings.model.threshold
        self.chunk_bytes = settings.model.chunk_bytes
        self._embedder = embedder_for(settings)
        self._store = store_for(settings, database)

    async def add(self, chunks: Sequence[Chunk]) -> None:
        vectors = await self._embedder.passages([chunk.text for chunk in chunks])
        await self._store.add(dict(zip((chunk.id for chunk in chunks), vectors, strict=True)))

    async def search(self, query: str, limit: int) -> list[Match]:
        return await self._store.nearest(await self._embedder.query(query), limit)

    async def delete(self, chunks: Sequence[UUID]) -> None:
        await self._store.delete(chunks)

    async def close(self) -> None:
        await self._store.close()
