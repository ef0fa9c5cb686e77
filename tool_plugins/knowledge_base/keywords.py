"""Finds chunks by the words that they share with a query, in plain Postgres."""

import math
from collections.abc import Sequence
from itertools import accumulate
from uuid import UUID

from .database import Database
from .records import Chunk, Match, Recipe
from .words import words_to_index, words_to_seek

_CANDIDATES = 2000
# A term is a word's English stem. Stop words have none, and other scripts stay as they are.
_TABLES = """
    CREATE TABLE kb_terms (
        chunk uuid PRIMARY KEY REFERENCES kb_chunks ON DELETE CASCADE,
        collection text NOT NULL,
        counts jsonb NOT NULL
    );
    CREATE INDEX ON kb_terms USING gin (counts) WITH (gin_pending_list_limit = 512);
    CREATE TABLE kb_frequencies (
        collection text,
        term text,
        chunks integer NOT NULL,
        PRIMARY KEY (collection, term)
    );
"""
_ADD = """
    WITH added AS (
        INSERT INTO kb_terms
        SELECT chunk, $1, (
            SELECT coalesce(jsonb_object_agg(term, count), '{}') FROM (
                SELECT term, count(*)
                FROM string_to_table(words, ' ') word, unnest(ts_lexize('english_stem', word)) term
                GROUP BY term
            ) counted
        )
        FROM unnest($2::uuid[], $3::text[]) AS given (chunk, words)
        RETURNING counts
    )
    INSERT INTO kb_frequencies
    SELECT $1, term, count(*) FROM added, jsonb_object_keys(counts) term GROUP BY term
    ON CONFLICT (collection, term) DO UPDATE SET chunks = kb_frequencies.chunks + excluded.chunks
"""
_DELETE = """
    WITH deleted AS (DELETE FROM kb_terms WHERE chunk = ANY($2) RETURNING counts),
    fewer AS (SELECT term, count(*) FROM deleted, jsonb_object_keys(counts) term GROUP BY term)
    UPDATE kb_frequencies SET chunks = chunks - count FROM fewer
    WHERE collection = $1 AND kb_frequencies.term = fewer.term
"""
_RAREST_FIRST = """
    SELECT term, chunks, (SELECT sum(chunks) FROM kb_documents WHERE collection = $1) AS total
    FROM kb_frequencies
    WHERE collection = $1 AND term = ANY(ARRAY(
        SELECT unnest(ts_lexize('english_stem', word)) FROM unnest($2::text[]) word
    ))
    ORDER BY chunks
"""
# BM25, less its correction for length, which chunks of one size don't need.
_RANK = """
    SELECT chunk, (
        SELECT sum(weight * (1 - 1.2 / (1.2 + (counts -> term)::float8)))
        FROM unnest($3::text[], $4::float8[]) AS sought (term, weight)
    ) AS score
    FROM kb_terms WHERE collection = $1 AND counts ?| $2
    ORDER BY score DESC LIMIT $5
"""


class KeywordIndex:
    recipe = Recipe()
    threshold = 0.0
    chunk_bytes = 800

    def __init__(self, database: Database, collection: str) -> None:
        self._database = database
        self._collection = collection

    async def add(self, chunks: Sequence[Chunk]) -> None:
        if not await self._database.has_table("kb_terms"):
            async with self._database.transaction() as connection:
                await connection.execute(_TABLES)
        words = [" ".join(words_to_index(chunk.text)) for chunk in chunks]
        await self._database.run(_ADD, self._collection, [chunk.id for chunk in chunks], words)

    async def search(self, query: str, limit: int) -> list[Match]:
        """Scores are shares of the best one."""
        known = await self._database.run(_RAREST_FIRST, self._collection, words_to_seek(query))
        if not known:
            return []
        terms = [row["term"] for row in known]
        weights = [math.log1p(row["total"] / row["chunks"]) for row in known]
        # All terms count in a score, but only the rarer ones make a chunk worth scoring.
        reach = accumulate(row["chunks"] for row in known)
        rare = terms[: sum(chunks <= _CANDIDATES for chunks in reach) or 1]
        async with self._database.transaction() as connection:
            # The planner takes any `?|` to match many rows.
            await connection.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
            ranked = await connection.fetch(_RANK, self._collection, rare, terms, weights, limit)
        return [Match(chunk, score / ranked[0]["score"]) for chunk, score in ranked]

    async def delete(self, chunks: Sequence[UUID]) -> None:
        if await self._database.has_table("kb_terms"):
            async with self._database.transaction() as connection:
                await connection.execute(_DELETE, self._collection, chunks)
                await connection.execute("DELETE FROM kb_frequencies WHERE chunks = 0")

    async def close(self) -> None:
        """It has only the library's connections."""
