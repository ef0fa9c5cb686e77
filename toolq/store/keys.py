"""Services and their API keys."""

from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from toolq.errors import AmbiguousServiceError
from toolq.records.keys import (
    DEFAULT_SERVICE,
    KeyInfo,
    Service,
    digest_of,
    find_spellings,
    id_of,
    new_key,
)
from toolq.store.database import Database
from toolq.store.schema import api_keys, services

_key = api_keys.c
_CREATION_LOCK = int.from_bytes(b"toolq-k")


class KeyStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, service: Service) -> str:
        """Returns a new key, which can't be read again. A new service is made on the way."""
        key = new_key()
        row = {"id": id_of(key), "digest": digest_of(key), "is_admin": service.is_admin}
        async with self._database.transaction() as connection:
            await connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_CREATION_LOCK)))
            stored = await connection.scalars(sa.select(services.c.name))
            name = _resolve_name(service.name, {DEFAULT_SERVICE, *stored})
            await connection.execute(insert(services).values(name=name).on_conflict_do_nothing())
            await connection.execute(api_keys.insert().values(service=name, **row))
        return key

    async def services_of(self, digests: list[bytes]) -> list[Service | None]:
        """None for a key that is unknown or revoked."""
        valid = sa.select(api_keys).where(_key.digest.in_(set(digests)), _key.revoked_at.is_(None))
        found = {
            row.digest: Service(name=row.service, is_admin=row.is_admin)
            for row in await self._database.run(valid)
        }
        return [found.get(digest) for digest in digests]

    async def service_names(self) -> set[str]:
        return {
            DEFAULT_SERVICE,
            *(row.name for row in await self._database.run(sa.select(services))),
        }

    async def resolve_service(self, name: str) -> str:
        """Returns the stored spelling of the service `name`, or `name` if there is none."""
        return _resolve_name(name, await self.service_names())

    async def all(self) -> list[KeyInfo]:
        shown = sa.select(*_key["id", "service", "is_admin", "created_at", "revoked_at"])
        rows = await self._database.run(shown.order_by(_key.service, _key.created_at))
        return [KeyInfo(**row._asdict()) for row in rows]

    async def revoke(self, key_id: str) -> bool:
        """False if there is no such key."""
        revoked_at = sa.func.coalesce(_key.revoked_at, sa.func.now())
        update = api_keys.update().where(_key.id == key_id).values(revoked_at=revoked_at)
        return bool(await self._database.run(update.returning(_key.id)))


def _resolve_name(name: str, stored: Iterable[str]) -> str:
    """An older database may have names that differ only in case. They stay separate services."""
    spellings = find_spellings(name, stored)
    if name in spellings or not spellings:
        return name
    if len(spellings) > 1:
        raise AmbiguousServiceError(
            f"{name!r} matches the separate services {', '.join(spellings)}: name one exactly."
        )
    return spellings[0]
