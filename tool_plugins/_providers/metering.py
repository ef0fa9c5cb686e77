"""Records the tokens of a provider's requests to a model."""

import math
from collections.abc import Iterable

from toolq import ModelRequest

from .reply import Reply

_BYTES_PER_TOKEN = 4
_TOKENS_PER_IMAGE = 1000


class Meter:
    """Follows one request through its attempts, of which only the last can be billed."""

    _request: ModelRequest

    def __init__(self, model: str, base_url: str, input_texts: Iterable[str]) -> None:
        self._model = model
        self._base_url = base_url
        self._input_tokens = _estimate_tokens(input_texts)

    def begin_attempt(self) -> None:
        self._request = ModelRequest(
            self._model, estimated_input_tokens=self._input_tokens, base_url=self._base_url
        )

    def discard_attempt(self) -> None:
        self._request.discard()

    def record_reply(self, reply: Reply) -> None:
        output_tokens = _estimate_tokens([reply.text("choices[0].message.content")])
        if reply.text("data[0].b64_json"):
            output_tokens += _TOKENS_PER_IMAGE
        self._request.record_reply(reply.body, estimated_output_tokens=output_tokens)


def _estimate_tokens(texts: Iterable[str]) -> int:
    byte_count = sum(len(text.encode(errors="surrogatepass")) for text in texts)
    return math.ceil(byte_count / _BYTES_PER_TOKEN)
