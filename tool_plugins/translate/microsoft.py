"""Microsoft Translator, version 3.0."""

from typing import ClassVar

from tool_plugins._providers.failures import Kind, QuotaSpent
from tool_plugins._providers.reply import Reply

from .settings import AUTO
from .translator import Translated, Translator

_TRANSLATIONS = "[].{text: translations[0].text, detected: detectedLanguage.language}"
_FREE_QUOTA_SPENT = "403001"


class Microsoft(Translator):
    name = "Microsoft Translator"
    address = "https://api.cognitive.microsofttranslator.com"
    error_path = "error.message"
    most_pieces = 1000
    most_characters = 25_000  # Half its limit, in case it counts an emoji as two.
    codes: ClassVar = {
        "zh_cn": "zh-Hans",
        "zh_tw": "zh-Hant",
        "mn": "mn-Cyrl",
        "no": "nb",
        "sr": "sr-Cyrl",
    }

    def credentials(self) -> dict[str, str]:
        region = self.settings.region
        regional = {"Ocp-Apim-Subscription-Region": region} if region else {}
        return {"Ocp-Apim-Subscription-Key": self.key, **regional}

    def diagnose(self, reply: Reply) -> Kind | None:
        is_spent = reply.text("error.code") == _FREE_QUOTA_SPENT
        return QuotaSpent if is_spent else super().diagnose(reply)

    def explain(self, reply: Reply) -> str:
        if reply.status == 401:
            return "the key is wrong, or Region is not that of its resource"
        return super().explain(reply)

    async def translate_batch(
        self, pieces: list[str], source: str, target: str
    ) -> list[Translated]:
        params = {"api-version": "3.0", "to": self.code_of(target)}
        if source != AUTO:
            params["from"] = self.code_of(source)
        body = [{"Text": piece} for piece in pieces]
        reply = await self.request("POST", "/translate", params=params, json=body)
        return reply.read(list[Translated], _TRANSLATIONS)
