"""Baidu Translate."""

import hashlib
import secrets
from typing import ClassVar

from tool_plugins._providers.failures import (
    BadKey,
    BadRequest,
    BadSetup,
    ContentRefused,
    Fault,
    Kind,
    QuotaSpent,
    Throttled,
)
from tool_plugins._providers.reply import Reply
from toolq import InvalidArguments

from .settings import AUTO
from .translator import Translated, Translator

_SUCCESS = ("", "52000")
_KIND_OF_CODE: dict[str, Kind] = {
    **dict.fromkeys(["52003", "54001", "90107", "58002"], BadKey),
    **dict.fromkeys(["58000", "58003"], BadSetup),
    **dict.fromkeys(["54003", "54005"], Throttled),
    **dict.fromkeys(["54000", "58001"], BadRequest),
    "54004": QuotaSpent,
    "20003": ContentRefused,
}
_AS_IN_ISO = ["cs", "de", "el", "en", "hi", "hu", "id", "it", "nl", "pl", "pt", "ru", "th", "tr"]
_OWN_CODES = {
    "zh_cn": "zh",
    "zh_tw": "cht",
    "lzh": "wyw",
    "ar": "ara",
    "bg": "bul",
    "da": "dan",
    "es": "spa",
    "et": "est",
    "fa": "per",
    "fi": "fin",
    "fr": "fra",
    "ja": "jp",
    "ko": "kor",
    "ms": "may",
    "ro": "rom",
    "sl": "slo",
    "sv": "swe",
    "uk": "ukr",
    "vi": "vie",
}


class Baidu(Translator):
    name = "Baidu Translate"
    address = "https://fanyi-api.baidu.com"
    error_path = "error_msg"
    most_pieces = 1000
    most_characters = 1000  # That of the free plan.
    codes: ClassVar = {code: code for code in (AUTO, "yue", *_AS_IN_ISO)} | _OWN_CODES

    def diagnose(self, reply: Reply) -> Kind | None:
        code = reply.text("error_code")  # Errors come with the status 200.
        return super().diagnose(reply) if code in _SUCCESS else _KIND_OF_CODE.get(code, Fault)

    def code_of(self, language: str) -> str:
        # It has more languages, but an ISO code may mean another one there.
        if language not in self.codes:
            raise InvalidArguments(f"{language} is not available. Use {', '.join(self.codes)}.")
        return self.codes[language]

    async def translate_batch(
        self, pieces: list[str], source: str, target: str
    ) -> list[Translated]:
        text, salt = "\n".join(pieces), secrets.token_hex(8)
        app_id = self.settings.app_id.get_secret_value()
        form = {
            "q": text,
            "from": self.code_of(source),
            "to": self.code_of(target),
            "appid": app_id,
            "salt": salt,
            "sign": hashlib.md5(f"{app_id}{text}{salt}{self.key}".encode()).hexdigest(),
        }
        reply = await self.request("POST", "/api/trans/vip/translate", data=form)
        lines = reply.read(list[str], "trans_result[].dst")
        return [Translated(text=line, detected=reply.text("from")) for line in lines]
