"""API keys. Only their digests are stored."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

DEFAULT_SERVICE = "default"
"""The service of the stack's own admin key."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Service:
    """Whom a key identifies."""

    name: str
    is_admin: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class KeyInfo:
    id: str
    service: str
    is_admin: bool
    created_at: datetime
    revoked_at: datetime | None


def validate_service_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise ValueError("a service's name is 1 to 64 letters, digits, dots and hyphens")
    return name


def find_spellings(name: str, names: Iterable[str]) -> list[str]:
    """Returns those of `names` that equal `name` without regard to case."""
    return sorted(other for other in names if other.casefold() == name.casefold())


def new_key() -> str:
    return f"tq_{secrets.token_hex(4)}_{secrets.token_hex(24)}"


def id_of(key: str) -> str:
    """The key's first part, which is no secret."""
    return key.rpartition("_")[0]


def digest_of(key: str) -> bytes:
    # A key is random and long, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).digest()
