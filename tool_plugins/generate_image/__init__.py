"""The `generate_image` tool. Whatever decides an image's price is a setting, not an argument."""

from datetime import timedelta
from typing import Any

from toolq import Context, InvalidArguments, tool

from .openai_images import OpenAiImages
from .painter import Painter
from .settings import ImageSettings
from .stability import Stability

_PAINTERS: dict[str, type[Painter]] = {"openai": OpenAiImages, "stability": Stability}
_LONGEST_PROMPT = 8000
# No current model has a parameter for these.
_STYLES = {
    "vivid": "\n\nStyle: vivid and dramatic, with rich colours.",
    "natural": "\n\nStyle: natural and true to life, with subdued colours.",
    None: "",
}


@tool(aliases=["ImageGeneration", "图像生成"], timeout=timedelta(minutes=3))
async def generate_image(prompt: str, settings: ImageSettings, context: Context) -> dict[str, Any]:
    """Generates one image from a description. It is attached to your reply, so write no link.

    Args:
        prompt: What the image shows, in English and in detail.
    """
    prompt = prompt.strip()
    if not 0 < len(prompt) <= _LONGEST_PROMPT:
        raise InvalidArguments(f"Write a prompt of 1 to {_LONGEST_PROMPT:,} characters.")
    async with _PAINTERS[settings.provider](settings, context.deadline) as painter:
        image = await painter.paint(prompt + _STYLES[settings.style])
    return {"image": image, "model": settings.chosen_model}
