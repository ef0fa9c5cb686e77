"""Milvus: a server, or Milvus Lite."""

import os
from collections.abc import Mapping

from ..records import Vector
from ..settings import KnowledgeSettings
from .vendor import TIMEOUT_SECONDS


class Milvus:
    def __init__(self, settings: KnowledgeSettings) -> None:
        # On import, pymilvus would read the nearest `.env`, with secrets that aren't this tool's.
        os.environ["PYTHON_DOTENV_DISABLED"] = "1"
        from pymilvus import MilvusClient

        self._settings = settings
        self._target = {"collection_name": settings.collection, "timeout": TIMEOUT_SECONDS}
        self._client = MilvusClient(
            settings.endpoint, token=settings.store_key, timeout=TIMEOUT_SECONDS
        )
        if self._client.has_collection(**self._target):
            self._client.load_collection(**self._target)

    def shape(self) -> tuple[int, str] | None:
        if not self._client.has_collection(**self._target):
            return None
        fields = self._client.describe_collection(**self._target)["fields"]
        sizes = {field["name"]: field["params"].get("dim") for field in fields}
        index = self._client.describe_index(index_name="vector", **self._target) or {}
        return int(sizes.get("vector") or 0), index.get("metric_type", "no index")

    def create(self, dimensions: int) -> None:
        self._client.create_collection(
            dimension=dimensions,
            metric_type="COSINE",
            id_type="string",
            max_length=36,
            consistency_level="Strong",
            **self._target,
        )

    def upsert(self, vectors: Mapping[str, Vector]) -> None:
        rows = [{"id": chunk, "vector": vector} for chunk, vector in vectors.items()]
        self._client.upsert(data=rows, **self._target)

    def nearest(self, vector: Vector, limit: int) -> list[tuple[str, float]]:
        [found] = self._client.search(data=[vector], limit=limit, **self._target)
        # With COSINE, what it calls a distance is the similarity.
        return [(str(match["id"]), match["distance"]) for match in found]

    def delete(self, ids: list[str]) -> None:
        self._client.delete(ids=ids, **self._target)

    def close(self) -> None:
        self._client.close()
        if not self._settings.is_store_remote:
            from milvus_lite.server_manager import server_manager_instance

            # Closing the client leaves Lite's server running, and its files locked.
            server_manager_instance.release_server(self._settings.endpoint)
