"""What the knowledge base's parts hand to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid4

Vector = list[float]


@dataclass(frozen=True, kw_only=True, slots=True)
class Page:
    text: str
    number: int | None = None
    """None in a format that has no pages."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Document:
    source: str
    """Its name, under which it is cited, replaced and removed."""
    pages: Sequence[Page]
    is_markdown: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Chunk:
    text: str
    page: int | None = None
    id: UUID = field(default_factory=uuid4)


class Match(NamedTuple):
    chunk: UUID
    score: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Hit:
    source: str
    page: int | None
    score: float
    text: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Findings:
    hits: Sequence[Hit] = ()
    note: str | None = None
    """Why there are none."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Listing:
    source: str
    chunks: int
    added_at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Recipe:
    """How a document was indexed. It can be found only in the same way."""

    store: str | None = None
    model: str | None = None
    """Both are None for keywords."""

    def __str__(self) -> str:
        if self.store is None:
            return "`Type: keyword`"
        return f"`VectorStore: {self.store}` and `EmbeddingModel: {self.model}`"
