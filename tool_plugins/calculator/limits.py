"""What keeps the work of one call small."""

from toolq import InvalidArguments

MAX_CHARACTERS = 2000
MAX_NESTING = 50

MAX_EXPONENT = 4000
"""Every value but zero, on the way or at the end, lies between 1e-4000 and 1e4000."""

FULL_PRECISION = MAX_EXPONENT + 1000
"""The digits of the last attempt: enough to notice the smallest value beside an ordinary one."""
MAX_OPERATIONS_AT_FULL_PRECISION = 50


class TooLarge(InvalidArguments):
    def __init__(self) -> None:
        super().__init__(
            f"A value is too large: the limit is {MAX_EXPONENT} digits. "
            "Work with logarithms instead, such as b * log10(a) for the size of a^b."
        )


class TooSmall(InvalidArguments):
    def __init__(self) -> None:
        super().__init__(
            f"A value is too close to zero: the limit is 1e-{MAX_EXPONENT}. "
            "Write 0 for it, or work with logarithms."
        )
