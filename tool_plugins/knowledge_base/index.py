"""What a way of finding chunks must offer."""

from collections.abc import Sequence
from typing import Protocol
from uuid import UUID

from .records import Chunk, Match, Recipe


class Index(Protocol):
    recipe: Recipe
    threshold: float
    chunk_bytes: int
    """Both apply unless the config sets its own."""

    async def add(self, chunks: Sequence[Chunk]) -> None: ...

    async def search(self, query: str, limit: int) -> list[Match]:
        """The best score is 1."""

    async def delete(self, chunks: Sequence[UUID]) -> None:
        """Passes over those that it doesn't have."""

    async def close(self) -> None: ...
