"""Google Cloud Translation, version 2."""

from typing import Any, ClassVar

from tool_plugins._providers.failures import BadKey, Kind, QuotaSpent, Throttled
from tool_plugins._providers.reply import Reply

from .settings import AUTO
from .translator import Translated, Translator

_TRANSLATIONS = "data.translations[].{text: translatedText, detected: detectedSourceLanguage}"
_KEY_REASON = "error.details[?reason == 'API_KEY_INVALID'].reason | [0]"


class Google(Translator):
    name = "Google Translate"
    address = "https://translation.googleapis.com"
    error_path = "error.message"
    most_pieces = 128
    most_characters = 5000
    codes: ClassVar = {"zh_cn": "zh-CN", "zh_tw": "zh-TW"}

    def credentials(self) -> dict[str, str]:
        return {"X-Goog-Api-Key": self.key}

    def diagnose(self, reply: Reply) -> Kind | None:
        # A bad key is a 400, and both limits are a 403.
        message = reply.text(self.error_path).lower()
        if "api key" in message or reply.text(_KEY_REASON):
            return BadKey
        if "daily limit" in message or "per day" in message:
            return QuotaSpent
        return Throttled if "rate limit" in message else super().diagnose(reply)

    async def translate_batch(
        self, pieces: list[str], source: str, target: str
    ) -> list[Translated]:
        # The default format, HTML, would turn & into &amp;.
        body: dict[str, Any] = {"q": pieces, "target": self.code_of(target), "format": "text"}
        if source != AUTO:
            body["source"] = self.code_of(source)
        reply = await self.request("POST", "/language/translate/v2", json=body)
        return reply.read(list[Translated], _TRANSLATIONS)
