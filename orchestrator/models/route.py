"""A run's way to an answer: retries, a shorter history, and then the next model."""

import asyncio
import logging
import random
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from copy import replace
from datetime import timedelta
from decimal import Decimal

from orchestrator.models import Prompt, Reply, Text
from orchestrator.models.attempt import Attempt
from orchestrator.models.endpoint import Endpoint
from orchestrator.models.failures import ModelError, Remedy
from orchestrator.models.history import size_of, trimmed, with_results_cut
from toolq.offloading import offload
from toolq.records.items import Item
from toolq.records.results import Result

log = logging.getLogger(__name__)
_SHORT_RESULT = 2000
_FIRST_PAUSE, _LONGEST_BACKOFF = timedelta(milliseconds=400), timedelta(seconds=8)
_LONGEST_WAIT, _LONGEST_WAIT_WITH_A_FALLBACK = timedelta(seconds=60), timedelta(seconds=5)


class Route:
    """A run that has fallen back stays with that model, which knows its own reasoning."""

    def __init__(self, stops: list[tuple[Endpoint, str]]) -> None:
        self._stops = stops
        self._limits = stops[0][0].config
        self.turns_left_out = 0

    @property
    def model(self) -> str:
        return self._stops[0][1]

    @property
    def provider(self) -> str:
        return self._stops[0][0].config.habits.provider

    @property
    def takes_images(self) -> bool:
        return any(endpoint.takes_images for endpoint, _ in self._stops)

    def estimate_input_cost(self, tokens: int) -> Decimal | None:
        endpoint, model = self._stops[0]
        return endpoint.prices.estimate_input_cost(model, tokens)

    async def reply(self, prompt: Prompt) -> AsyncGenerator[Attempt | Text | Reply]:
        """Yield each attempt before it is sent, any text, and then the reply.

        After text has been yielded, a failure is final.
        """
        retries = 0
        while True:
            (endpoint, model), has_spoken = self._stops[0], False
            attempt = await offload(prompt.size, self.prepare_attempt, prompt)
            yield attempt
            try:
                async with aclosing(endpoint.ask(attempt)) as pieces:
                    async for piece in pieces:
                        has_spoken = True
                        yield piece
                return
            except ModelError as error:
                if has_spoken or asyncio.get_running_loop().time() >= prompt.deadline:
                    raise
                if endpoint.dialect.learns_from(error, model) or (
                    prompt.may_trim
                    and await offload(prompt.size, self._shorten, error, attempt.prompt.items)
                ):
                    continue
                if (pause := self._pause_before_retry(error, retries, prompt)) is not None:
                    retries += 1
                    await asyncio.sleep(pause)
                elif error.remedy is not Remedy.NONE and self._stops[1:]:
                    self._stops, retries = self._stops[1:], 0
                    self._limits = self._stops[0][0].config
                    log.warning("%s failed with %s, so %s is asked", model, error.code, self.model)
                else:
                    raise

    def prepare_attempt(self, prompt: Prompt) -> Attempt:
        """Return the request for the current model, with the items fitted to its limits."""
        endpoint, model = self._stops[0]
        items = with_results_cut(prompt.items, self._limits)
        if prompt.may_trim:
            items, self.turns_left_out = trimmed(items, self._limits.max_history_chars)
        return endpoint.prepare_attempt(model, replace(prompt, items=items))

    def _shorten(self, error: ModelError, sent: Sequence[Item]) -> bool:
        """By old turns while there are any, and then by the results of this one."""
        if error.remedy is not Remedy.SHORTER_HISTORY:
            return False
        room, longest = (
            size_of(sent) * 2 // 3,
            max((len(item.content) for item in sent if isinstance(item, Result)), default=0),
        )
        if trimmed(list(sent), room)[1]:
            self._limits = self._limits.model_copy(update={"max_history_chars": room})
        elif longest > _SHORT_RESULT:
            self._limits = self._limits.model_copy(update={"max_result_chars": longest // 2})
        else:
            return False
        return True

    def _pause_before_retry(self, error: ModelError, retries: int, prompt: Prompt) -> float | None:
        if error.remedy is not Remedy.RETRY or retries >= self._stops[0][0].config.retries:
            return None
        backoff = min(_FIRST_PAUSE * 2**retries, _LONGEST_BACKOFF) * random.uniform(0.75, 1.25)
        pause = backoff if error.retry_after is None else error.retry_after
        longest = _LONGEST_WAIT_WITH_A_FALLBACK if self._stops[1:] else _LONGEST_WAIT
        time_left = prompt.deadline - asyncio.get_running_loop().time()
        is_worth_it = (
            error.retry_after is None or pause <= longest
        ) and pause.total_seconds() < time_left
        return pause.total_seconds() if is_worth_it else None
