"""How much of each quota is used, and the admins' overrides."""

from collections.abc import Collection
from dataclasses import asdict

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from toolq.records.limits import Account, Override, Scope
from toolq.store.database import Database
from toolq.store.schema import overrides, revisions

USE_OF_KEYS = sa.text("SELECT key, used FROM quota_use WHERE key = ANY(:keys)")
# Every heartbeat reads this number, so that a change is in force everywhere within a second.
_ANNOUNCE = (
    insert(revisions)
    .values(topic="overrides", number=1)
    .on_conflict_do_update(index_elements=["topic"], set_={"number": revisions.c.number + 1})
)
_EXPIRED = overrides.c.expires_at <= sa.func.now()


class LimitStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def used(self, keys: Collection[str]) -> dict[str, int]:
        return {
            row.key: row.used for row in await self._database.run(USE_OF_KEYS, {"keys": list(keys)})
        }

    async def overrides(self) -> list[Override]:
        current = sa.select(overrides).where(_EXPIRED.is_not(True)).order_by(*overrides.primary_key)
        return [
            Override(
                account=Account(row.meter, Scope(row.scope), row.service, row.subject),
                quota=row.quota,
                expires_at=row.expires_at,
            )
            for row in await self._database.run(current)
        ]

    async def set(self, override: Override) -> None:
        """In the place of any other of its kind for the same account."""
        terms = {"quota": override.quota, "expires_at": override.expires_at}
        new = insert(overrides).values(
            **asdict(override.account), is_block=override.quota is None, **terms
        )
        async with self._database.transaction() as connection:
            await connection.execute(_ANNOUNCE)
            await connection.execute(overrides.delete().where(_EXPIRED))
            await connection.execute(
                new.on_conflict_do_update(constraint=overrides.primary_key, set_=terms)
            )

    async def clear(self, account: Account) -> bool:
        """Takes back its quota and its block. False if it had neither."""
        async with self._database.transaction() as connection:
            await connection.execute(_ANNOUNCE)
            return bool(
                (await connection.execute(overrides.delete().filter_by(**asdict(account)))).rowcount
            )
