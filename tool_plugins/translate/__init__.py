"""The `translate` tool: text → pieces → their translations → text."""

from collections import Counter
from datetime import timedelta

from tool_plugins._providers.languages import language_of
from toolq import Context, InvalidArguments, tool

from .baidu import Baidu
from .google import Google
from .microsoft import Microsoft
from .model import Model
from .pieces import spans_of, spliced
from .settings import AUTO, TranslationSettings, source_of
from .translator import Translated, Translator

_TRANSLATORS: dict[str, type[Translator]] = {
    "baidu": Baidu,
    "google": Google,
    "microsoft": Microsoft,
    "model": Model,
}
_WRITTEN_WITHOUT_SPACES = ("zh_cn", "zh_tw", "yue", "lzh", "ja")


@tool(aliases=["Translation", "翻译"], idempotent=True, timeout=timedelta(seconds=60))
async def translate(
    text: str,
    settings: TranslationSettings,
    context: Context,
    target_language: str = "",
    source_language: str = "",
) -> dict[str, str]:
    """Translates a text, and keeps its lines.

    Args:
        text: Plain text.
        target_language: A code such as en, ja, zh_cn or zh_tw. Leave it out for the default.
        source_language: A code, or "auto" to have it detected. Leave it out for the default.
    """
    source, target = _languages(source_language, target_language, settings)
    if not text.strip() or len(text) > settings.max_characters:
        raise InvalidArguments(f"Give a text of 1 to {settings.max_characters:,} characters.")
    if source == target:
        return {"text": text, "source_language": source, "target_language": target}

    async with _TRANSLATORS[settings.provider](settings, context.deadline) as translator:
        spans = list(spans_of(text, translator.most_characters))
        translated = await translator.translate([text[span] for span in spans], source, target)
    if source == AUTO and (detected := _most_detected(translated)):
        source = translator.language_with(detected)
    joint = "" if target in _WRITTEN_WITHOUT_SPACES else " "
    return {
        "text": spliced(text, spans, [piece.text for piece in translated], joint=joint),
        "source_language": source,
        "target_language": target,
    }


def _languages(source: str, target: str, settings: TranslationSettings) -> tuple[str, str]:
    try:
        source = source_of(source or settings.default_source_language)
        target = language_of(target or settings.default_target_language)
    except ValueError as error:
        raise InvalidArguments(f"{error}.") from None
    for language in (source, target):
        if not settings.supports(language):
            supported = ", ".join(settings.supported_languages or ())
            raise InvalidArguments(f"{language} is not supported. Use one of {supported}.")
    return source, target


def _most_detected(translated: list[Translated]) -> str | None:
    """By length, as a short line is easily taken for another language."""
    lengths = Counter[str | None]()
    for piece in translated:
        lengths[piece.detected] += len(piece.text)
    return lengths.most_common(1)[0][0]
