"""Vectors beside their chunks, in Postgres."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from toolq import ToolError

from ..database import SEE_THE_STEPS, Database
from ..records import Match, Vector
from .store import WrongShape, dimensions_of

_LEAST_VERSION = [0, 8]  # For iterative scans.
_LEAST_BREADTH = 400


class Pgvector:
    """Half precision halves the index, and lets it take 4,000 dimensions instead of 2,000."""

    def __init__(self, database: Database, collection: str) -> None:
        self._database = database
        # A table each, since a column has one size of vector. A Collection needs no escapes.
        self._table = f'"kb_vectors:{collection}"'

    async def add(self, vectors: Mapping[UUID, Vector]) -> None:
        await self._prepare(dimensions_of(vectors))
        async with self._database.transaction() as connection:
            await connection.executemany(
                f"INSERT INTO {self._table} VALUES ($1, $2::real[]::halfvec)", vectors.items()
            )

    async def nearest(self, vector: Vector, limit: int) -> list[Match]:
        async with self._database.transaction() as connection:
            # A plain scan would stop early among deleted rows that haven't been vacuumed yet.
            await connection.execute(
                "SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL enable_seqscan = off; "
                f"SET LOCAL hnsw.ef_search = {max(limit, _LEAST_BREADTH)}"
            )
            rows = await connection.fetch(
                f"SELECT chunk, vector <=> $1::real[]::halfvec AS distance FROM {self._table} "
                "ORDER BY distance LIMIT $2",
                vector,
                limit,
            )
        return [Match(chunk, 1 - distance) for chunk, distance in rows]

    async def delete(self, chunks: Sequence[UUID]) -> None:
        """The foreign key sees to it."""

    async def close(self) -> None:
        """It has only the library's connections."""

    async def _prepare(self, dimensions: int) -> None:
        statement = """
            SELECT atttypmod FROM pg_attribute
            WHERE attrelid = to_regclass($1) AND attname = 'vector'
        """
        if rows := await self._database.run(statement, self._table):
            [(found,)] = rows
            if found == dimensions:
                return
            if await self._is_in_use():
                raise WrongShape(f"{found} dimensions", dimensions)
        await self._require_extension()
        async with self._database.transaction() as connection:
            await connection.execute(f"""
                DROP TABLE IF EXISTS {self._table};
                CREATE TABLE {self._table} (
                    chunk uuid PRIMARY KEY REFERENCES kb_chunks ON DELETE CASCADE,
                    vector halfvec({dimensions}) NOT NULL
                );
                CREATE INDEX ON {self._table} USING hnsw (vector halfvec_cosine_ops);
            """)

    async def _is_in_use(self) -> bool:
        statement = f"""
            SELECT FROM {self._table}
            JOIN kb_chunks ON kb_chunks.id = chunk JOIN kb_documents ON kb_documents.id = document
            WHERE is_live LIMIT 1
        """
        return bool(await self._database.run(statement))

    async def _require_extension(self) -> None:
        statement = """
            SELECT FROM pg_extension
            WHERE extname = 'vector' AND string_to_array(extversion, '.')::integer[] >= $1
        """
        if not await self._database.run(statement, _LEAST_VERSION):
            raise ToolError(
                "This database lacks pgvector 0.8 or newer. Have its administrator run "
                "`CREATE EXTENSION vector`, or choose another VectorStore or `Type: keyword`: "
                f"{SEE_THE_STEPS}."
            )
