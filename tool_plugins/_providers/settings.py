"""The settings that every provider takes."""

from contextlib import suppress
from typing import Annotated

import httpx2
from pydantic import AfterValidator, BeforeValidator, SecretStr
from pydantic.alias_generators import to_pascal

from toolq import Settings


def _sendable(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("has a line break or a character that isn't ASCII: copy the key again")
    return SecretStr(text)


def _web_address(text: str) -> str:
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(text)
        has_address = url.scheme in ("http", "https") and url.host and (url.port or 0) < 1 << 16
        if has_address and not set(text) & set("?# "):
            return text.rstrip("/")
    raise ValueError("write an address such as https://example.com/v1, with no ? or # in it")


AnyCase = BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)
Key = Annotated[SecretStr, AfterValidator(_sendable)]
Url = Annotated[str, AfterValidator(_web_address)]
NO_KEY = SecretStr("")


class ProviderSettings(Settings):
    api_key: Key = NO_KEY
    base_url: Url | None = None
    """In place of the provider's own address."""

    @property
    def keys(self) -> list[str]:
        return [key.get_secret_value() for _, key in self if key and isinstance(key, SecretStr)]

    def require(self, *fields: str, by: str) -> None:
        if missing := [to_pascal(field) for field in fields if not getattr(self, field)]:
            raise ValueError(f"{by} needs {' and '.join(missing)}")
