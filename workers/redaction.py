"""Keeps known secrets out of what a tool says, which often quotes a URL or a header."""

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from toolq import jsonio
from toolq.config.variables import expand, values_in

_SHORTEST = 6  # Anything shorter would also match innocent text.
_MARK = "[redacted]"
_SCHEME = re.compile(r"^(bearer|basic|token) +", re.IGNORECASE)
_SOUNDS_SECRET = re.compile(r"key|token|secret|password|authorization", re.IGNORECASE)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        parts = {part for secret in secrets for part in _parts_of(secret) if len(part) >= _SHORTEST}
        forms = {form for part in parts for form in _forms_of(part)}
        self._forms = sorted(forms, key=len, reverse=True)

    def __or__(self, other: Redactor) -> Redactor:
        combined = Redactor()
        combined._forms = sorted({*self._forms, *other._forms}, key=len, reverse=True)
        return combined

    def __call__(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, _MARK)
        return text

    def up_to_a_cut(self, text: str) -> str:
        """The same for text that may have been cut short in the middle of a secret."""
        text = self(text)
        for form in self._forms:
            for length in range(min(len(form), len(text)), _SHORTEST - 1, -1):
                if text.endswith(form[:length]):
                    return text[:-length] + _MARK
        return text

    def redact_bytes(self, content: bytes) -> bytes:
        for form in self._forms:
            content = content.replace(form.encode(errors="replace"), _MARK.encode())
        return content

    def within(self, document: str) -> str:
        """The same for JSON, which stays valid also where a secret looks like a number."""
        if self(document) == document:
            return document
        return jsonio.dumps(self._in_value(jsonio.loads(document))).decode()

    def _in_value(self, value: object) -> object:
        if isinstance(value, dict):
            return {self(key): self._in_value(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._in_value(member) for member in value]
        redacted = self(str(value))
        return value if redacted == str(value) else redacted


def secrets_in(settings: object) -> set[str]:
    """In unexpanded config: what comes from the environment, and what is named like a secret."""
    return values_in(settings) | set(find_named_secrets(expand(settings)))


def find_named_secrets(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from find_named_secrets(member, str(name))
    elif isinstance(value, list):
        for member in value:
            yield from find_named_secrets(member, key)
    elif isinstance(value, str) and _SOUNDS_SECRET.search(key):
        yield value


def _parts_of(secret: str) -> set[str]:
    """A token is used without its scheme, and a key of many lines is logged line by line."""
    return {secret, _SCHEME.sub("", secret), *map(str.strip, secret.splitlines())}


def _forms_of(secret: str) -> set[str]:
    escaped = {secret, _in_json(secret), json.dumps(secret)[1:-1], repr(secret)[1:-1]}
    in_urls = {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    # Any of them may in turn stand in a string of a JSON document.
    return escaped | set(map(_in_json, escaped)) | in_urls


def _in_json(text: str) -> str:
    return jsonio.dumps(text).decode()[1:-1]


NO_SECRETS = Redactor()
