"""Takes keys out of what a provider says.

A worker does so for errors too, but not for results, and not for a key that is partly masked.
"""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

_MARK = "[redacted]"
_MASKED_KEY = re.compile(r"(?<![\w-])[\w-]+\*{3,}[\w-]*", re.ASCII)
# Local servers take any word for a key, such as `ollama`, and a result may well hold that word.
_SHORTEST_REAL_KEY = 12


class Redactor:
    def __init__(self, keys: Iterable[str]) -> None:
        forms = {form for key in keys for form in (key, quote(key), quote_plus(key))}
        self._forms = sorted(forms, key=len, reverse=True)

    def in_error(self, text: str) -> str:
        for form in self._forms:
            text = re.sub(rf"(?<![A-Za-z]){re.escape(form)}(?![A-Za-z])", _MARK, text)
        return _MASKED_KEY.sub(_MARK, self._in_text(text))

    def in_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.in_json(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self.in_json(member) for member in value]
        return self._in_text(value) if isinstance(value, str) else value

    def _in_text(self, text: str) -> str:
        for form in self._forms:
            if len(form) >= _SHORTEST_REAL_KEY:
                text = text.replace(form, _MARK)
        return text
