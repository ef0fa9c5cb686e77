"""Pinecone: a namespace in an index that exists already, of vectors or of documents."""

from collections.abc import Mapping
from contextlib import suppress

from pinecone import Index, NotFoundError

from ..records import Vector
from ..settings import KnowledgeSettings
from .vendor import TIMEOUT_SECONDS

_NUMBERS_AT_ONCE = 75_000  # As JSON, they stay under a request's 2 MB.


class Pinecone:
    def __init__(self, settings: KnowledgeSettings) -> None:
        self._namespace = settings.collection
        self._field = settings.vector_field
        self._index = Index(
            host=settings.endpoint, api_key=settings.store_key, timeout=TIMEOUT_SECONDS
        )

    def shape(self) -> tuple[int | None, str]:
        stats = self._index.describe_index_stats()
        return stats.dimension or None, stats.metric or "cosine"

    def create(self, dimensions: int) -> None:
        """The first write makes the namespace."""

    def upsert(self, vectors: Mapping[str, Vector]) -> None:
        records = list(vectors.items())
        at_once = _NUMBERS_AT_ONCE // len(records[0][1])
        for start in range(0, len(records), at_once):
            batch = records[start : start + at_once]
            if self._field:
                documents = [{"_id": chunk, self._field: vector} for chunk, vector in batch]
                self._index.documents.upsert(namespace=self._namespace, documents=documents)
            else:
                self._index.upsert(namespace=self._namespace, vectors=batch)

    def nearest(self, vector: Vector, limit: int) -> list[tuple[str, float]]:
        if not self._field:
            found = self._index.query(namespace=self._namespace, vector=vector, top_k=limit)
            return [(match.id, match.score) for match in found.matches]
        by_vector = {"type": "dense_vector", "field": self._field, "values": vector}
        documents = self._index.documents.search(
            namespace=self._namespace, score_by=[by_vector], top_k=limit
        )
        return [(match.id, match.score or 0) for match in documents.matches]

    def delete(self, ids: list[str]) -> None:
        with suppress(NotFoundError):  # The namespace has gone, and its vectors with it.
            records = self._index.documents if self._field else self._index
            records.delete(namespace=self._namespace, ids=ids)

    def close(self) -> None:
        self._index.close()
