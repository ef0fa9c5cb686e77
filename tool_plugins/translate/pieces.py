"""Cuts a text into pieces that a provider takes, and puts their translations in their places.

Line breaks and indents are taken from the original, so no provider can lose one.
"""

import re
from collections.abc import Iterator, Sequence

_STRIPPED_LINE = re.compile(r"\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
# From the best place for a cut to the worst. Each matches up to the last such place.
_CUTS = [
    re.compile(r".*(?:[.!?][\"'”’)]*(?=\s)|[。！？][”’」』）]*(?=.))"),
    re.compile(r".*(?:[,;:](?=\s)|[，；：、](?=.))"),
    re.compile(r".*\S(?=\s)"),
]


def spans_of(text: str, longest: int) -> Iterator[slice]:
    """They hold all but white space, and none holds a line break."""
    position = 0
    while line := _STRIPPED_LINE.search(text, position):
        position = line.start() + len(_first_piece(line[0], longest))
        yield slice(line.start(), position)


def _first_piece(line: str, longest: int) -> str:
    if len(line) <= longest:
        return line
    # The one character more tells whether a word ends right at the limit.
    cuts = (cut.match(line[: longest + 1]) for cut in _CUTS)
    return next((cut[0] for cut in cuts if cut), line[:longest])


def batches_of(pieces: Sequence[str], *, most: int, longest: int) -> Iterator[list[str]]:
    """Each has at most `most` pieces, and `longest` characters with a line break between them."""
    batch: list[str] = []
    length = 0
    for piece in pieces:
        if batch and (len(batch) == most or length + len(piece) > longest):
            yield batch
            batch, length = [], 0
        batch.append(piece)
        length += len(piece) + 1
    if batch:
        yield batch


def spliced(text: str, spans: Sequence[slice], translations: Sequence[str], *, joint: str) -> str:
    """`joint` goes between pieces that had nothing between them, as Chinese sentences have."""
    parts, position = [], 0
    for span, translation in zip(spans, translations, strict=True):
        between = text[position : span.start]
        parts += [between or (joint if position else ""), translation]
        position = span.stop
    return "".join([*parts, text[position:]])
