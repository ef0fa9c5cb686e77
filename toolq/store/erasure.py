"""Erases the content of one response, or all of one user's. Usage stays."""

from collections.abc import Awaitable, Callable

import sqlalchemy as sa

from toolq.ids import NIL_ID
from toolq.records.runs import TERMS_POSITION, Status
from toolq.records.state import StateAddress, StateScope
from toolq.store.closing import HAS_NO_LIVE_WRITER, erase
from toolq.store.database import Database
from toolq.store.groups import RUN_OWNING_GROUP, format_group_filter
from toolq.store.pruning import AT_ONCE, deleting

_IN_GROUP = format_group_filter("group_id")
_WROTE_METADATA = "metadata_user_ids @> ARRAY[CAST(:user AS text)]"
_RUNS = sa.text(f"""
    SELECT id::text, ended_at IS NULL AS is_open,
        EXISTS (SELECT FROM items WHERE run_id = id AND position = {TERMS_POSITION}) AS has_content
    FROM runs WHERE user_id = :user AND service = :service AND id > CAST(:after AS uuid)
        AND {format_group_filter(RUN_OWNING_GROUP)}
    ORDER BY runs.id LIMIT {AT_ONCE}
""")
# What a tool has kept can't be told apart by user, so a conversation's state goes whole.
_DROP_STATES_OF_RUNS = sa.text(f"""
    DELETE FROM states WHERE {_IN_GROUP} AND key = ANY(ARRAY(
        SELECT state_key FROM tool_calls WHERE run_id = ANY(:ids) AND attempts > 0
            AND state_key::json ->> 2 = '{StateScope.CONVERSATION}'
    ))
""")
_DROP_OWN_STATES = sa.text(f"""
    DELETE FROM states WHERE key > :prefix AND key < :prefix || '-' AND {_IN_GROUP}
        AND key::json ->> 2 = '{StateScope.USER}' AND key::json ->> 3 = :user
""")
# A turn that failed has left no items, and an old one may have left no run.
_LOCK_CONVERSATIONS = sa.text(f"""
    SELECT id, {_IN_GROUP} AS is_accessible FROM conversations
    WHERE service = :service AND id = ANY(ARRAY(
        SELECT conversation_id FROM conversation_items WHERE user_id = :user
        UNION SELECT conversation_id FROM runs WHERE user_id = :user
        UNION SELECT id FROM conversations WHERE user_id = :user OR {_WROTE_METADATA}
    ))
    ORDER BY id FOR UPDATE
""")
# A conversation from before migration 0005 may have turns of several groups.
_DROP_TURNS = sa.text(f"""
    DELETE FROM conversation_items AS item USING conversations AS kept
    WHERE kept.id = ANY(:ids) AND conversation_id = kept.id AND item.user_id = :user
        AND {format_group_filter("coalesce(item.group_id, kept.group_id)")}
""")
# The metadata goes if the user created the conversation, wrote the metadata or alone has turns.
_CLEAR_METADATA = sa.text(f"""
    UPDATE conversations AS kept
    SET metadata = '{{}}', metadata_user_ids = NULL, user_id = nullif(user_id, :user),
        creator_group_id = CASE WHEN user_id IS DISTINCT FROM :user THEN creator_group_id END
    WHERE id = ANY(:ids) AND (
        user_id = :user OR {_WROTE_METADATA} OR id IN (
            SELECT conversation_id FROM conversation_items WHERE user_id = :user AND is_turn
            UNION SELECT conversation_id FROM runs WHERE user_id = :user
        ) AND NOT EXISTS (
            SELECT FROM conversation_items
            WHERE conversation_id = kept.id AND is_turn AND nullif(user_id, '') <> :user
        )
    )
""")
# What the service has put into a conversation that was this user's alone is about this user.
_DROP_DESERTED_CONVERSATIONS = sa.text("""
    DELETE FROM conversations AS kept
    WHERE id = ANY(:ids) AND user_id IS NULL AND metadata_user_ids IS NULL
        AND NOT EXISTS (
            SELECT FROM conversation_items WHERE conversation_id = kept.id AND user_id IS NOT NULL
        )
        AND NOT EXISTS (SELECT FROM runs WHERE conversation_id = kept.id AND ended_at IS NULL)
""")
_SERVICES = sa.text(f"""
    SELECT service FROM runs WHERE user_id = :user
    UNION SELECT service FROM conversations WHERE user_id = :user OR {_WROTE_METADATA}
    ORDER BY service
""")
# A conversation keeps its own state, as it keeps its copy of the turn.
_REMOVE_STATE_WRITER = sa.text("""
    UPDATE states SET writer_run_ids = array_remove(writer_run_ids, CAST(:id AS uuid))
    WHERE key = ANY(ARRAY(SELECT state_key FROM tool_calls WHERE run_id = CAST(:id AS uuid)))
        AND CAST(:id AS uuid) = ANY(writer_run_ids)
        AND key::json ->> 3 IS DISTINCT FROM (
            SELECT 'conv_' || conversation_id FROM runs WHERE id = CAST(:id AS uuid)
        )
    RETURNING key
""")
# A user's or a global state stays reachable, so what unstored or pruned runs wrote must stay too.
_DROP_STATES_WITHOUT_WRITERS = sa.text(f"""
    DELETE FROM states WHERE key = ANY(:keys) AND (
        writer_run_ids = '{{}}' OR (key::json ->> 2 = 'conversation' AND {HAS_NO_LIVE_WRITER})
    )
""")


class Eraser:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def services_with(self, user: str) -> list[str]:
        return [row.service for row in await self._database.run(_SERVICES, {"user": user})]

    async def erase_response(self, run_id: str) -> None:
        """Erase an ended run's content, and each state that it leaves without a live writer."""
        async with self._database.transaction() as connection:
            if keys := list(await connection.scalars(_REMOVE_STATE_WRITER, {"id": run_id})):
                await connection.execute(
                    _DROP_STATES_WITHOUT_WRITERS, {"keys": keys, "ids": [run_id]}
                )
            await erase(connection, [run_id])

    async def user(
        self,
        service: str,
        user: str,
        abort: Callable[[str, Status], Awaitable[object]],
        *,
        group: str | None = None,
    ) -> int:
        """Cancels any run of theirs that is under way. Gives how many runs had content.

        With a `group`, what belongs to other groups stays.
        """
        whose, after, count = {"service": service, "user": user, "group": group}, NIL_ID, 0
        while runs := await self._database.run(_RUNS, {**whose, "after": after}):
            ids = [run.id for run in runs]
            for run in reversed(runs):  # Or each queued turn would start as the one before ends.
                if run.is_open:
                    await abort(run.id, Status.CANCELLED)
            async with deleting(self._database) as connection:
                await connection.execute(_DROP_STATES_OF_RUNS, {"ids": ids, "group": group})
                await erase(connection, ids)
            after, count = ids[-1], count + sum(run.has_content for run in runs)

        prefix = StateAddress.key_prefix(service)
        async with deleting(self._database) as connection:
            await connection.execute(_DROP_OWN_STATES, {**whose, "prefix": prefix})
            joined = (await connection.execute(_LOCK_CONVERSATIONS, whose)).all()
            accessible = {"ids": [row.id for row in joined if row.is_accessible], "user": user}
            await connection.execute(_CLEAR_METADATA, accessible)
            await connection.execute(_DROP_TURNS, {**whose, "ids": [row.id for row in joined]})
            await connection.execute(_DROP_DESERTED_CONVERSATIONS, accessible)
        return count
