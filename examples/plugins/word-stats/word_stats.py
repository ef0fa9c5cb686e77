"""A pip package. Its entry point makes every worker that has it installed load it."""

import re
from collections import Counter

from toolq import tool


@tool
def commonest_words(text: str, count: int = 3) -> dict[str, int]:
    """Gives the words that occur most often in a text, and how often."""
    return dict(Counter(re.findall(r"\w+", text.casefold())).most_common(count))
