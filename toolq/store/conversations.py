"""Conversations. Each holds its own copy of its turns' items, so outlives their responses."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from toolq import jsonio
from toolq.offloading import offload
from toolq.records.calls import Caller
from toolq.records.conversations import Conversation
from toolq.records.items import Item
from toolq.records.transcript import labels, with_new_ids
from toolq.sizes import MEDIUM_SIZE, estimate_size
from toolq.store.bodies import decode_items, encode_body
from toolq.store.database import Database
from toolq.store.schema import conversation_items, conversations

_item = conversation_items.c
_own = conversations.c

# A turn that hasn't ended has no items here yet, but its user and its group count already.
# A metadata write or an added item never counts: its author's permissions must not reach a turn.
_FIND = sa.text("""
    WITH turns AS (
        SELECT nullif(user_id, '') AS user_id, group_id, max(created_at) AS written_at
        FROM conversation_items WHERE conversation_id = :id AND is_turn GROUP BY 1, 2
        UNION ALL
        SELECT user_id, group_id, 'infinity' FROM runs
        WHERE conversation_id = :id AND ended_at IS NULL
    )
    SELECT metadata::text, only_user, owning_group, coalesce(
        (
            SELECT group_id FROM turns
            WHERE user_id = turn_user AND group_id = coalesce(owning_group, group_id)
            ORDER BY written_at DESC LIMIT 1
        ),
        CASE WHEN turn_user = coalesce(kept.user_id, only_user)
            OR kept.user_id IS NULL AND (turn_user IS NULL OR user_count = 0)
        THEN creator_group_id END
    ) AS carried_group
    FROM conversations AS kept, LATERAL (
        SELECT count(user_id), CASE WHEN count(user_id) = 1 THEN min(user_id) END
        FROM (SELECT kept.user_id UNION SELECT user_id FROM turns) AS named
    ) AS users (user_count, only_user), LATERAL (
        SELECT coalesce(CAST(:user AS text), only_user), coalesce(kept.group_id, (
            SELECT coalesce(group_id, inherited_group_id) FROM runs
            WHERE conversation_id = kept.id AND ended_at IS NULL
                AND coalesce(group_id, inherited_group_id) IS NOT NULL
            ORDER BY status = 'queued', created_at LIMIT 1
        ))
    ) AS resolved (turn_user, owning_group)
    WHERE id = :id AND service = :service
""")
_TAKEN_LABELS = sa.text(
    "SELECT label FROM conversation_items WHERE label = ANY(:labels) AND conversation_id = :id"
)
_APPEND = sa.text("""
    WITH longer AS (
        UPDATE conversations
        SET length = length + :count, group_id = coalesce(group_id, :owning_group)
        WHERE id = :id RETURNING id, length
    )
    INSERT INTO conversation_items
        (conversation_id, position, label, is_listed, kind, body, user_id, group_id, is_turn)
    SELECT id, length - :count + place, label, is_listed, kind, convert_from(body, 'UTF8'), :user,
        :group, :is_turn
    FROM longer, unnest(
        CAST(:labels AS text[]), CAST(:listed AS boolean[]),
        CAST(:kinds AS text[]), CAST(:bodies AS bytea[])
    ) WITH ORDINALITY AS item (label, is_listed, kind, body, place)
""")
_EXTEND_IDLE_TIMEOUT = sa.text("SET LOCAL idle_in_transaction_session_timeout = '60s'")


async def allow_offloading(connection: AsyncConnection, size: int) -> None:
    """Keep the transaction open while work on content of `size` waits for its thread."""
    if size >= MEDIUM_SIZE:
        await connection.execute(_EXTEND_IDLE_TIMEOUT)


async def append(
    connection: AsyncConnection,
    conversation: str,
    items: Sequence[Item],
    author: Caller,
    *,
    is_turn: bool = False,
) -> list[Item]:
    """Gives the items as they are stored. Stores none if the conversation has been deleted.

    `user_id` is empty for a turn that names no user, and null for the service's own items.
    The owning group of `author` becomes the conversation's, unless it has one.
    """
    size = estimate_size(items)
    await allow_offloading(connection, size)
    asked = {"id": conversation, "labels": list(filter(None, await offload(size, labels, items)))}
    taken = (await connection.scalars(_TAKEN_LABELS, asked)).all()
    items = await offload(size, with_new_ids, items, taken)
    columns = await offload(size, _build_columns, items)
    authorship = {
        "user": author.user or ("" if is_turn else None),
        "group": author.group,
        "owning_group": author.owning_group,
        "is_turn": is_turn,
    }
    await connection.execute(_APPEND, {"id": conversation, **authorship, **columns})
    return items


def _build_columns(items: Sequence[Item]) -> dict[str, Any]:
    found = labels(items)
    first_with = {label: at for at, label in reversed(list(enumerate(found))) if label}
    return {
        "count": len(items),
        "labels": found,
        "listed": [first_with.get(label) == at for at, label in enumerate(found)],
        "kinds": [item.kind for item in items],
        "bodies": [encode_body(item) for item in items],
    }


class ConversationStore:
    """Only `find` asks whose a conversation is. The rest take an id that it has confirmed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._large_writes = asyncio.Semaphore(2)

    async def create(self, caller: Caller, new: Conversation, items: Sequence[Item]) -> None:
        row = {
            "id": new.id,
            "service": caller.service,
            "user_id": caller.user,
            "creator_group_id": caller.group,
            "metadata": new.metadata,
        }
        async with self._begin_write(items) as connection:
            await connection.execute(conversations.insert(), row)
            await append(connection, new.id, items, caller)

    async def find(self, caller: Caller, id: str) -> Conversation | None:
        parameters = {"id": id, "service": caller.service, "user": caller.user}
        for row in await self._database.run(_FIND, parameters):
            if caller.can_access(row.owning_group):
                return Conversation(
                    id=id,
                    metadata=jsonio.loads(row.metadata),
                    user=row.only_user,
                    carried_group=row.carried_group,
                    group=row.owning_group,
                )
        return None

    async def update(self, caller: Caller, changed: Conversation) -> None:
        """Every writer is recorded, since a later write may keep an earlier one's values."""
        update = conversations.update().values(
            metadata=changed.metadata, group_id=sa.func.coalesce(_own.group_id, caller.group)
        )
        if caller.user:
            others = sa.func.array_remove(_own.metadata_user_ids, caller.user)
            update = update.values(metadata_user_ids=sa.func.array_append(others, caller.user))
        await self._database.run(update.where(_own.id == changed.id))

    async def delete(self, id: str) -> None:
        await self._database.run(conversations.delete().where(_own.id == id))

    async def add_items(self, caller: Caller, id: str, items: Sequence[Item]) -> list[Item]:
        async with self._begin_write(items) as connection:
            return await append(connection, id, items, caller)

    async def items(self, id: str, *only: str) -> list[Item]:
        """In order: all of them, or those that stand and fall with the listed ones named."""
        query = sa.select(_item.kind, _item.body).where(_item.conversation_id == id)
        query = query.where(_item.label.in_(only)) if only else query
        return await decode_items(await self._database.run(query.order_by(_item.position)))

    async def page(
        self, id: str, *, after: str | None, most: int, newest_first: bool
    ) -> list[str] | None:
        """The ids of listed items. None if there is no such item as `after`."""
        listed = _item.conversation_id == id, _item.is_listed
        query = sa.select(_item.label).where(*listed)
        if after is not None:
            named = sa.select(_item.position).where(*listed, _item.label == after)
            places = [place for (place,) in await self._database.run(named)]
            if not places:
                return None
            query = query.where(
                _item.position < min(places) if newest_first else _item.position > max(places)
            )
        order = _item.position.desc() if newest_first else _item.position
        return [label for (label,) in await self._database.run(query.order_by(order).limit(most))]

    async def delete_item(self, id: str, label: str) -> bool:
        deletion = conversation_items.delete().where(
            _item.conversation_id == id, _item.label == label
        )
        return bool(await self._database.run(deletion.returning(_item.position)))

    @asynccontextmanager
    async def _begin_write(self, items: Sequence[Item]) -> AsyncIterator[AsyncConnection]:
        """Large writes must not take every connection."""
        limit = self._large_writes if estimate_size(items) >= MEDIUM_SIZE else nullcontext()
        async with limit, self._database.transaction() as connection:
            yield connection
