"""Finds the words of a text, with no dictionary and no model.

Chinese, Japanese and Korean are read as overlapping pairs of characters, which finds every word
of two characters or more, wherever it begins.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

_UNSPACED = "\u3005\u3007\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_RUN = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|[^\W_{_UNSPACED}]{{1,64}}")
# Hard wrapping and PDFs break a line in the middle of a word.
_WRAP = re.compile(rf"(?<=[{_UNSPACED}]) *\n *(?=[{_UNSPACED}])")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")


def words_to_seek(query: str) -> list[str]:
    return [word for run in _runs(query) for word in _pairs(run) or [run[0]]]


def words_to_index(text: str) -> list[str]:
    """With single characters too, for a query that is just one."""
    return [word for run in _runs(text) for word in (*_pairs(run), *(run["unspaced"] or [run[0]]))]


def _runs(text: str) -> Iterator[re.Match[str]]:
    plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
    return _RUN.finditer(_WRAP.sub("", plain))


def _pairs(run: re.Match[str]) -> list[str]:
    return ["".join(pair) for pair in pairwise(run["unspaced"] or "")]
