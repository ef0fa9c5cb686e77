"""Parses JSON one token at a time, so that no native call holds the GIL for long.

It accepts what `jsonio.loads` accepts, to which it passes each scalar, and is many times slower.
"""

import re
from typing import Any

from toolq import jsonio

_MAX_DEPTH = 200
_WHITESPACE = re.compile(rb"[ \t\r\n]{1,65536}")
_LITERAL = re.compile(rb"[\w.+-]{0,5000}")
# Up to about 256 KiB of a string. It ends inside no UTF-8 sequence, escape or surrogate pair.
_STRING_SEGMENT = re.compile(
    rb"""(?:
        [^"\\]{1,1024}+ [\x80-\xbf]{0,3}+
        | \\u[dD][89abAB][0-9a-fA-F]{2} \\u[dD][c-fC-F][0-9a-fA-F]{2}
        | \\u[0-9a-fA-F]{4}
        | \\[^u]
    ){0,256}+""",
    re.VERBOSE,
)


def parse_incrementally(document: bytes) -> Any:
    """Raises ValueError for invalid JSON."""
    parser = _Parser(document)
    value = parser.parse_value(depth=0)
    parser.expect_token(b"")
    return value


class _Parser:
    def __init__(self, document: bytes) -> None:
        self._document = document
        self._offset = 0

    def parse_value(self, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise ValueError("recursion limit exceeded")
        if self._accept_token(b'"'):
            return self._parse_string()
        if self._accept_token(b"{"):
            members: dict[str, Any] = {}
            while not self._accept_token(b"}"):
                if members:
                    self.expect_token(b",")
                self.expect_token(b'"')
                key = self._parse_string()
                self.expect_token(b":")
                members[key] = self.parse_value(depth + 1)
            return members
        if self._accept_token(b"["):
            elements: list[Any] = []
            while not self._accept_token(b"]"):
                if elements:
                    self.expect_token(b",")
                elements.append(self.parse_value(depth + 1))
            return elements
        return self._parse_scalar(self._read_match(_LITERAL))

    def expect_token(self, token: bytes) -> None:
        """An empty `token` is the end of the document."""
        if not self._accept_token(token):
            raise ValueError(f"expected {token.decode() or 'the end'} at byte {self._offset}")

    def _accept_token(self, token: bytes) -> bool:
        while (byte := self._document[self._offset : self._offset + 1]) and byte in b" \t\r\n":
            self._read_match(_WHITESPACE)
        if byte == token:
            self._offset += 1
        return byte == token

    def _parse_string(self) -> str:
        segments: list[str] = []
        while not self._document.startswith(b'"', self._offset):
            if not (segment := self._read_match(_STRING_SEGMENT)):
                raise ValueError(f"invalid string at byte {self._offset}")
            segments.append(self._parse_scalar(b'"%b"' % segment))
        self._offset += 1
        return "".join(segments)

    def _parse_scalar(self, text: bytes) -> Any:
        try:
            return jsonio.loads(text)
        except ValueError:
            raise ValueError(f"invalid value before byte {self._offset}") from None

    def _read_match(self, pattern: re.Pattern[bytes]) -> bytes:
        match = pattern.match(self._document, self._offset)
        assert match
        self._offset = match.end()
        return match[0]
