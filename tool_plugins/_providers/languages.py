"""Reads a language, however it is written, as a code such as `en`, `ja`, `zh_cn` or `zh_tw`."""

from functools import cache
from typing import Annotated

from babel import Locale
from pydantic import AfterValidator

_CHINESE = {"zh_cn": "Simplified Chinese", "zh_tw": "Traditional Chinese"}
_TRADITIONAL = {"hant", "cht", "traditional", "tw", "hk", "mo"}
_OTHER_SPELLINGS = {
    "chinese (simplified)": "zh_cn",
    "chinese (traditional)": "zh_tw",
    "mandarin": "zh_cn",
    "汉语": "zh_cn",
    "繁體中文": "zh_tw",
    "iw": "he",
    "jw": "jv",
    "kr": "ko",  # Strictly Kanuri, but it is OpenWeatherMap's code for Korean, and a common slip.
}


def language_of(text: str) -> str:
    """Takes a tag, or a name in English or Chinese. Raises ValueError for anything else."""
    written = text.strip().lower()
    # 英文 and 英语 are one language, and the locale data has only the latter.
    tag = _tags().get(written) or _tags().get(written.replace("文", "语"), written)
    code, *variants = tag.lower().replace("-", "_").split("_")
    if code == "zh":
        is_traditional = "hans" not in variants and _TRADITIONAL.intersection(variants)
        return "zh_tw" if is_traditional else "zh_cn"
    if code not in _names_in("en"):
        raise ValueError(f"{text[:40]!r} is no language: write a code such as en, ja or zh_cn")
    return code


def english_name(language: str) -> str:
    return _CHINESE.get(language) or _names_in("en")[language]


@cache
def _names_in(locale: str) -> dict[str, str]:
    return {str(tag): name for tag, name in Locale(locale).languages.items()}


@cache
def _tags() -> dict[str, str]:
    english, chinese = _names_in("en"), _names_in("zh")
    by_name = {name.lower(): tag for tag, name in (*english.items(), *chinese.items())}
    # A code wins over a name: `ga` is Irish, though there is a language called Ga.
    return by_name | {tag: tag for tag in english} | _OTHER_SPELLINGS


Language = Annotated[str, AfterValidator(language_of)]
