"""What every image provider does."""

import base64
import re
from abc import ABC, abstractmethod

from tool_plugins._providers.failures import Fault
from tool_plugins._providers.provider import Provider
from toolq import File

from .settings import ImageSettings

_FIRST_BYTES = {"png": rb"\x89PNG\r\n\x1a\n", "jpeg": rb"\xff\xd8\xff", "webp": rb"RIFF....WEBP"}


class Painter(Provider[ImageSettings], ABC):
    @abstractmethod
    async def paint(self, prompt: str) -> File: ...

    def decode(self, encoded: str) -> File:
        """The type is read from the bytes, as not every server sends the one that was asked for."""
        try:
            image = base64.b64decode(encoded)
        except ValueError:
            image = b""
        for kind, first_bytes in _FIRST_BYTES.items():
            if re.match(first_bytes, image, re.DOTALL):
                return File(image, f"image/{kind}", name=f"image.{kind}")
        raise Fault(self.name, "its reply holds no image")
