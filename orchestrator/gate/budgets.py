"""Reserves a model call's upper bound against its budgets, and waits while others block it."""

import asyncio
from collections.abc import Callable
from functools import partial
from weakref import WeakValueDictionary

from orchestrator.gate.quotas import Quota
from toolq.background import persist
from toolq.records.limits import BudgetReservation, Settlement
from toolq.store.budgets import BudgetStore

_POLL_SECONDS = 0.05


class Budgets:
    def __init__(self, store: BudgetStore) -> None:
        self._store = store
        self._queues = WeakValueDictionary[str, asyncio.Lock]()
        """By the key of a budget that has waiters. Only the first of them polls Postgres."""

    async def reserve(
        self, reservation: BudgetReservation, get_budgets: Callable[[], list[Quota]]
    ) -> None:
        """Return once the reservation is committed. Raises Refusal if a budget is spent.

        `get_budgets` is called for each try, since an override or the day may change meanwhile.
        """
        try_reserve = partial(self._try_reserve, reservation, get_budgets)
        queued_keys = [budget.key for budget in get_budgets() if budget.key in self._queues]
        key = queued_keys[-1] if queued_keys else await try_reserve()
        while key:
            async with self._queues.setdefault(key, asyncio.Lock()):
                while (blocking_key := await try_reserve()) == key:  # noqa: ASYNC110
                    await asyncio.sleep(_POLL_SECONDS)
            key = blocking_key

    async def release(self, reservation: BudgetReservation) -> None:
        await persist(partial(self._store.settle, Settlement(reservation.id, 0)))

    async def _try_reserve(
        self, reservation: BudgetReservation, get_budgets: Callable[[], list[Quota]]
    ) -> str | None:
        """Return the key of the narrowest budget that reservations fill, or None on success."""
        budgets = {budget.key: budget for budget in get_budgets()}
        limits = {key: budget.most for key, budget in budgets.items()}
        spent_by_key = await persist(partial(self._store.reserve, reservation, limits))
        for key, spent in spent_by_key.items():
            budgets[key].require_room(spent)
        return next(reversed(spent_by_key), None)
