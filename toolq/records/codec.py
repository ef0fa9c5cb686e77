"""Records as JSON, for Postgres, Redis and the hosts.

It is several times as quick as `jsonio`, but writes NaN and infinity as null, and knows no pydantic
model. So tools' arguments and results are inside records as text, which `jsonio` has written.
"""

import msgspec

from toolq import jsonio

_ENCODER = msgspec.json.Encoder()


def encode(value: object) -> bytes:
    """Takes records and plain values. Bytes become base64."""
    try:
        return _ENCODER.encode(value)
    except UnicodeEncodeError:
        return jsonio.dumps(msgspec.to_builtins(value))  # It mends lone surrogates.
