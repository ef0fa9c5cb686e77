"""Each pool's catalog. It stays while the pool's workers are away."""

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.dialects.postgresql import insert

from toolq.records.catalog import PoolCatalog
from toolq.store.database import Database
from toolq.store.schema import catalogs, processes

_CATALOG = TypeAdapter(PoolCatalog)


class CatalogStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def publish(self, catalog: PoolCatalog, publisher: str) -> None:
        await self._write(catalog, publisher, replacing=sa.true())

    async def publish_if_orphaned(self, catalog: PoolCatalog, publisher: str) -> None:
        """Only in the place of one whose worker has gone."""
        is_orphaned = catalogs.c.publisher.not_in(sa.select(processes.c.id))
        await self._write(catalog, publisher, replacing=is_orphaned)

    async def all(self) -> list[PoolCatalog]:
        rows = await self._database.run(sa.select(catalogs.c.body).order_by(catalogs.c.pool))
        return [_CATALOG.validate_python(row.body) for row in rows]

    async def _write(
        self, catalog: PoolCatalog, publisher: str, replacing: sa.ColumnElement[bool]
    ) -> None:
        new = insert(catalogs).values(pool=catalog.pool, body=catalog, publisher=publisher)
        changes = {"body": new.excluded.body, "publisher": publisher, "published_at": sa.func.now()}
        await self._database.run(
            new.on_conflict_do_update(index_elements=["pool"], set_=changes, where=replacing)
        )
