"""Holds a call's arguments to the tool's schema."""

import json
import math
from collections import Counter
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

import jsonschema_rs
import msgspec
from jsonschema_rs import ValidationErrorKind as Kind

from orchestrator.gate.coercion import coerce
from orchestrator.gate.refusal import Refusal
from toolq import jsonio
from toolq.large_json import TooManyElementsError, check_element_count, parse_json
from toolq.records.results import Outcome

LONGEST_ARGUMENTS = 16_000_000
_MOST_PROBLEMS = 10
_MOST_OPTIONS = 50
_LONGEST_PROBLEM = 300

# Within these limits, a check takes some tens of milliseconds at most.
_MAX_INLINE_ELEMENTS = 2000
_MAX_INLINE_LENGTH = 256 << 10
_MAX_INLINE_LENGTH_WITH_UNIQUE_ITEMS = 4 << 10
_MAX_INLINE_LENGTH_WITH_BACKTRACKING = 1 << 10
_MAX_INLINE_BACKTRACKING_STEPS = 20_000


class ArgumentCheck:
    def __init__(self, schema: dict[str, Any]) -> None:
        self.schema = schema
        self._validator = self._inline_validator = _compile(schema)
        self._max_inline_length = _MAX_INLINE_LENGTH
        if _needs_backtracking(schema):
            limit = jsonschema_rs.FancyRegexOptions(backtrack_limit=_MAX_INLINE_BACKTRACKING_STEPS)
            self._inline_validator = _compile(schema, limit)
            self._max_inline_length = _MAX_INLINE_LENGTH_WITH_BACKTRACKING
        elif b'"uniqueItems":true' in jsonio.dumps(schema):
            self._max_inline_length = _MAX_INLINE_LENGTH_WITH_UNIQUE_ITEMS

    def __call__(self, text: str) -> str:
        """Gives the text itself if it fits, and else what the schema makes of it without loss."""
        return self._check(text, self._validator)

    def try_inline(self, text: str) -> str | None:
        """Like a call, but return None if the check might block the event loop."""
        _check_length(text)
        if len(text) > self._max_inline_length:
            return None
        try:
            check_element_count(text, _MAX_INLINE_ELEMENTS)
            if _may_have_many_elements(text):  # They are in strings, which only coercion parses.
                return text if _is_valid_as_given(text, self._inline_validator) else None
            return self._check(text, self._inline_validator)
        except TooManyElementsError:
            return None
        except Refusal:
            if self._inline_validator is self._validator:
                raise
            return None  # The lower backtracking limit may be the cause.

    def _check(self, text: str, validator: jsonschema_rs.Validator) -> str:
        _check_length(text)
        try:
            if _is_valid_as_given(text, validator):
                return text
            arguments = coerce(_read(text), self.schema)
            coerced = jsonio.dumps(arguments).decode()
            check_element_count(coerced)  # Strings may have become arrays and objects.
        except TooManyElementsError as error:
            raise Refusal(Outcome.INVALID_ARGUMENTS, f"The arguments have {error}.") from None
        if validator.is_valid(arguments):
            return coerced
        if _may_have_many_elements(coerced):
            problems = self._find_first_problem(arguments)
        else:
            problems = list(islice(validator.iter_errors(arguments), _MOST_PROBLEMS))
        raise Refusal(Outcome.INVALID_ARGUMENTS, "; ".join(map(_explained, problems)))

    def _find_first_problem(self, arguments: object) -> list[jsonschema_rs.ValidationError]:
        """`iter_errors` builds every error before it yields one."""
        try:
            self._fail_fast_validator.validate(arguments)
        except jsonschema_rs.ValidationError as problem:
            return [problem]
        return []

    @cached_property
    def _fail_fast_validator(self) -> jsonschema_rs.Validator:
        try:
            return _compile(_replace_unions(self.schema))
        except jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError:
            return self._validator  # A `$ref` points into a union.


def _is_valid_as_given(text: str, validator: jsonschema_rs.Validator) -> bool:
    arguments = _read(text)
    _UNAMBIGUOUS.decode(text)
    # Reading has mended any lone surrogate, which the text would still hold as an escape.
    return validator.is_valid(arguments) and "\\ud" not in text.lower()


def _compile(
    schema: dict[str, Any],
    pattern_options: jsonschema_rs.FancyRegexOptions | jsonschema_rs.RegexOptions | None = None,
) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(schema, offline=True, pattern_options=pattern_options)


def _needs_backtracking(schema: dict[str, Any]) -> bool:
    """Whether a pattern has lookaround or a backreference, which the linear-time engine rejects."""
    try:
        _compile(schema, jsonschema_rs.RegexOptions())
    except jsonschema_rs.ValidationError:
        return True
    return False


def _replace_unions(schema: Any) -> Any:
    """Return a schema whose unions report the first error of their first non-null branch.

    A failed `anyOf` or `oneOf` collects every error of every branch.
    """
    if isinstance(schema, list):
        return list(map(_replace_unions, schema))
    if not isinstance(schema, dict):
        return schema
    replaced = {key: _replace_unions(value) for key, value in schema.items()}
    for keyword in ("anyOf", "oneOf"):
        if isinstance(branches := replaced.get(keyword), list):
            del replaced[keyword]
            branch = next((each for each in branches if each != {"type": "null"}), True)
            union = {"if": {keyword: schema[keyword]}, "else": {"allOf": [branch, False]}}
            replaced["allOf"] = [*replaced.get("allOf", ()), union]
    return replaced


def _may_have_many_elements(text: str) -> bool:
    """Also counts inside strings, escaped or not, since coercion may parse those."""
    if len(text) <= _MAX_INLINE_ELEMENTS:
        return False
    return sum(map(text.count, (",", "[", "{", "\\u00"))) > _MAX_INLINE_ELEMENTS


def _check_length(text: str) -> None:
    if len(text) > LONGEST_ARGUMENTS:
        message = f"The arguments are over {LONGEST_ARGUMENTS:,} characters long."
        raise Refusal(Outcome.INVALID_ARGUMENTS, message)


def _explained(problem: jsonschema_rs.ValidationError) -> str:
    place = ".".join(map(str, problem.instance_path))
    match problem.kind:
        case Kind.AnyOf(context=choices) | Kind.OneOfNotValid(context=choices):
            return ", and ".join(_explained(problems[0]) for problems in choices[:_MOST_PROBLEMS])
        case Kind.Enum(options=options):  # Its own message names only a few.
            return f"{place}: must be one of {jsonio.dumps(options[:_MOST_OPTIONS]).decode()}"
    return f"{place}: {_shortened(problem.message)}".removeprefix(": ")


def is_object(text: str) -> bool:
    if len(text) > _MAX_INLINE_LENGTH:
        return _is_well_formed_object(text)
    try:
        _read(text)
    except Refusal:
        return False
    return True


class _AnyObject(msgspec.Struct):
    """Decoding it checks an object's syntax, and allocates none of its members."""


def _is_well_formed_object(text: str) -> bool:
    # msgspec rejects the escape of a lone surrogate, and the values don't matter here.
    text = text.replace("\\ud", "\\u0").replace("\\uD", "\\u0")
    try:
        msgspec.json.decode(text, type=_AnyObject)
    except ValueError, RecursionError:
        return False
    return True


def _read(text: str) -> dict[str, Any]:
    if not text:
        raise Refusal(
            Outcome.INVALID_ARGUMENTS, "The call's arguments did not arrive. Call it again."
        )
    try:
        arguments = parse_json(text)
    except TooManyElementsError:
        raise
    except ValueError as error:
        cause = f"The arguments are not valid JSON ({error}): {_shortened(text)}"
        raise Refusal(Outcome.INVALID_ARGUMENTS, cause) from None
    if not isinstance(arguments, dict):
        cause = f"The arguments must be a JSON object, not {_shortened(text)}"
        raise Refusal(Outcome.INVALID_ARGUMENTS, cause)
    return arguments


def _each_name_once(pairs: list[tuple[str, object]]) -> None:
    if len(dict(pairs)) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise Refusal(Outcome.INVALID_ARGUMENTS, f"{_shortened(name)}: is given twice")


def _read_without_loss(number: str) -> None:
    if abs(value := float(number)) >= 2**53 and (
        math.isinf(value) or Decimal(repr(value)) != Decimal(number)
    ):
        message = f"{_shortened(number)} would be rounded: write a whole number with no point"
        raise Refusal(Outcome.INVALID_ARGUMENTS, message)


_UNAMBIGUOUS = json.JSONDecoder(object_pairs_hook=_each_name_once, parse_float=_read_without_loss)


def _shortened(text: str) -> str:
    """Keeps both ends: a message starts with the wrong value, and ends with the reason."""
    half = _LONGEST_PROBLEM // 2
    return text if len(text) <= _LONGEST_PROBLEM else f"{text[:half]}…{text[-half:]}"
