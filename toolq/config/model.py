"""`Model`, and each of `Models`."""

import os
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, HttpUrl, SecretStr

from toolq.config.base import DAY, AnyCase, Section, milliseconds
from toolq.config.profiles import PROFILES, Profile, profile_at
from toolq.errors import ConfigError

OPENAI_URL = "https://api.openai.com/v1"


def _known_profile(name: str | None) -> str | None:
    if name not in PROFILES:
        raise ValueError(f"must be one of {', '.join(PROFILES)}")
    return name


def _plain_url(url: HttpUrl | None) -> HttpUrl | None:
    if url and (url.username or url.password):
        raise ValueError("must hold no user or password: a key goes in ApiKey")
    return url


class ModelConfig(Section):
    blank_is_default = True

    base_url: Annotated[HttpUrl | None, AfterValidator(_plain_url)] = None
    api_key: SecretStr | None = None
    name: str | None = None
    profile: Annotated[str | None, AnyCase, AfterValidator(_known_profile)] = None
    api: Annotated[Literal["chat", "responses"] | None, AnyCase] = None
    images: bool | None = None
    fallbacks: list[str] = Field(default_factory=list)
    retries: int = Field(default=2, ge=0, le=10)
    timeout: Annotated[timedelta, milliseconds(1, DAY)] = timedelta(minutes=10)
    idle_timeout: Annotated[timedelta, milliseconds(1, DAY)] = timedelta(minutes=5)
    max_output_tokens: int = Field(default=128_000, ge=1, lt=1 << 31)
    """What a token budget reserves for the output of a request that sets no maximum."""
    max_result_chars: int = Field(default=100_000, ge=500)
    max_round_chars: int = Field(default=300_000, ge=500)
    max_history_chars: int = Field(default=4_000_000, ge=500)

    @property
    def url(self) -> str:
        return str(self.base_url).rstrip("/") if self.base_url else _environments_url()

    @property
    def key(self) -> str | None:
        # The environment's key belongs to the environment's server, and goes to no other.
        usual = os.environ.get("OPENAI_API_KEY", "") if self.url == _environments_url() else ""
        key = (self.api_key.get_secret_value() if self.api_key else usual).strip()
        if not (key.isascii() and key.isprintable()):
            raise ConfigError("a model's API key holds a line break or a character outside ASCII")
        return key or None

    @property
    def is_usable(self) -> bool:
        return bool(self.key) or self.url != OPENAI_URL

    @property
    def address(self) -> str:
        url = HttpUrl(self.url)
        return f"{url.host}:{url.port}"

    @property
    def habits(self) -> Profile:
        return PROFILES[self.profile] if self.profile else profile_at(self.address)


def _environments_url() -> str:
    try:
        url = _plain_url(HttpUrl((os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).strip()))
    except ValueError:
        raise ConfigError("OPENAI_BASE_URL must look like https://HOST/v1") from None
    return str(url).rstrip("/")
