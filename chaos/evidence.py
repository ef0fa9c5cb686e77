"""What toolq's tables say after a trial, beside what the tools saw."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from chaos import stores
from chaos.ledger import Effect, effects_in
from chaos.trial import Trial
from chaos.waiting import eventually

_REQUEST = "(SELECT body->>'content' FROM items WHERE run_id = {} AND position = 1) AS request"
"""A request's name is the first input item of its run."""
_RUNS = f"SELECT {_REQUEST.format('runs.id')}, status, epoch, ended_at FROM runs"
_TOOL_CALLS = f"""
    SELECT {_REQUEST.format("call.run_id")},
        id::text, user_id, tool, status, outcome, attempts, idempotent,
        body->>'outcome' AS outcome_told, body->>'content' AS content
    FROM tool_calls AS call
    LEFT JOIN items ON items.run_id = call.run_id AND items.position = result_position
"""
_MODEL_CALLS = f"""
    SELECT {_REQUEST.format("model_calls.run_id")}, user_id, round, status, attempts,
        input_tokens - coalesce(estimated_input_tokens, 0) AS input_tokens,
        output_tokens - coalesce(estimated_output_tokens, 0) AS output_tokens,
        input_tokens + output_tokens AS tokens_with_estimates,
        extract(epoch FROM ended_at)::float AS ended_at
    FROM model_calls
"""
_DRAWS_CHARGED = "SELECT used FROM quota_usage_today WHERE tool = 'draw'"
_TOKENS_CHARGED = "SELECT user_id, used FROM quota_usage_today WHERE tool IS NULL"
_LIVE_RESERVATIONS = "SELECT key FROM budget_reservations WHERE owner IN (SELECT id FROM processes)"
_TALLIES = "SELECT key::json->>3 AS user_id, (body->'state'->>'count')::int AS count FROM states"


@dataclass(frozen=True, kw_only=True)
class Evidence:
    trial: Trial
    effects: list[Effect]
    runs: list[Any]
    tool_calls: list[Any]
    model_calls: list[Any]
    tallies: dict[str, int]
    """By user."""
    draws_charged: int
    tokens_charged: dict[str, int]
    """By user."""
    reserved_keys: list[str]
    logs: dict[str, list[str]]
    """The lines of each orchestrator and worker."""

    @classmethod
    async def gathered(cls, trial: Trial) -> Self:
        site = trial.site
        query = partial(stores.query, site.postgres)
        with suppress(TimeoutError):  # The checks name the runs that never end.
            await eventually(lambda: query("SELECT FROM runs HAVING every(ended_at IS NOT NULL)"))
            await eventually(lambda: query(f"SELECT WHERE NOT EXISTS ({_LIVE_RESERVATIONS})"))
        return cls(
            trial=trial,
            runs=await query(_RUNS),
            tool_calls=await query(_TOOL_CALLS),
            model_calls=await query(_MODEL_CALLS),
            tallies=dict(await query(_TALLIES)),
            draws_charged=sum(used for (used,) in await query(_DRAWS_CHARGED)),
            tokens_charged=dict(await query(_TOKENS_CHARGED)),
            reserved_keys=[key for (key,) in await query(_LIVE_RESERVATIONS)],
            effects=effects_in(site.folder),
            logs={
                part.name: part.log.read_text().splitlines()
                for part in (*site.orchestrators, *site.workers)
            },
        )

    def starts(self) -> list[Effect]:
        """Each time that a tool began to run."""
        return [effect for effect in self.effects if effect.event != "tick"]


def grouped[T, Key: Hashable](
    things: Iterable[T], key: Callable[[T], Key]
) -> defaultdict[Key, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups
