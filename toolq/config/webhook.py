"""`Services.<name>.Webhook`: where a service hears that a background run has ended."""

import base64

from pydantic import Field, HttpUrl, field_validator

from toolq.config.base import Section

_PREFIX = "whsec_"


class Webhook(Section):
    url: HttpUrl
    secret: str = Field(min_length=16, repr=False)

    @field_validator("secret")
    @classmethod
    def _can_be_decoded(cls, secret: str) -> str:
        try:
            _key_of(secret)
        except ValueError:
            raise ValueError(f"what follows {_PREFIX} must be Base64") from None
        return secret

    @property
    def key(self) -> bytes:
        return _key_of(self.secret)


def _key_of(secret: str) -> bytes:
    """As the OpenAI SDKs read it."""
    if secret.startswith(_PREFIX):
        return base64.b64decode(secret.removeprefix(_PREFIX), validate=True)
    return secret.encode()
