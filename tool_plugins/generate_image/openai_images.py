"""OpenAI's GPT Image models."""

from tool_plugins._providers.openai_api import OpenAiApi
from toolq import File

from .painter import Painter
from .settings import ImageSettings

_SINCE_DALL_E = {"standard": "medium", "hd": "high"}


class OpenAiImages(OpenAiApi[ImageSettings], Painter):
    name = "OpenAI"
    address = "https://api.openai.com/v1"

    async def paint(self, prompt: str) -> File:
        settings = self.settings
        body = {
            "model": settings.chosen_model,
            "prompt": prompt,
            "size": settings.size,
            "quality": _SINCE_DALL_E.get(settings.quality, settings.quality),
            "n": 1,
        }
        reply = await self.call_model("/images/generations", body, [prompt])
        return self.decode(reply.text("data[0].b64_json"))
