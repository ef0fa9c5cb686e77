"""Stability AI's Stable Image."""

from math import log

from tool_plugins._providers.failures import ContentRefused, Kind
from tool_plugins._providers.reply import Reply
from toolq import File

from .painter import Painter

_RATIOS = [(1, 1), (5, 4), (4, 5), (3, 2), (2, 3), (16, 9), (9, 16), (21, 9), (9, 21)]
_REFUSALS = ("content_moderation", "public_figure")


class Stability(Painter):
    name = "Stability AI"
    address = "https://api.stability.ai"
    error_path = "errors[0] || message || finish_reason"

    def credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"}

    def diagnose(self, reply: Reply) -> Kind | None:
        # A refused prompt has the status of a bad key, and a blurred image that of success.
        if reply.text("name") in _REFUSALS or reply.text("finish_reason") == "CONTENT_FILTERED":
            return ContentRefused
        return super().diagnose(reply)

    async def paint(self, prompt: str) -> File:
        endpoint = model = self.settings.chosen_model
        fields = {"prompt": prompt, "aspect_ratio": _nearest_ratio(*self.settings.edges or (1, 1))}
        if model.startswith("sd3"):
            endpoint, fields["model"] = "sd3", model
        # It takes only a multipart form, which httpx sends only for files.
        form = {name: (None, value) for name, value in fields.items()}
        reply = await self.request("POST", f"/v2beta/stable-image/generate/{endpoint}", files=form)
        return self.decode(reply.text("image"))


def _nearest_ratio(width: int, height: int) -> str:
    across, down = min(_RATIOS, key=lambda ratio: abs(log(ratio[0] / ratio[1] * height / width)))
    return f"{across}:{down}"
