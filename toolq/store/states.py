"""Exports and loads tool state. Calls read it with their claim, and write it with their result."""

from collections.abc import Iterable, Sequence
from copy import replace

import sqlalchemy as sa

from toolq.offloading import offload
from toolq.records.calls import Caller
from toolq.records.state import StateAddress, StateScope, StoredState
from toolq.sizes import estimate_size
from toolq.store.bodies import body_of
from toolq.store.database import Database
from toolq.store.groups import build_group_filter, format_group_filter, format_state_group
from toolq.store.schema import states

_STORED_GROUP = format_state_group("states.key", "states.group_id")
_OWNING_GROUP = sa.literal_column(_STORED_GROUP, sa.Text)
_GROUP_BEFORE_LOAD = format_state_group(
    "loaded.key", "(SELECT group_id FROM states WHERE key = loaded.key)"
)
_LOAD_STATES = sa.text(f"""
    INSERT INTO states (key, body, version, group_id)
    SELECT key, body::json, 1, group_id
    FROM unnest(CAST(:keys AS text[]), CAST(:bodies AS text[]), CAST(:groups AS text[]))
        AS loaded (key, body, group_id)
    WHERE {format_group_filter(_GROUP_BEFORE_LOAD)}
    ON CONFLICT (key) DO UPDATE
        SET body = excluded.body, version = states.version + 1, updated_at = now(),
            group_id = coalesce(excluded.group_id, states.group_id), writer_run_ids = NULL
        WHERE {format_group_filter("states.group_id")}
    RETURNING key
""")


class ForeignStateError(Exception):
    """A state belongs to another group than the caller's."""


class StateStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def export(
        self, caller: Caller, name: str | None, *, owner: str | None, after: str, most: int
    ) -> dict[StateAddress, StoredState]:
        """A page of the states that `caller` can access, in the order of their keys."""
        prefix = StateAddress.key_prefix(caller.service, name)
        query = sa.select(states.c.key, states.c.body, _OWNING_GROUP.label("group_id")).where(
            states.c.key > max(after, prefix),
            states.c.key < f"{prefix}-",
            build_group_filter(_OWNING_GROUP, caller.group),
        )
        if owner is not None:
            query = query.where(sa.cast(states.c.key, sa.JSON)[3].as_string() == owner)
        rows = await self._database.run(query.order_by(states.c.key).limit(most))
        return {
            StateAddress.from_key(row.key): StoredState(body=row.body, group=row.group_id)
            for row in rows
        }

    async def load(self, caller: Caller, loaded: Sequence[tuple[StateAddress, StoredState]]) -> int:
        """Replace them all at once, or raise ForeignStateError and replace none.

        Return their number. A call that is running on an old one won't write over it.
        """
        values = await self._resolve_keys(caller, loaded)
        keys = sorted(values)  # In one order, or two loads could deadlock.
        texts = await offload(
            estimate_size(values), lambda: [body_of(values[key].body) for key in keys]
        )
        columns = {"keys": keys, "bodies": texts, "groups": [values[key].group for key in keys]}
        async with self._database.transaction() as connection:
            written = await connection.execute(_LOAD_STATES, {**columns, "group": caller.group})
            if len(written.all()) < len(keys):
                raise ForeignStateError
        return len(keys)

    async def delete(self, caller: Caller, addresses: Iterable[StateAddress]) -> None:
        keys = [address.key for address in addresses]
        is_accessible = build_group_filter(states.c.group_id, caller.group)
        await self._database.run(states.delete().where(states.c.key.in_(keys), is_accessible))

    async def _resolve_keys(
        self, caller: Caller, loaded: Sequence[tuple[StateAddress, StoredState]]
    ) -> dict[str, StoredState]:
        """Return the states by key. A user's state gets its per-group key where a call would.

        The exception is a `caller` with no group, which moves a stored state to the loaded group.
        """
        per_group_keys: dict[tuple[str, str | None], str] = {
            (address.key, state.group): replace(address, group=state.group).key
            for address, state in loaded
            if address.scope is StateScope.USER and state.group and not address.group
        }
        stored_groups: dict[str, str | None] = {}
        if per_group_keys:
            keys = [*(key for key, _ in per_group_keys), *per_group_keys.values()]
            query = sa.select(states.c.key, states.c.group_id).where(states.c.key.in_(keys))
            stored_groups = {row.key: row.group_id for row in await self._database.run(query)}
        resolved: dict[str, StoredState] = {}
        # A state with no group has no per-group key, so it takes its key first.
        for address, state in sorted(loaded, key=lambda pair: pair[1].group is not None):
            key = address.key
            if (per_group_key := per_group_keys.get((key, state.group))) and (
                per_group_key in stored_groups
                or not caller.can_access(stored_groups.get(key))
                or resolved.get(key, state).group != state.group
            ):
                key = per_group_key
            resolved[key] = state
        return resolved
