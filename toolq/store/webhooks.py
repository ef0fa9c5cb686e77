"""Which ended runs are still to be announced. A run is marked for that when it is accepted."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from toolq.records.runs import END_POSITION, Status
from toolq.records.terms import End
from toolq.store.bodies import item_of
from toolq.store.database import Database
from toolq.store.schema import runs

_DUE_SERVICES = sa.text(
    "SELECT DISTINCT service FROM runs WHERE webhook_due_at <= now() AND ended_at IS NOT NULL"
)
_LEASE = sa.text("""
    UPDATE runs AS run
    SET webhook_due_at = now() + :lease, webhook_attempts = webhook_attempts + 1
    WHERE id = ANY(ARRAY(
        SELECT id FROM runs
        WHERE webhook_due_at <= now() AND ended_at IS NOT NULL AND service = :service
        ORDER BY webhook_due_at LIMIT :most FOR UPDATE SKIP LOCKED
    ))
    RETURNING id::text, status, ended_at, webhook_attempts,
        (SELECT body::text FROM items WHERE run_id = run.id AND position = :end)
""")


@dataclass(frozen=True, kw_only=True, slots=True)
class Announcement:
    run_id: str
    status: Status
    end: End
    ended_at: datetime
    attempt: int


class WebhookStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def list_due_services(self) -> list[str]:
        """Returns the stored names of the services for which a delivery is due."""
        return [row.service for row in await self._database.run(_DUE_SERVICES)]

    async def lease(self, service: str, most: int, lease: timedelta) -> list[Announcement]:
        """Those that are due. Each is due again after the lease, in case this process dies."""
        parameters = {"service": service, "most": most, "lease": lease, "end": END_POSITION}
        return [
            Announcement(
                run_id=row.id,
                status=Status(row.status),
                end=item_of(End.kind, row.body) if row.body else End(),
                ended_at=row.ended_at,
                attempt=row.webhook_attempts,
            )
            for row in await self._database.run(_LEASE, parameters)
        ]

    async def settle(self, run_id: str, again_after: timedelta | None) -> None:
        due = sa.func.now() + again_after if again_after else None
        await self._database.run(
            runs.update()
            .where(runs.c.id == run_id, runs.c.webhook_due_at.is_not(None))
            .values(webhook_due_at=due)
        )
