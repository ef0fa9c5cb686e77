"""What a vector store must offer."""

from collections.abc import Mapping, Sequence
from typing import Protocol
from uuid import UUID

from toolq import ToolError

from ..records import Match, Vector


class Store(Protocol):
    async def add(self, vectors: Mapping[UUID, Vector]) -> None:
        """Creates the collection if it must."""

    async def nearest(self, vector: Vector, limit: int) -> list[Match]:
        """Scored by cosine similarity."""

    async def delete(self, chunks: Sequence[UUID]) -> None:
        """Passes over those that it doesn't have."""

    async def close(self) -> None: ...


def dimensions_of(vectors: Mapping[UUID, Vector]) -> int:
    return len(next(iter(vectors.values())))


class WrongShape(ToolError):
    def __init__(self, found: str, dimensions: int) -> None:
        super().__init__(
            f"The vector store is set up for {found}, but the model needs {dimensions} dimensions "
            "and cosine. Name a new Collection, or on Pinecone a new index."
        )
