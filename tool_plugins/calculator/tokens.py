"""Splits text into tokens, each in one plain spelling."""

import re
from dataclasses import dataclass
from typing import Literal, cast

from toolq import InvalidArguments

from .limits import MAX_CHARACTERS

Kind = Literal["number", "name", "superscript", "sign", "end"]


@dataclass(frozen=True, slots=True)
class Token:
    kind: Kind
    text: str


END = Token("end", "")
REMAINDER = Token("sign", "% as a remainder")
MATH_LOG = "math.log"
"""The one name that keeps its prefix: in Python and JavaScript its base is e, not 10."""

# Not NFKC, which turns 2² into 22.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_LOOKALIKES = {"*": "×✕✖·⋅∙∗", "/": "÷∕", "-": "−–‐‑﹣", "°": "º˚", "[": "【", "]": "】"}
_PLAIN = _FULL_WIDTH | {
    ord(lookalike): ord(sign) for sign, others in _LOOKALIKES.items() for lookalike in others
}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_SYNONYMS = {
    "sign": {"**": "^", "x": "*", "deg": "°", "degree": "°", "degrees": "°"},
    "name": {
        "π": "pi",
        "arcsin": "asin",
        "arccos": "acos",
        "arctan": "atan",
        "lg": "log10",
        "avg": "mean",
        "average": "mean",
        "fabs": "abs",
    },
}

_TOKEN = re.compile(
    r"""
      (?P<number>
        (?: [1-9]\d{0,2} (?:,\d{3})+ (?!\d) (?:\.\d*)?  |  \d+ (?:\.\d*)?  |  \.\d+ )
        (?: e[-+]?\d+ )?
      )
    | (?P<superscript> [⁻⁺]? [⁰¹²³⁴⁵⁶⁷⁸⁹]+ )
    | (?P<sign>
        \*\* | // | [-+*/^%!°√∛,()\[\]{}]
        | x (?=\ ?[\d(])  # 3 x 4, but not the variable in 2x - 3
        | (?: mod | of | deg(?:rees?)? (?!\ ?\() ) (?![a-z])
      )
    | (?P<name> π | [a-z_][a-z_\d]* (?:\.[a-z][a-z\d]*)? )
    | (?P<stray> \S )
    """,
    re.VERBOSE | re.ASCII,
)

# Text that would split into sound tokens with a meaning that its writer didn't intend.
_MISREADINGS = {
    r"\b0(x[\da-f]|b[01]|o[0-7])": "Only decimal numbers are read. For a product, write *.",
    r"\b\d{4}-(0\d-\d\d|\d\d-0\d)\b": "This looks like a date, and only numbers are read.",
    r"\d( e[-+]|e [-+]|e[-+] )\d": "A space beside e is ambiguous. Write 2e-3, or 2 * e - 3.",
    r"! ?!": "n!! is ambiguous. Write (n!)!, or the product n * (n - 2) * ... in full.",
    r"[⁰¹²³⁴⁵⁶⁷⁸⁹]√": "A superscript before √ is ambiguous. Write x^(1/n), or put * before √.",
}
_HINTS = {
    "=": "Equations and comparisons are not solved: send one side at a time.",
    "|": "For an absolute value, write abs(x).",
    "\\": "Write plain text, not LaTeX.",
    ":": "For a ratio, write /.",
}


def tokenize(text: str) -> list[Token]:
    """The tokens of `text`, then `END`. A `%` that isn't `REMAINDER` is a percentage."""
    if len(text) > MAX_CHARACTERS:
        raise InvalidArguments(
            f"The expression is too long: the limit is {MAX_CHARACTERS} characters. "
            "Calculate it in parts."
        )
    plain = " ".join(text.translate(_PLAIN).lower().split()).lstrip("= ").rstrip("=? ")
    if not plain:
        raise InvalidArguments("The expression is empty. Send one such as 2 * (3 + 4).")
    for pattern, message in _MISREADINGS.items():
        if re.search(pattern, plain):
            raise InvalidArguments(message)
    return [*map(_token, _TOKEN.finditer(plain)), END]


def _token(match: re.Match[str]) -> Token:
    kind, text = str(match.lastgroup), match[0]
    if kind == "stray":
        hint = _HINTS.get(text, "Use digits, + - * / ^, brackets and functions, with no units.")
        raise InvalidArguments(f"Can't read {text!r}. {hint}")
    if text == "%" and _is_remainder(match.string[: match.start()], match.string[match.end() :]):
        return REMAINDER
    if text != MATH_LOG:
        text = text.removeprefix("math.")
    spelling = _SYNONYMS.get(kind, {}).get(text, text)
    return Token(cast(Kind, kind), spelling.translate(_SUPERSCRIPTS))


def _is_remainder(before: str, after: str) -> bool:
    """Tells the % of `10 % 3` from that of `10% * 3`, by what follows it and by its spacing."""
    spaced = before.endswith(" ")
    if re.match(r" ?- ?[\d.]+ ?%(?! ?[\d(])", after):  # 20% - 5%
        return False
    if re.match(r" ?-", after):
        if not spaced and after.startswith(" - "):  # 10% - 3
            return False
        if spaced and re.match(r" -\S", after):  # 10 % -3
            return True
    elif not re.match(r" ?(?!of|x|mod)[a-z\d.(\[{π√∛]", after):  # No operand follows.
        return False
    elif spaced or not before[-1:].isdigit() or after[0].isdigit():  # Not 15% 80, nor 15%(80).
        return True
    raise InvalidArguments(
        "% is ambiguous here. Write a mod b for a remainder, or (a%) for a percentage."
    )
