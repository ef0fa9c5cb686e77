"""The image models: which have been retired, and which sizes they make."""

import re
from datetime import date

DEFAULT_MODELS = {"openai": "gpt-image-2.6-flare", "stability": "core"}
STABILITY_MODELS = ("core", "ultra", "sd3.5-large", "sd3.5-large-turbo", "sd3.5-medium")
_SHUTDOWNS = {
    "dall-e-2": date(2026, 5, 12),
    "dall-e-3": date(2026, 5, 12),
    "gpt-image-1": date(2026, 10, 23),
    "gpt-image-1-mini": date(2026, 12, 1),
    "gpt-image-1.5": date(2026, 12, 1),
    "chatgpt-image-latest": date(2026, 12, 1),
    "gpt-image-2": date(2027, 2, 10),
}
_SNAPSHOT = re.compile(r"-\d{4}-\d\d-\d\d$")

GPT_IMAGE_SIZES = (
    "edges that are multiples of 16 up to 3840, a ratio of at most 3 to 1, "
    "and 655,360 to 8,294,400 pixels"
)


def retired_since(model: str, today: date) -> date | None:
    shutdown = _SHUTDOWNS.get(_SNAPSHOT.sub("", model.lower()))
    return shutdown if shutdown and shutdown <= today else None


def is_gpt_image_size(width: int, height: int) -> bool:
    short, long = sorted((width, height))
    has_right_edges = short % 16 == long % 16 == 0 and long <= min(3840, 3 * short)
    return has_right_edges and 655_360 <= short * long <= 8_294_400
