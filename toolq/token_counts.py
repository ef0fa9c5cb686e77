"""Parses the `usage` object of a model server's reply. Hosts import it, so it needs no package."""

from collections.abc import Sequence

_MOST_TOKENS = 1 << 31
_ANTHROPIC_NAMES = "cache_read_input_tokens", "cache_creation_input_tokens"
_CACHE_READ_NAMES = "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens"
_CACHE_WRITE_NAMES = "cache_write_tokens", "cache_creation_input_tokens"
_CACHE_WRITE_BREAKDOWN_NAMES = "cache_creation", "cache_creation_token_details"


def parse_token_counts(usage: object, input_name: str, output_name: str) -> dict[str, int] | None:
    """Return the fields of a `Usage`, or None unless the server has really counted.

    `input_name` and `output_name` are the API's names for the counts. No prompt has zero tokens.
    """
    if not isinstance(usage, dict):
        return None
    read, written = _count(usage.get(input_name)), _count(usage.get(output_name))
    if not read or written is None:
        return None
    details = usage.get(f"{input_name}_details")
    cached = _find_count(_CACHE_READ_NAMES, details, usage)
    cache_writes = _find_count(_CACHE_WRITE_NAMES, details, usage)
    output_details = usage.get(f"{output_name}_details")
    reasoning = _find_count(["reasoning_tokens"], output_details)
    rest, cache_total = (
        (_count(usage.get("total_tokens")) or 0) - read - written,
        cached + cache_writes,
    )
    # Anthropic counts the cache beside the input, and some gateways pass that on.
    if not usage.keys().isdisjoint(_ANTHROPIC_NAMES) and (
        cache_total > read or cache_total == rest
    ):
        read, rest = read + cache_total, rest - cache_total
    # xAI and Gemini bill reasoning as output, yet leave it out of all but the total.
    if rest > 0 and (rest == reasoning or (not reasoning and rest != cache_total)):
        written, reasoning = written + rest, rest
    cached = min(cached, read)
    cache_writes, reasoning = min(cache_writes, read - cached), min(reasoning, written)
    return {
        "input_tokens": read,
        "output_tokens": written,
        "cached_tokens": cached,
        "cache_write_tokens": cache_writes,
        "cache_write_1h_tokens": min(_find_1h_cache_writes(details, usage), cache_writes),
        "reasoning_tokens": reasoning,
        "output_image_tokens": min(_find_count(["image_tokens"], output_details), written),
    }


def _find_1h_cache_writes(*sources: object) -> int:
    breakdowns = [
        source.get(name)
        for source in sources
        if isinstance(source, dict)
        for name in _CACHE_WRITE_BREAKDOWN_NAMES
    ]
    return _find_count(["ephemeral_1h_input_tokens"], *breakdowns)


def _find_count(names: Sequence[str], *sources: object) -> int:
    """Return the first positive count under any of the `names` in any of the `sources`, or 0."""
    for source in sources:
        if isinstance(source, dict):
            for name in names:
                if count := _count(source.get(name)):
                    return count
    return 0


def _count(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 <= value < _MOST_TOKENS else None
