"""Every constant, operator and function, by name."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from . import arithmetic, counting, powers, trigonometry
from .values import Value

type Operation = Callable[..., Value]


@dataclass(frozen=True, slots=True)
class Function:
    apply: Operation
    parameters: str = "x"
    """As a message shows them. Those in square brackets are optional, and ... allows more."""

    @property
    def fewest(self) -> int:
        return self.parameters.partition("[")[0].count(",") + 1

    @property
    def most(self) -> float:
        return math.inf if "..." in self.parameters else self.parameters.count(",") + 1


CONSTANTS: dict[str, Operation] = {
    "pi": lambda: trigonometry.PI,
    "e": partial(powers.exp, Fraction(1)),
}

_OPERATORS: dict[str, Operation] = {
    "+": arithmetic.add,
    "-": arithmetic.subtract,
    "*": arithmetic.multiply,
    "/": arithmetic.divide,
    "//": arithmetic.floor_divide,
    "mod": arithmetic.remainder,
    "^": powers.power,
    "negate": arithmetic.negate,
    "!": counting.factorial,
    "%": partial(arithmetic.multiply, Fraction(1, 100)),
    "°": trigonometry.radians,
}

FUNCTIONS = {
    "sqrt": Function(powers.sqrt),
    "cbrt": Function(powers.cbrt),
    "pow": Function(powers.power, "x, exponent"),
    "exp": Function(powers.exp),
    "ln": Function(powers.ln),
    "log": Function(powers.log, "x[, base]"),
    "log2": Function(partial(powers.log, base=Fraction(2))),
    "log10": Function(powers.log),
    "sin": Function(trigonometry.sin),
    "cos": Function(trigonometry.cos),
    "tan": Function(trigonometry.tan),
    "asin": Function(trigonometry.asin),
    "acos": Function(trigonometry.acos),
    "atan": Function(trigonometry.atan),
    "atan2": Function(trigonometry.atan2, "y, x"),
    "degrees": Function(trigonometry.degrees),
    "radians": Function(trigonometry.radians),
    "sinh": Function(powers.sinh),
    "cosh": Function(powers.cosh),
    "tanh": Function(powers.tanh),
    "abs": Function(arithmetic.absolute),
    "floor": Function(arithmetic.floor),
    "ceil": Function(arithmetic.ceiling),
    "trunc": Function(arithmetic.truncate),
    "round": Function(arithmetic.round_half_away, "x[, places]"),
    "mod": Function(arithmetic.remainder, "x, divisor"),
    "min": Function(arithmetic.minimum, "x[, ...]"),
    "max": Function(arithmetic.maximum, "x[, ...]"),
    "sum": Function(arithmetic.total, "x[, ...]"),
    "mean": Function(arithmetic.mean, "x[, ...]"),
    "factorial": Function(counting.factorial, "n"),
    "comb": Function(counting.comb, "n, k"),
    "perm": Function(counting.perm, "n, k"),
    "gcd": Function(counting.gcd, "a, b[, ...]"),
    "lcm": Function(counting.lcm, "a, b[, ...]"),
}

OPERATIONS = CONSTANTS | _OPERATORS | {name: entry.apply for name, entry in FUNCTIONS.items()}
