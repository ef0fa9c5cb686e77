"""The knowledge base's four operations: add, list, remove and search."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from toolq import InvalidArguments, ToolError

from .chunking import chunks_of
from .database import Database
from .index import Index
from .keywords import KeywordIndex
from .records import Chunk, Document, Findings, Listing, Recipe
from .settings import KnowledgeSettings
from .shelf import Shelf
from .vectors import VectorIndex

_ADDED_AT_ONCE = 100
_DELETED_AT_ONCE = 1000  # Pinecone's limit.
_MOST_MATCHES = 1000  # pgvector's.


class Library:
    def __init__(self, settings: KnowledgeSettings) -> None:
        self._settings = settings
        self._database = Database()
        self._shelf = Shelf(self._database, settings.collection)
        self._index: Index = (
            KeywordIndex(self._database, settings.collection)
            if settings.type == "keyword"
            else VectorIndex(self._database, settings)
        )

    def split(self, document: Document) -> list[Chunk]:
        return chunks_of(document, self._settings.chunk_bytes or self._index.chunk_bytes)

    async def add(
        self, source: str, chunks: Sequence[Chunk], progress: Callable[[int], None] = lambda _: None
    ) -> None:
        """Replaces the source, whole or not at all. `progress` is told how many more are done."""
        async with self._shelf.writing():
            contents = await self._shelf.contents()
            if contents and contents.recipe != self._index.recipe:
                raise self._built_otherwise(contents.recipe)
            draft = await self._shelf.draft(source, chunks, self._index.recipe)
            for batch in _batches(chunks, _ADDED_AT_ONCE):
                await self._index.add(batch)
                progress(len(batch))
            await self._shelf.publish(source, draft)
            await self._sweep()

    async def listings(self) -> list[Listing]:
        return await self._shelf.listings()

    async def remove(self, sources: Sequence[str]) -> None:
        async with self._shelf.writing():
            contents = await self._shelf.contents()
            # Deleting needs no model, so a collection of another model can be cleared.
            if contents and contents.recipe.store != self._index.recipe.store:
                raise self._built_otherwise(contents.recipe)
            await self._shelf.hide(sources)
            await self._sweep()

    async def search(self, query: str) -> Findings:
        if not query.strip():
            raise InvalidArguments("The query is blank. Say what to look for.")
        if not (contents := await self._shelf.contents()):
            return Findings(note="The knowledge base is empty. `toolq kb add` fills it.")
        if contents.recipe != self._index.recipe:
            raise self._built_otherwise(contents.recipe)

        wanted, threshold = self._settings.max_results, self._settings.score_threshold
        threshold = self._index.threshold if threshold is None else threshold
        # Hidden chunks take up places, as do those that a store is slow to forget.
        limit = min(2 * wanted + contents.hidden_chunks, _MOST_MATCHES)
        hits = await self._shelf.hits(await self._index.search(query, limit))
        hits = [replace(hit, score=round(hit.score, 3)) for hit in hits[:wanted]]
        if good := [hit for hit in hits if hit.score >= threshold]:
            return Findings(hits=good)
        if not hits:
            return Findings(note="Nothing matches. Other words may.")
        return Findings(
            note=f"Nothing is close enough: the best passage scores {hits[0].score:g}, "
            f"and ScoreThreshold is {threshold:g}."
        )

    async def aclose(self) -> None:
        await self._index.close()
        await self._database.close()

    async def _sweep(self) -> None:
        """Also clears away what an interrupted writer left."""
        for batch in _batches(await self._shelf.hidden_chunks(), _DELETED_AT_ONCE):
            await self._index.delete(batch)
        await self._shelf.discard_hidden()

    def _built_otherwise(self, built: Recipe) -> ToolError:
        return ToolError(
            f"The collection {self._settings.collection} was built with {built}, but the config "
            f"has {self._index.recipe}. Set that back, or name a new Collection and add the "
            "files again."
        )


def _batches[Member](members: Sequence[Member], size: int) -> Iterator[Sequence[Member]]:
    return (members[start : start + size] for start in range(0, len(members), size))
