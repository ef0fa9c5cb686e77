"""The one row that describes this installation: its salt, and what views need of the config."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from toolq.errors import ConfigError
from toolq.records.limits import QuotaRule
from toolq.store.database import Database
from toolq.store.schema import installation

_zone = installation.c.time_zone
_INVALID_PARAMETER = "22023"
_CITIES = {
    "CET": "Europe/Brussels",
    "MET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "WET": "Europe/Lisbon",
}
"""Postgres reads these zones' names as abbreviations, which have no summer time."""


class InstallationStore:
    salt: bytes
    """For digests of content, so that a reader of the usage tables can't test a guess."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def load(self) -> None:
        [(self.salt,)] = await self._database.run(sa.select(installation.c.salt))

    async def publish(self, time_zone: str, quotas: Sequence[QuotaRule]) -> None:
        time_zone = _CITIES.get(time_zone, time_zone)
        update = installation.update().values(time_zone=time_zone, quotas=quotas)
        try:
            await self._database.run(update.returning(sa.func.timezone(_zone, sa.func.now())))
        except sa.exc.DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) != _INVALID_PARAMETER:
                raise
            raise ConfigError(f"QuotaTimeZone: Postgres doesn't know {time_zone}") from None

    async def wall_clock(self) -> tuple[datetime, str]:
        """The time in the zone whose days count, and that zone's name."""
        now = sa.func.timezone(_zone, sa.func.now())
        [(time, zone)] = await self._database.run(sa.select(now, _zone))
        return time, zone
