"""Prices and stores the model calls that tools report."""

import asyncio
import random
from collections.abc import Collection, Mapping
from decimal import Decimal
from functools import partial

from toolq.background import persist, run_job
from toolq.config import ModelConfig
from toolq.config.usage import ModelPrice
from toolq.plugin.usage import UsageReport
from toolq.pricing import Prices
from toolq.records.results import Outcome
from toolq.records.runs import ModelCall, Status, Usage
from toolq.store.runs import RunStore

_MIN_ROUND = -(1 << 31)


class ModelUsageRecorder:
    def __init__(self, store: RunStore, prices: Mapping[str, ModelPrice]) -> None:
        self._store = store
        self._prices = prices

    async def record(
        self, tool_call_id: str, reports: Collection[UsageReport], outcome: Outcome
    ) -> None:
        """Logs a failure instead of raising it, so that the tool's result is still committed.

        The insert also charges the caller's token budgets, by the trigger `made_by_tool`.
        """

        async def store_calls() -> None:
            # In a thread, since the first lookup loads the price list.
            calls = await asyncio.to_thread(
                lambda: [self._build_call(report, outcome) for report in reports]
            )
            await persist(partial(self._store.add_tool_model_calls, tool_call_id, calls))

        await run_job(store_calls)

    def _build_call(self, report: UsageReport, outcome: Outcome) -> ModelCall:
        usage, status = _build_usage(report), Status.COMPLETED
        if report.state == "sent":
            status = Status.CANCELLED if outcome == Outcome.CANCELLED else Status.FAILED
        return ModelCall(
            # Random, since the workers of one run share no counter.
            round=random.randrange(_MIN_ROUND, 0),
            model=report.model,
            status=status,
            usage=None if report.is_estimate else usage,
            estimate=usage if report.is_estimate else None,
            cost=self._compute_cost(report, usage) if usage else None,
        )

    def _compute_cost(self, report: UsageReport, usage: Usage) -> Decimal | None:
        try:
            server = ModelConfig.model_validate({"BaseUrl": report.base_url})
        except ValueError:
            server = ModelConfig()
        return Prices(server, self._prices).cost_of(
            report.model, usage, report.served_tier, served_model=report.served_model
        )


def _build_usage(report: UsageReport) -> Usage | None:
    """Limits each count to the total that includes it, since a plugin may send any numbers."""
    if report.input_tokens is None:
        return None
    cached_tokens = min(report.cached_tokens, report.input_tokens)
    cache_write_tokens = min(report.cache_write_tokens, report.input_tokens - cached_tokens)
    return Usage(
        input_tokens=report.input_tokens,
        output_tokens=report.output_tokens,
        cached_tokens=cached_tokens,
        cache_write_tokens=cache_write_tokens,
        cache_write_1h_tokens=min(report.cache_write_1h_tokens, cache_write_tokens),
        reasoning_tokens=min(report.reasoning_tokens, report.output_tokens),
        output_image_tokens=min(report.output_image_tokens, report.output_tokens),
    )
