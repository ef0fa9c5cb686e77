"""One configured model, and a single try at it."""

import hashlib
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from copy import replace
from functools import partial

from orchestrator.models import Prompt, Reply, Text
from orchestrator.models.attempt import Attempt
from orchestrator.models.chat import Chat
from orchestrator.models.failures import ModelError
from orchestrator.models.history import legal
from orchestrator.models.responses import Responses
from orchestrator.models.server import ModelServer
from orchestrator.models.tokens import measure_prompt
from toolq.config import ModelConfig
from toolq.config.usage import ModelPrice
from toolq.offloading import offload
from toolq.pricing import Prices


class Endpoint:
    def __init__(self, config: ModelConfig, prices: Mapping[str, ModelPrice]) -> None:
        self.config = config
        self.prices = Prices(config, prices)
        self.server = ModelServer(config)
        self._profile = profile = config.habits
        self.dialect = (Responses if (config.api or profile.api) == "responses" else Chat)(profile)
        self.takes_images = profile.images if config.images is None else config.images
        # Encrypted reasoning is good only for the account that it was made for.
        identity = f"{config.url} {self.dialect.path} {config.key}"
        self._identity = hashlib.sha256(identity.encode()).hexdigest()[:12]

    def prepare_attempt(self, model: str, prompt: Prompt) -> Attempt:
        return Attempt(model, prompt, measure_prompt(prompt), self.config, self.prices)

    async def ask(self, attempt: Attempt) -> AsyncGenerator[Text | Reply]:
        """Text comes as it arrives if the prompt is streamed, and else once the reply is whole."""
        model, prompt = attempt.model, attempt.prompt
        origin, dialect = f"{model}@{self._identity}", self.dialect
        body = await offload(prompt.size, self._build_body, model, origin, prompt)
        names = {tool.name for tool in prompt.tools} | {own.name for own in prompt.functions}
        reader = attempt.reader = dialect.reader(origin, names)
        size = 0
        try:
            with self.server.explained():
                batches = self.server.post(
                    dialect.path,
                    body,
                    stream=prompt.stream,
                    deadline=prompt.deadline,
                    has_ended=lambda: reader.has_ended,
                )
                async with aclosing(batches):
                    async for events, size in batches:
                        await offload(reader.size + size, reader.read_all, events)
                        if prompt.stream and (text := reader.new_text()):
                            yield text
                reply = attempt.reply = await offload(reader.size + size, reader.finish)
        except ModelError as error:
            has_output = reader.size or reader.output_bytes or reader.usage
            attempt.was_rejected = not (error.reached_model or has_output)
            raise
        if text := await offload(reader.size, partial(reader.new_text, is_last=True)):
            yield text
        yield reply

    def _build_body(self, model: str, origin: str, prompt: Prompt) -> bytes:
        origins: set[str | None] = (
            {origin, None} if self.dialect.takes_the_callers_opaque_fields else {origin}
        )
        items = list(legal(prompt.items, origins, short_ids=self._profile.short_ids))
        pictures = prompt.pictures if self.takes_images else {}
        return self.dialect.body(model, replace(prompt, items=items, pictures=pictures))
