"""Reads tokens by this grammar, and refuses what people read in two ways.

sum      = product {("+" | "-") product}
product  = adjacent {("*" | "/" | "//" | "%" | "mod" | "of") adjacent}
adjacent = signed {signed}                   2pi, 2(3 + 4)
signed   = ("+" | "-") signed | power
power    = suffixed ["^" signed | superscript]
suffixed = atom ["!" | "%" | "°"]
atom     = number | constant | name "(" (list | "[" list "]") ")" | "(" sum ")" | "√" atom
list     = sum {"," sum}
"""

import math
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice, takewhile

from toolq import InvalidArguments

from . import expression as build
from .expression import Expression, Form
from .limits import MAX_NESTING
from .operations import CONSTANTS, FUNCTIONS
from .tokens import END, MATH_LOG, REMAINDER, Token, tokenize

_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_ROOTS = {"√": "sqrt", "∛": "cbrt"}
_SUFFIXES = ("!", "%", "°")
_AMBIGUOUS_COMMA = (
    "A comma here is ambiguous. Write decimals with a point (1.5) and thousands with no separator "
    "(1500). Commas separate arguments, as in max(1, 5)."
)


def parse(text: str, allowed_functions: Collection[str]) -> Expression:
    return _Parser(tokenize(text), allowed_functions).whole()


class _Parser:
    def __init__(self, tokens: list[Token], allowed_functions: Collection[str]) -> None:
        self._tokens = deque(tokens)
        self._allowed_functions = allowed_functions
        # One entry per level of nesting: whether a comma may separate arguments there.
        self._levels = [False]

    def whole(self) -> Expression:
        expression = self._sum()
        if self._next is not END:
            raise self._unexpected("an operator")
        return expression

    def _sum(self) -> Expression:
        left = self._product()
        while sign := self._take("+", "-"):
            right = self._product()
            _refuse_ambiguous_term(left, sign, right)
            left = build.joined(left, sign, right)
        return left

    def _product(self) -> Expression:
        left = self._adjacent()
        while sign := self._take("*", "/", "//", REMAINDER.text, "mod", "of"):
            if sign in ("*", "of"):
                left = build.joined(left, "*", self._adjacent())
                continue
            right = self._signed()
            if sign == REMAINDER.text:
                self._refuse_adjacent("a % b")
                left = build.call("mod", [left, right])
                continue
            self._refuse_adjacent(f"a {sign} b")
            if right.form is Form.ANGLE and "°" not in left.text:
                raise InvalidArguments("a / b° is ambiguous. Write (a / b)° or a / (b°).")
            left = build.joined(left, sign, right)
        return left

    def _adjacent(self) -> Expression:
        left = self._signed()
        while self._at_adjacent_factor():
            left = build.joined(left, "*", self._signed())
        return left

    def _signed(self) -> Expression:
        sign = self._take("+", "-")
        if not sign:
            return self._power()
        with self._nested():
            operand = self._signed()
        return build.negated(operand) if sign == "-" else operand

    def _power(self) -> Expression:
        base = self._suffixed()
        if self._next.kind == "superscript":
            return build.power(base, parse(self._tokens.popleft().text, ()))
        if not self._take("^"):
            return base
        with self._nested():
            exponent = self._signed()
        self._refuse_adjacent("a^b")
        return build.power(base, exponent)

    def _suffixed(self) -> Expression:
        atom = self._atom()
        sign = self._take(*_SUFFIXES)
        if sign == "°" and atom.form is Form.CALL:
            raise InvalidArguments(
                "° after a function is ambiguous. Write sin(30°) for an angle in degrees, "
                "or degrees(asin(x)) for a result in degrees."
            )
        return build.suffixed(atom, sign) if sign else atom

    def _atom(self) -> Expression:
        if self._next.kind == "number":
            return self._number()
        if self._next.text in CONSTANTS:
            return build.constant(self._tokens.popleft().text)
        if self._next.kind == "name" or self._next.text == "mod":
            return self._call(self._tokens.popleft().text)
        if sign := self._take(*_ROOTS):
            return self._root(sign)
        if opening := self._take(*_BRACKETS):
            return build.bracketed(self._inside(opening))
        raise self._unexpected("a number")

    def _inside(self, opening: str) -> Expression:
        with self._nested(commas_separate=False):
            inner = self._sum()
        self._expect(_BRACKETS[opening])
        return inner

    def _number(self) -> Expression:
        literal = self._tokens.popleft().text
        if "," in literal and self._levels[-1]:
            raise InvalidArguments(
                f"The comma in {literal} is ambiguous. Write {literal.replace(',', '')} for one "
                f"number, or {literal.replace(',', ', ')} for separate arguments."
            )
        return build.number(literal)

    def _root(self, sign: str) -> Expression:
        self._check_allowed(_ROOTS[sign])
        with self._nested():
            radicand = self._inside("(") if self._take("(") else self._atom()
        if self._at_adjacent_factor() or self._next.text in _SUFFIXES:
            raise InvalidArguments(
                f"It is ambiguous how far {sign} reaches. Write {_ROOTS[sign]}(...) instead."
            )
        return build.call(_ROOTS[sign], [radicand])

    def _call(self, name: str) -> Expression:
        if name == MATH_LOG:
            name = "log" if self._has_several_arguments() else "ln"
        self._check_allowed(name)
        function = FUNCTIONS[name]
        if not self._take("("):
            raise InvalidArguments(f"{name} needs brackets. Write {name}({function.parameters}).")
        is_list = function.most == math.inf and self._at_lone_list()
        if is_list:
            self._expect("[")
        if is_list or function.fewest > 1:
            self._split_lone_number(most=math.inf if is_list else 2)
        with self._nested(commas_separate=function.most > 1):
            arguments = [self._sum()]
            while self._take(","):
                if re.match(r"0\d", self._next.text):  # The 05 of 1,05 is no argument.
                    raise InvalidArguments(_AMBIGUOUS_COMMA)
                arguments.append(self._sum())
        if is_list:
            self._expect("]")
        self._expect(")")
        if not function.fewest <= len(arguments) <= function.most:
            raise InvalidArguments(
                f"{name} got {len(arguments)} argument(s). "
                f"Write {name}({function.parameters}), with a point for decimals."
            )
        return build.call(name, arguments)

    def _split_lone_number(self, most: float) -> None:
        """Reads the commas of gcd(120,360) and sum([120,360]) as separators: one is too few."""
        parts = self._next.text.split(",")
        is_lone = self._next.kind == "number" and self._tokens[1].text in (")", "]")
        if is_lone and len(parts) <= most and not any(part.startswith("0") for part in parts[1:]):
            self._tokens.popleft()
            self._tokens.extendleft(reversed(tokenize(", ".join(parts))[:-1]))

    def _at_lone_list(self) -> bool:
        """Tells sum([1, 2]) from sum([1 + 2] * 3, 4), where the brackets only group."""
        return [token.text for depth, token in self._ahead() if not depth] == ["[", "]"]

    def _has_several_arguments(self) -> bool:
        inside = takewhile(lambda ahead: ahead[0] > 0, islice(self._ahead(), 1, None))
        return any(depth == 1 and "," in token.text for depth, token in inside)

    def _ahead(self) -> Iterator[tuple[int, Token]]:
        """The tokens up to the end of this level, each with the count of brackets around it."""
        depth = 0
        for token in self._tokens:
            depth -= token.text in _BRACKETS.values()
            if depth < 0:
                return
            yield depth, token
            depth += token.text in _BRACKETS

    def _check_allowed(self, name: str) -> None:
        if name in self._allowed_functions:
            return
        if name in FUNCTIONS:
            problem = f"The function {name} is not allowed here."
        elif close := get_close_matches(name.rpartition(".")[2], self._allowed_functions, n=1):
            problem = f"Unknown name {name!r}. Did you mean {close[0]}?"
        else:
            problem = f"Unknown name {name!r}. Variables and units are not supported."
        raise InvalidArguments(
            f"{problem} Constants: {', '.join(CONSTANTS)}. "
            f"Functions: {', '.join(self._allowed_functions) or 'none'}."
        )

    def _at_adjacent_factor(self) -> bool:
        # Never a number: "2 3" is more likely 23, or a lost sign, than 6.
        return self._next.kind == "name" or self._next.text in (*_BRACKETS, *_ROOTS)

    def _refuse_adjacent(self, pattern: str) -> None:
        if not self._at_adjacent_factor():
            return
        if self._next.kind == "name" and self._next.text not in CONSTANTS:
            self._check_allowed(self._next.text)
        raise InvalidArguments(
            f"A product with no * is ambiguous after {pattern}. "
            f"Write ({pattern}) * c or {pattern.removesuffix('b')}(b * c)."
        )

    @contextmanager
    def _nested(self, *, commas_separate: bool | None = None) -> Iterator[None]:
        if len(self._levels) > MAX_NESTING:
            raise InvalidArguments(
                f"The expression is nested too deeply: the limit is {MAX_NESTING} levels. "
                "Calculate it in parts."
            )
        self._levels.append(self._levels[-1] if commas_separate is None else commas_separate)
        yield
        self._levels.pop()

    @property
    def _next(self) -> Token:
        return self._tokens[0]

    def _take(self, *signs: str) -> str | None:
        return self._tokens.popleft().text if self._next.text in signs else None

    def _expect(self, sign: str) -> None:
        if not self._take(sign):
            raise self._unexpected(f"an operator or {sign!r}")

    def _unexpected(self, expected: str) -> InvalidArguments:
        if self._next is END:
            return InvalidArguments(f"The expression ends too early: expected {expected}.")
        if self._next.text == ",":
            return InvalidArguments(_AMBIGUOUS_COMMA)
        if self._next.kind == "number":
            return InvalidArguments(
                f"An operator is missing before {self._next.text}. Write * to multiply, and each "
                "number with no spaces and at most one point."
            )
        return InvalidArguments(f"Expected {expected} but found {self._next.text!r}.")


def _refuse_ambiguous_term(left: Expression, sign: str, right: Expression) -> None:
    if right.form is Form.MODULO:
        raise InvalidArguments(
            f"a {sign} b mod c is ambiguous. Write (a {sign} b) mod c or a {sign} (b mod c)."
        )
    # Both readings of 1 + 5% agree, and 10% + 5% means percentage points.
    if right.form is Form.PERCENTAGE and left.text != "1" and left.form is not Form.PERCENTAGE:
        raise InvalidArguments(
            f"'{sign} {right.text}' is ambiguous: a percentage of what? Write "
            f"x * (1 {sign} {right.text}) to change x by it, "
            f"or x {sign} ({right.text}) for plain hundredths."
        )
