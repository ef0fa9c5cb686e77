"""What every translation provider does."""

from abc import ABC, abstractmethod
from typing import ClassVar

from pydantic import BaseModel

from tool_plugins._providers.failures import Fault
from tool_plugins._providers.languages import language_of
from tool_plugins._providers.provider import Provider

from .pieces import batches_of
from .settings import TranslationSettings


class Translated(BaseModel):
    text: str
    detected: str | None = None
    """The source language, in the provider's own code."""


class Translator(Provider[TranslationSettings], ABC):
    most_pieces: ClassVar[int]
    """In one request, as is the next."""
    most_characters: ClassVar[int]
    codes: ClassVar[dict[str, str]] = {}
    """Its own codes for languages."""

    @abstractmethod
    async def translate_batch(
        self, pieces: list[str], source: str, target: str
    ) -> list[Translated]:
        """`source` may be `auto`."""

    async def translate(self, pieces: list[str], source: str, target: str) -> list[Translated]:
        done: list[Translated] = []
        for batch in batches_of(pieces, most=self.most_pieces, longest=self.most_characters):
            translated = await self.translate_batch(batch, source, target)
            if len(translated) != len(batch):
                raise Fault(self.name, f"{len(batch)} lines came back as {len(translated)}")
            done += translated
        return done

    def code_of(self, language: str) -> str:
        return self.codes.get(language, language)

    def language_with(self, code: str) -> str:
        """A code that isn't known stays as it is."""
        ours = {theirs: language for language, theirs in self.codes.items()}
        try:
            return ours.get(code) or language_of(code)
        except ValueError:
            return code
