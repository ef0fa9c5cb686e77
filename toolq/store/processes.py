"""Which processes are alive."""

from collections.abc import Collection

import sqlalchemy as sa

from toolq.records.processes import Peer, Process, Pulse
from toolq.store.database import Database
from toolq.store.schema import processes

_BEAT = sa.text("""
    WITH beat AS (
        INSERT INTO processes (id, name, pool) VALUES (:id, :name, :pool)
        ON CONFLICT (id) DO UPDATE SET heartbeat_at = now()
    )
    SELECT
        ARRAY(
            SELECT (id::text, pool, heartbeat_at, now() - heartbeat_at)
            FROM processes WHERE id <> :id
        ) AS peers,
        (SELECT sum(extract(epoch FROM published_at))::text FROM catalogs) AS catalog_stamp,
        (SELECT number FROM revisions WHERE topic = 'overrides') AS overrides_revision,
        (SELECT number FROM revisions WHERE topic = 'takings') AS takings_revision,
        (SELECT owner FROM runs WHERE ended_at IS NULL ORDER BY owner LIMIT 1) AS busy_owner
""")

# A process sends no model call 750 ms after its last heartbeat, unless it commits first. So it has
# not sent a planned call whose tool calls were still open by then, and that call isn't charged.
_BURY = sa.text("""
    WITH dead AS (
        DELETE FROM processes WHERE (id, heartbeat_at) IN (
            SELECT * FROM unnest(CAST(:ids AS uuid[]), CAST(:heartbeats AS timestamptz[]))
        )
        RETURNING id, name, heartbeat_at
    ), unsent AS (
        UPDATE model_calls AS call SET attempts = 0, pending_tokens = NULL, pending_cost = NULL
        FROM dead JOIN runs ON runs.owner = dead.id AND runs.ended_at IS NULL
        WHERE call.run_id = runs.id AND call.status = 'running' AND call.started_at IS NULL
            AND EXISTS (
                SELECT FROM tool_calls WHERE run_id = runs.id
                    AND coalesce(ended_at, 'infinity') > dead.heartbeat_at + interval '1 second'
            )
    )
    SELECT name FROM dead
""")

NOTE_A_TAKING = sa.text("""
    INSERT INTO revisions (topic, number) VALUES ('takings', 1)
    ON CONFLICT (topic) DO UPDATE SET number = revisions.number + 1
""")


class ProcessStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def beat(self, process: Process) -> Pulse:
        identity = {"id": process.id, "name": process.name, "pool": process.pool}
        [row] = await self._database.run_heartbeat(_BEAT, identity)
        return Pulse(
            peers=[
                Peer(id=id, pool=pool, heartbeat_at=heartbeat_at, silent_for=silence)
                for id, pool, heartbeat_at, silence in row.peers
            ],
            catalog_stamp=row.catalog_stamp,
            overrides_revision=row.overrides_revision or 0,
            takings_revision=row.takings_revision or 0,
            has_open_runs=row.busy_owner is not None,
        )

    async def bury(self, peers: Collection[Peer]) -> list[str]:
        """Declares dead those that have sent no newer heartbeat. Returns their names."""
        parameters = {
            "ids": [peer.id for peer in peers],
            "heartbeats": [peer.heartbeat_at for peer in peers],
        }
        return [name for (name,) in await self._database.run(_BURY, parameters)]

    async def leave(self, process: Process) -> None:
        await self._database.run(processes.delete().where(processes.c.id == process.id))
