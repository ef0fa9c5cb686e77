"""Finds the services in which a user or a group occurs."""

import sqlalchemy as sa

from toolq.records.limits import Scope
from toolq.store.database import Database

_MAX_RUNS = 10_000
# Ended runs and open runs have separate partial indexes.
_SERVICES = {
    scope: sa.text(f"""
        (
            SELECT service FROM runs WHERE {column} = :subject AND ended_at IS NOT NULL
            ORDER BY id DESC LIMIT {_MAX_RUNS}
        )
        UNION SELECT service FROM runs WHERE {column} = :subject AND ended_at IS NULL
    """)
    for scope, column in ((Scope.USER, "user_id"), (Scope.GROUP, "group_id"))
}


class SubjectStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def list_services(self, scope: Scope, subject: str) -> set[str]:
        """Returns the services of the newest runs of the user or group `subject`."""
        rows = await self._database.run(_SERVICES[scope], {"subject": subject})
        return {row.service for row in rows}
