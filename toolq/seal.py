"""Encrypts an end user's credentials for their stay in Postgres."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from functools import cached_property

from cryptography.fernet import Fernet, InvalidToken

from toolq import jsonio
from toolq.errors import ConfigError


class Seal:
    def __init__(self, secret: Callable[[], str]) -> None:
        """The secret is asked for on first use, so a stack that sees no credentials needs none."""
        self._secret = secret

    def close(self, credentials: Mapping[str, str]) -> bytes:
        return self._cipher.encrypt(jsonio.dumps(credentials))

    def open(self, sealed: bytes) -> dict[str, str]:
        try:
            return dict(jsonio.loads(self._cipher.decrypt(sealed)))
        except InvalidToken:
            raise ConfigError(
                "orchestrators and workers must have the same TOOLQ_SECRET_KEY"
            ) from None

    @cached_property
    def _cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(hashlib.sha256(self._secret().encode()).digest()))
