"""Finds `Exclude` entries that match nothing. A misspelt one would leave its tool available."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from toolq.config.sources import matches_in_any_case
from workers.entries import legal_name
from workers.sources import Source

_MIN_SIMILARITY = 0.8


def find_unmatched_exclusions(
    source: Source, own_names: Sequence[str]
) -> Iterator[tuple[str, str | None]]:
    """Yields each such entry, with the available tool that it probably means, if any."""
    available = [name for name in own_names if source.selection.selects(name)]
    for glob in source.selection.exclude:
        if not any(matches_in_any_case(name, glob) for name in own_names):
            yield glob, next((name for name in available if _may_mean(glob, name, source)), None)


def _may_mean(glob: str, own_name: str, source: Source) -> bool:
    full_name = source.prefix + own_name
    if any(matches_in_any_case(name, glob) for name in (full_name, legal_name(full_name))):
        return True
    text, name = glob.strip("* ").casefold(), own_name.casefold()
    if glob.endswith("*"):
        name = name[: len(text) + 1]
    elif glob.startswith("*"):
        name = name[-len(text) - 1 :]
    return SequenceMatcher(None, text, name).ratio() >= _MIN_SIMILARITY
