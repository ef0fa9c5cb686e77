"""What a model call costs: by the config, or else by the list that genai-prices ships."""

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from toolq.config import ModelConfig
from toolq.config.usage import ModelPrice
from toolq.records.runs import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_SOLE_MAKERS = ("openai", "anthropic", "google", "x-ai")
"""Only they can run their closed models, so any other server that has one is a gateway."""
_OPEN_WEIGHTS = "gpt-oss"
_FREE_SUFFIX = ":free"
_SAMPLE_USAGE = Usage(input_tokens=1000)


class Prices:
    def __init__(self, server: ModelConfig, configured: Mapping[str, ModelPrice]) -> None:
        self._url = server.url
        self._configured = {name.casefold(): price for name, price in configured.items()}
        self._is_self_hosted = server.habits.is_self_hosted
        self._get_sample_cost = lru_cache(maxsize=256)(
            lambda model: self.cost_of(model, _SAMPLE_USAGE)
        )

    def cost_of(
        self,
        model: str,
        usage: Usage,
        served_tier: str | None = None,
        *,
        served_model: str | None = None,
    ) -> Decimal | None:
        """Return US dollars, or None if no price is known. `model` is the name that was sent."""
        # OpenRouter serves a free variant under the name of the paid model.
        names = [served_model, model] if served_model and not _is_free(model) else [model]
        for name in names:
            if price := self._configured.get(name.casefold()):
                return _compute_configured_cost(price, usage)
        for name in () if self._is_self_hosted else names:
            if (cost := self._compute_list_cost(name, usage, served_tier)) is not None:
                return cost
        return None

    def estimate_input_cost(self, model: str, tokens: int) -> Decimal | None:
        """At the model's base rate, which is cached: a lookup in the price list is slow."""
        sample_cost = self._get_sample_cost(model)
        return sample_cost and sample_cost * tokens / _SAMPLE_USAGE.input_tokens

    def _compute_list_cost(self, model: str, usage: Usage, tier: str | None) -> Decimal | None:
        if not (listed := _listed(self._url, model)):
            return None
        from genai_prices import Usage as Counts

        provider, info = listed
        counts = Counts(
            input_tokens=usage.input_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            cache_write_1h_tokens=usage.cache_write_1h_tokens,
            output_tokens=usage.output_tokens,
            output_image_tokens=usage.output_image_tokens,
        )
        context = {"service_tier": tier} if tier else None
        cost = info.calc_price(counts, provider, price_context=context).total_price
        # The list gives zero also for a model whose tokens it has no price for.
        return cost if cost or _is_free(model) else None


def _compute_configured_cost(price: ModelPrice, usage: Usage) -> Decimal:
    read, written = usage.cached_tokens, usage.cache_write_tokens
    per_million = (
        price.input * (usage.input_tokens - read - written)
        + (price.input if price.cached_input is None else price.cached_input) * read
        + (price.input if price.cache_write is None else price.cache_write) * written
        + price.output * usage.output_tokens
    )
    return per_million / 1_000_000


def _is_free(model: str) -> bool:
    return model.endswith(_FREE_SUFFIX)


@lru_cache(maxsize=1024)
def _listed(url: str, model: str) -> tuple[Provider, ModelInfo] | None:
    from genai_prices.data_snapshot import get_snapshot  # It takes 12 MB, and may not be needed.

    prices, model = get_snapshot(), model.lower().removeprefix("models/")
    with suppress(LookupError):
        try:
            provider = prices.find_provider(None, None, url)
        except LookupError:
            provider = prices.find_provider(model, None, None)
            if provider.id not in _SOLE_MAKERS or _OPEN_WEIGHTS in model:
                return None
        return prices.find_provider_model(model, provider, None, None)
    return None
