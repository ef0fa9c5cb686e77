"""Qdrant: a server, or the client's local mode."""

from collections.abc import Mapping

from qdrant_client import QdrantClient
from qdrant_client.models import Batch, Distance, PointIdsList, VectorParams

from ..records import Vector
from ..settings import KnowledgeSettings
from .vendor import TIMEOUT_SECONDS


class Qdrant:
    def __init__(self, settings: KnowledgeSettings) -> None:
        self._collection = settings.collection
        if settings.is_store_remote:
            self._client = QdrantClient(
                url=settings.endpoint,
                api_key=settings.store_key or None,
                timeout=TIMEOUT_SECONDS,
                check_compatibility=False,
            )
        else:
            self._client = QdrantClient(path=settings.endpoint)

    def shape(self) -> tuple[int, str] | None:
        if not self._client.collection_exists(self._collection):
            return None
        vectors = self._client.get_collection(self._collection).config.params.vectors
        if not isinstance(vectors, VectorParams):
            return 0, "named vectors"
        return vectors.size, vectors.distance.value

    def create(self, dimensions: int) -> None:
        vectors = VectorParams(size=dimensions, distance=Distance.COSINE)
        self._client.create_collection(self._collection, vectors)

    def upsert(self, vectors: Mapping[str, Vector]) -> None:
        batch = Batch(ids=list(vectors), vectors=list(vectors.values()))
        self._client.upsert(self._collection, batch, wait=True)

    def nearest(self, vector: Vector, limit: int) -> list[tuple[str, float]]:
        found = self._client.query_points(self._collection, vector, limit=limit, with_payload=False)
        return [(str(point.id), point.score) for point in found.points]

    def delete(self, ids: list[str]) -> None:
        self._client.delete(self._collection, PointIdsList(points=list(ids)), wait=True)

    def close(self) -> None:
        self._client.close()
