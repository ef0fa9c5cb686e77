"""Writes a time by a pattern. Models mix Moment's tokens with Java's, so both are read."""

import re
from datetime import datetime

from toolq import InvalidArguments

_MAX_LENGTH = 200
_ORDINAL_DAY = "Do"

# Each token, as a field of Unicode's date patterns.
_FIELDS = {
    "YYYY": "yyyy",
    "yyyy": "yyyy",
    "y": "y",
    "YY": "yy",
    "yy": "yy",
    "MMMM": "MMMM",
    "MMM": "MMM",
    "MM": "MM",
    "M": "M",
    "DD": "dd",
    "dd": "dd",
    "D": "d",
    "d": "d",
    _ORDINAL_DAY: "d",
    "dddd": "EEEE",
    "EEEE": "EEEE",
    "ddd": "EEE",
    "EEE": "EEE",
    "E": "EEE",
    "HH": "HH",
    "H": "H",
    "hh": "hh",
    "h": "h",
    "A": "a",
    "a": "a",
    "mm": "mm",
    "m": "m",
    "ss": "ss",
    "s": "s",
    "SSS": "SSS",
    "Z": "xxx",
    "XXX": "xxx",
    "ZZ": "xx",
}
_TOKENS = f"Its tokens are {', '.join(_FIELDS)}."

_PIECE = re.compile(
    r"'(?P<quoted>[^']+)' | \[(?P<bracketed>[A-Za-z ]+)\] | (?P<word>[A-Za-z]+) | .",
    re.VERBOSE | re.DOTALL,
)
_RUN = re.compile(rf"{_ORDINAL_DAY}|(.)\1*")
# It has a vowel, and is neither one letter repeated (uuuu) nor some other ordinal (Qo).
_PLAIN_WORD = re.compile(r"T|UTC|GMT|to|(?!(.)\1*$|.o$)(?=.*[AEIOUaeiou])[A-Za-z][a-z]+")


def write(now: datetime, pattern: str, locale: str) -> str:
    _refuse_slips(pattern)
    pieces = [piece for match in _PIECE.finditer(pattern) for piece in _pieces_of(match)]
    if not any(is_token for _, is_token in pieces):
        raise _needs_a_pattern()
    # Babel would round 999.6 ms up to 1000.
    now = now.replace(microsecond=now.microsecond // 1000 * 1000)
    return "".join(_field(now, text, locale) if is_token else text for text, is_token in pieces)


def _refuse_slips(pattern: str) -> None:
    if len(pattern) > _MAX_LENGTH:
        raise InvalidArguments(f"customFormat may have at most {_MAX_LENGTH} characters.")
    if re.search(r"[Hh]:MM|[YyDd][-/.]mm|mm[-/.][YyDd]", pattern):
        raise InvalidArguments("In customFormat, MM is the month and mm is the minute. Swap it.")
    if re.search(r"%-?[A-Za-z]", pattern):
        raise _needs_a_pattern()


def _pieces_of(match: re.Match[str]) -> list[tuple[str, bool]]:
    """Each one's text, and whether it is a token."""
    if not (word := match["word"]):
        return [(match["quoted"] or match["bracketed"] or match[0], False)]
    runs = [run[0] for run in _RUN.finditer(word)]
    # Every letter of "day" is a token, but tokens are seldom joined with none doubled.
    may_be_tokens = len(runs) == 1 or len(runs) < len(word) or word in ("ha", "hA")
    if may_be_tokens and all(run in _FIELDS or run == "T" for run in runs):
        return [(run, run != "T") for run in runs]
    if _PLAIN_WORD.fullmatch(word):
        return [(word, False)]
    raise InvalidArguments(
        f"customFormat can't read {word}. Put plain text in single quotes. {_TOKENS}"
    )


def _field(now: datetime, token: str, locale: str) -> str:
    from babel.dates import format_datetime  # Slow to import.

    text = format_datetime(now, _FIELDS[token], locale=locale)
    if token != _ORDINAL_DAY:
        return text
    if locale.partition("_")[0] != "en":
        raise InvalidArguments(f"Do is English, and the locale is {locale}. Write D instead.")
    return text + (
        "th" if 11 <= now.day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(now.day % 10, "th")
    )


def _needs_a_pattern() -> InvalidArguments:
    return InvalidArguments(
        'The custom format needs a customFormat such as "YYYY-MM-DD HH:mm:ss", with no % codes. '
        + _TOKENS
    )
