"""A collection's documents and their text, in Postgres, whichever index finds them.

Only a live document is ever shown. A new version stays hidden until all of it is indexed, and an
old one until the index has dropped it. So a replacement is atomic on a store with no transactions.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from uuid import UUID, uuid4

from .database import Database, Row
from .records import Chunk, Hit, Listing, Match, Recipe

_WRITERS_LOCK = int.from_bytes(b"toolq_kb")
_TABLES = """
    CREATE TABLE kb_documents (
        id uuid PRIMARY KEY,
        collection text NOT NULL,
        source text NOT NULL,
        store text,
        model text,
        chunks integer NOT NULL,
        is_live boolean NOT NULL DEFAULT false,
        added_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON kb_documents (collection, is_live, source);
    CREATE TABLE kb_chunks (
        id uuid PRIMARY KEY,
        document uuid NOT NULL REFERENCES kb_documents ON DELETE CASCADE,
        page integer,
        text text NOT NULL
    );
    CREATE INDEX ON kb_chunks (document);
"""


@dataclass(frozen=True, kw_only=True, slots=True)
class Contents:
    recipe: Recipe
    hidden_chunks: int


class Shelf:
    def __init__(self, database: Database, collection: str) -> None:
        self._database = database
        self._collection = collection

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """Writers take turns, so whatever is hidden when one is done can be thrown away."""
        async with self._database.transaction() as turn:
            await turn.execute("SELECT pg_advisory_xact_lock($1)", _WRITERS_LOCK)
            if not await self._exists():
                async with self._database.transaction() as connection:
                    await connection.execute(_TABLES)
            yield

    async def contents(self) -> Contents | None:
        """None if no document is live."""
        statement = """
            SELECT store, model, (
                SELECT coalesce(sum(chunks), 0) FROM kb_documents
                WHERE collection = $1 AND NOT is_live
            )
            FROM kb_documents WHERE collection = $1 AND is_live LIMIT 1
        """
        if not (await self._exists() and (rows := await self._run(statement))):
            return None
        [(store, model, hidden)] = rows
        return Contents(recipe=Recipe(store=store, model=model), hidden_chunks=hidden)

    async def listings(self) -> list[Listing]:
        statement = """
            SELECT source, chunks, added_at FROM kb_documents
            WHERE collection = $1 AND is_live ORDER BY source
        """
        return (
            [Listing(**row) for row in await self._run(statement)] if await self._exists() else []
        )

    async def hits(self, matches: Sequence[Match]) -> list[Hit]:
        """For those of live documents, the best first."""
        statement = """
            SELECT source, page, score, text
            FROM unnest($2::uuid[], $3::float8[]) AS matches (id, score)
            JOIN kb_chunks USING (id)
            JOIN kb_documents ON kb_documents.id = document
            WHERE kb_chunks.id = ANY($2) AND collection = $1 AND is_live
            ORDER BY score DESC, source, page
        """
        ids, scores = [match.chunk for match in matches], [match.score for match in matches]
        return [Hit(**row) for row in await self._run(statement, ids, scores)]

    async def draft(self, source: str, chunks: Sequence[Chunk], recipe: Recipe) -> UUID:
        statement = """
            WITH document AS (
                INSERT INTO kb_documents (collection, id, source, store, model, chunks)
                VALUES ($1, $2, $3, $4, $5, cardinality($6::uuid[]))
            )
            INSERT INTO kb_chunks (document, id, page, text)
            SELECT $2, * FROM unnest($6, $7::integer[], $8::text[])
        """
        document = uuid4()
        columns = zip(*((chunk.id, chunk.page, chunk.text) for chunk in chunks), strict=True)
        await self._run(statement, document, source, recipe.store, recipe.model, *columns)
        return document

    async def publish(self, source: str, draft: UUID) -> None:
        """In the place of the source's last version."""
        await self._run(
            "UPDATE kb_documents SET is_live = (id = $3) WHERE collection = $1 AND source = $2",
            source,
            draft,
        )

    async def hide(self, sources: Sequence[str]) -> None:
        await self._run(
            "UPDATE kb_documents SET is_live = false WHERE collection = $1 AND source = ANY($2)",
            sources,
        )

    async def hidden_chunks(self) -> list[UUID]:
        statement = """
            SELECT kb_chunks.id FROM kb_chunks JOIN kb_documents ON kb_documents.id = document
            WHERE collection = $1 AND NOT is_live
        """
        return [row["id"] for row in await self._run(statement)]

    async def discard_hidden(self) -> None:
        await self._run("DELETE FROM kb_documents WHERE collection = $1 AND NOT is_live")

    async def _exists(self) -> bool:
        return await self._database.has_table("kb_documents")

    async def _run(self, statement: str, *arguments: object) -> list[Row]:
        """`$1` is the collection."""
        return await self._database.run(statement, self._collection, *arguments)
