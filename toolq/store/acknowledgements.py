"""Records that a client has used a run's id, which proves that it won't retry that request.

The record is the absence of `request_digest`, by which a retry finds the run. A run with an
idempotency key keeps its digest, to which later requests with that key are compared.
"""

from contextlib import suppress

import sqlalchemy as sa

from toolq.errors import Unavailable
from toolq.records.runs import Run
from toolq.store.database import Database

ACKNOWLEDGE_PREVIOUS_RUNS = """acknowledged AS (
    UPDATE runs SET request_digest = NULL WHERE id = ANY(ARRAY(
        SELECT id FROM runs AS run
        WHERE id = ANY(:previous_runs) AND request_digest IS NOT NULL AND idempotency_key IS NULL
            AND (background OR EXISTS (SELECT FROM tool_calls WHERE run_id = run.id))
        FOR NO KEY UPDATE SKIP LOCKED
    ))
)"""
"""A part of the first commit of the runs that continue them."""

# It doesn't wait for the WAL flush: losing it costs a 409 at most.
_ACKNOWLEDGE = sa.text("""
    UPDATE runs SET request_digest = NULL WHERE id = :id AND request_digest IS NOT NULL
    RETURNING set_config('synchronous_commit', 'off', true)
""")


async def acknowledge_run(database: Database, run: Run) -> None:
    """Writes once for each run. A read of the run succeeds even if this write can't."""
    if run.handling.request_digest and not run.handling.idempotency_key:
        with suppress(Unavailable):
            await database.run(_ACKNOWLEDGE, {"id": run.id})
