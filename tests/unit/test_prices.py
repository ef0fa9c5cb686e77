from decimal import Decimal

import genai_prices
import pytest
from pydantic import ValidationError

from orchestrator.models.reading import parse_usage
from toolq.config import ModelConfig
from toolq.config.usage import ModelPrice
from toolq.plugin.problems import describe
from toolq.pricing import Prices
from toolq.records.runs import Usage

USAGE = Usage(input_tokens=1000, cached_tokens=400, output_tokens=100, reasoning_tokens=30)
OPENAI, GATEWAY = "https://api.openai.com/v1", "http://127.0.0.1:4000/v1"


def cost(url, model, *, usage=USAGE, tier=None, served=None, configured=None, **server):
    config = ModelConfig.model_validate({"BaseUrl": url, **server})
    return Prices(config, configured or {}).cost_of(model, usage, tier, served_model=served)


def listed(provider, model):
    usage = genai_prices.Usage(input_tokens=1000, cache_read_tokens=400, output_tokens=100)
    return genai_prices.calc_price(usage, model, provider_id=provider).total_price


def test_a_list_price_counts_cached_tokens_at_their_own_rate():
    assert cost(OPENAI, "gpt-4o") == (600 * Decimal("2.5") + 400 * Decimal("1.25") + 1000) / 10**6


@pytest.mark.parametrize(
    ("url", "model", "provider"),
    [
        ("https://openrouter.ai/api/v1", "openai/gpt-4o-mini", "openrouter"),
        ("https://api.mistral.ai/v1", "mistral-large-latest", "mistral"),
        ("https://shop.openai.azure.com/openai/v1", "gpt-4.1", "azure"),
        (GATEWAY, "GPT-4o-2024-08-06", "openai"),
        (GATEWAY, "claude-sonnet-4-5", "anthropic"),
    ],
)
def test_the_price_is_the_servers_or_else_the_sole_makers(url, model, provider):
    assert cost(url, model) == listed(provider, model) > 0


@pytest.mark.parametrize(
    ("url", "model", "server"),
    [
        (OPENAI, "no-such-model", {}),
        (GATEWAY, "deepseek-chat", {}),
        (GATEWAY, "gpt-oss-120b", {}),
        (GATEWAY, "gpt-4o", {"Profile": "vllm"}),
        ("http://127.0.0.1:11434/v1", "gpt-4o", {}),
    ],
)
def test_a_model_that_may_be_self_hosted_has_no_price(url, model, server):
    assert cost(url, model, **server) is None


def test_a_listed_model_without_a_price_is_free_only_if_its_name_says_so():
    assert cost("https://api.cerebras.ai/v1", "qwen-3-coder-480b") is None
    assert (
        cost(
            "https://openrouter.ai/api/v1",
            "deepseek/deepseek-r1:free",
            served="deepseek/deepseek-r1",
        )
        == 0
    )


@pytest.mark.parametrize("typed", ["$0.01", "0,5", "1 cent"])
def test_a_price_that_is_no_number_is_refused_with_an_example(typed):
    with pytest.raises(ValidationError) as refusal:
        ModelPrice.model_validate({"Input": typed, "Output": "1e-3"})
    assert describe(refusal.value) == "Input: must be a plain number, such as 0.25"


def test_the_service_tier_changes_a_list_price():
    assert cost(OPENAI, "gpt-5", tier="flex") < cost(OPENAI, "gpt-5", tier="auto")
    assert cost(OPENAI, "gpt-5", tier="auto") == cost(OPENAI, "gpt-5", tier="odd")


def test_a_list_price_counts_cache_writes_at_their_own_rate():
    usage = Usage(input_tokens=1000, cache_write_tokens=1000)
    assert cost(GATEWAY, "claude-sonnet-4-5", usage=usage) == Decimal("0.00375")


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_list_price_counts_one_hour_cache_writes_at_their_own_rate(is_nested):
    breakdown = {"ephemeral_5m_input_tokens": 600, "ephemeral_1h_input_tokens": 400}
    fields = {"prompt_tokens": 1000, "completion_tokens": 0, "cache_creation_input_tokens": 1000}
    nested = {"prompt_tokens_details": {"cache_creation_token_details": breakdown}}
    fields |= nested if is_nested else {"cache_creation": breakdown}
    usage = parse_usage(fields, "prompt_tokens", "completion_tokens") + Usage()
    expected = (600 * Decimal("3.75") + 400 * 6) / 10**6
    assert cost(GATEWAY, "claude-sonnet-4-5", usage=usage) == expected


def test_a_list_price_counts_image_output_at_its_own_rate():
    details = {"image_tokens": 900, "text_tokens": 100}
    fields = {"input_tokens": 10, "output_tokens": 1000, "output_tokens_details": details}
    usage = parse_usage(fields, "input_tokens", "output_tokens")
    assert cost(OPENAI, "gpt-image-1.5", usage=usage) == Decimal(50 + 900 * 32 + 1000) / 10**6


def test_a_price_is_looked_up_by_served_name_then_sent_name_then_in_the_list():
    served, sent = (ModelPrice.model_validate({"Input": rate, "Output": 0}) for rate in (1, 2))
    configs = [{"gpt-4o": served, "alias": sent}, {"alias": sent}, {}]
    assert [cost(OPENAI, "alias", served="gpt-4o", configured=each) for each in configs] == [
        Decimal("0.001"),
        Decimal("0.002"),
        listed("openai", "gpt-4o"),
    ]
    assert cost(OPENAI, "gpt-4o", served="unlisted") == listed("openai", "gpt-4o")
    assert cost(GATEWAY, "models/gemini-2.5-pro") == listed("google", "gemini-2.5-pro")


def test_the_configs_price_wins_and_may_be_nothing():
    prices = {
        "gpt-4o": ModelPrice.model_validate({"Input": "0.1", "Output": "0.2"}),
        "own": ModelPrice.model_validate({"Input": 0, "Output": 0}),
    }
    assert cost(OPENAI, "gpt-4o", configured=prices) == Decimal("0.00012")
    assert cost(GATEWAY, "own", configured=prices) == 0


def test_a_configured_price_applies_in_any_case():
    configured = {"GPT-4o": ModelPrice.model_validate({"Input": 0, "Output": 10_000})}
    assert cost(OPENAI, "gpt-4O", configured=configured) == 1
