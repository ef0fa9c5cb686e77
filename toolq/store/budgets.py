"""Reservations against budgets. An amount is in the unit of its budget.

A reservation is charged by the statement that deletes it, so it is charged exactly once.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from toolq.batching import Batcher
from toolq.records.limits import BudgetReservation, Settlement
from toolq.store.database import Database
from toolq.store.direct import Direct

_LOCK = int.from_bytes(b"toolq-b")
_CHARGE = """
    INSERT INTO quota_use (key, used)
    SELECT key, sum(amount) FROM settled GROUP BY key HAVING sum(amount) > 0 ORDER BY key
    ON CONFLICT (key) DO UPDATE SET used = quota_use.used + excluded.used
"""
SETTLE_CTES = f"""settled AS (
    DELETE FROM budget_reservations WHERE id = ANY(:settled_ids)
    RETURNING key,
        (CAST(:settled_amounts AS bigint[]))[array_position(:settled_ids, id)] AS amount
), charged AS ({_CHARGE})"""
_SETTLE = sa.text(f"WITH {SETTLE_CTES} SELECT")
_SETTLE_ORPHANS = sa.text(f"""
    WITH settled AS (
        DELETE FROM budget_reservations WHERE owner NOT IN (SELECT id FROM processes)
        RETURNING key, default_amount AS amount
    ) {_CHARGE}
""")
# One statement, so that an amount which is being settled counts as either reserved or spent.
_BALANCES = sa.text("""
    SELECT key, coalesce((SELECT used FROM quota_use WHERE key = budget.key), 0) AS spent,
        reservations.*
    FROM unnest(CAST(:keys AS text[])) AS budget (key), LATERAL (
        SELECT coalesce(sum(max_amount), 0)::bigint AS reserved,
            array_agg(id::text) FILTER (WHERE id = ANY(:ids)) AS granted_ids
        FROM budget_reservations WHERE key = budget.key
    ) AS reservations
""")
_INSERT = sa.text("""
    INSERT INTO budget_reservations (id, key, owner, max_amount, default_amount)
    SELECT * FROM unnest(
        CAST(:ids AS uuid[]), CAST(:keys AS text[]), CAST(:owners AS uuid[]),
        CAST(:max_amounts AS bigint[]), CAST(:default_amounts AS bigint[])
    )
""")


class _ReserveRequest(NamedTuple):
    reservation: BudgetReservation
    limits: Mapping[str, int]


class BudgetStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        # One batcher for both, so that a settlement can't overtake its reservation.
        self._requests = Batcher(self._process_requests)

    async def reserve(
        self, reservation: BudgetReservation, limits: Mapping[str, int]
    ) -> dict[str, int]:
        """Reserve against every key of `limits` if spent plus reserved is below each limit.

        Returns the spent amount of each budget that has no capacity: none on success.
        """
        return await self._requests.submit(_ReserveRequest(reservation, limits))

    async def settle(self, settlement: Settlement) -> None:
        """For work that has no step to commit its settlement with."""
        await self._requests.submit(settlement)

    async def settle_orphans(self) -> None:
        """Release the reservations of dead processes, and charge each its `default_amount`."""
        await self._database.run(_SETTLE_ORPHANS)

    async def _process_requests(
        self, requests: list[_ReserveRequest | Settlement]
    ) -> list[dict[str, int]]:
        reservations = [each for each in requests if isinstance(each, _ReserveRequest)]
        settlements = [each for each in requests if isinstance(each, Settlement)]
        async with self._database.in_turn(_LOCK) as connection:
            results = iter(await _reserve_all(connection, reservations) if reservations else ())
            if settlements:
                await connection.run(_SETTLE, build_settle_parameters(settlements))
        return [{} if isinstance(each, Settlement) else next(results) for each in requests]


def build_settle_parameters(settlements: Sequence[Settlement]) -> dict[str, list[Any]]:
    return {
        "settled_ids": [settlement.reservation_id for settlement in settlements],
        "settled_amounts": [settlement.amount for settlement in settlements],
    }


async def _reserve_all(connection: Direct, requests: list[_ReserveRequest]) -> list[dict[str, int]]:
    keys = list({key for request in requests for key in request.limits})
    ids = [request.reservation.id for request in requests]
    balances = await connection.run(_BALANCES, {"keys": keys, "ids": ids})
    spent = {row.key: row.spent for row in balances}
    reserved = Counter({row.key: row.reserved for row in balances})
    # By an earlier try whose commit went unconfirmed.
    granted_ids = {id for row in balances for id in row.granted_ids or ()}
    results: list[dict[str, int]] = []
    rows: list[tuple[str, str, str, int, int]] = []
    for (id, owner, max_amount, default_amount), limits in requests:
        if id in granted_ids:
            results.append({})
            continue
        full = {key: spent[key] for key in limits if spent[key] + reserved[key] >= limits[key]}
        results.append(full)
        if not full:
            reserved.update(dict.fromkeys(limits, max_amount))
            rows += [(id, key, owner, max_amount, default_amount) for key in limits]
    if rows:
        names = "ids", "keys", "owners", "max_amounts", "default_amounts"
        await connection.run(_INSERT, dict(zip(names, zip(*rows, strict=True), strict=True)))
    return results
