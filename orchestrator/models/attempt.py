"""One request to a model server, and the tokens that it may use and has used."""

from dataclasses import dataclass
from decimal import Decimal

from orchestrator.models import Prompt, Reply
from orchestrator.models.reading import Reader
from orchestrator.models.tokens import ContentSize, measure_items
from toolq.config import ModelConfig
from toolq.pricing import Prices
from toolq.records.runs import Usage

_OUTPUT_LIMITS = "max_completion_tokens", "max_tokens"
_MAX_OUTPUT_LIMIT = 1 << 31


@dataclass(slots=True)
class Attempt:
    model: str
    prompt: Prompt
    input_size: ContentSize
    config: ModelConfig
    prices: Prices
    reader: Reader | None = None
    """Set when the request is sent."""
    was_rejected: bool = False
    """Whether it failed before the model could process it, so that it isn't billed."""
    reply: Reply | None = None

    @property
    def max_tokens(self) -> int:
        """An upper bound of its input and output tokens together."""
        limits = [
            limit
            for limit in map(self.prompt.parameters.get, _OUTPUT_LIMITS)
            if isinstance(limit, int) and 0 < limit < _MAX_OUTPUT_LIMIT
        ]
        return self.input_size.max_tokens + max(limits, default=self.config.max_output_tokens)

    def estimate_usage(self) -> Usage | None:
        """Return the usage so far, from the text's size where the server has reported none.

        Returns None if the request didn't reach the model.
        """
        reader = self.reader
        if not reader or self.was_rejected:
            return None
        output_tokens = ContentSize(reader.output_bytes).estimated_tokens
        if reader.usage:  # Of an unfinished response, so it may be a running total.
            uncounted = 0 if reader.has_ended else output_tokens - reader.usage.output_tokens
            return reader.usage + Usage(output_tokens=max(uncounted, 0))
        if self.reply:
            output_tokens = max(output_tokens, measure_items(self.reply.calls).estimated_tokens)
        return Usage(input_tokens=self.input_size.estimated_tokens, output_tokens=output_tokens)

    def compute_cost(self, usage: Usage) -> Decimal | None:
        assert self.reader
        return self.prices.cost_of(
            self.model, usage, self.reader.served_tier, served_model=self.reader.served_model
        )
