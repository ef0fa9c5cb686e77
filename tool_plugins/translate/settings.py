"""`Tools.Translation`."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from tool_plugins._providers.languages import Language, language_of
from tool_plugins._providers.settings import NO_KEY, AnyCase, Key, ProviderSettings

AUTO = "auto"
_NEEDED = {
    "google": ["api_key"],
    "baidu": ["app_id", "api_key"],
    "microsoft": ["api_key"],
    "model": ["base_url", "model"],
}


def source_of(text: str) -> str:
    return AUTO if text.strip().lower() == AUTO else language_of(text)


class TranslationSettings(ProviderSettings):
    provider: Annotated[Literal["google", "baidu", "microsoft", "model"], AnyCase]
    default_source_language: Annotated[str, AfterValidator(source_of)] = AUTO
    default_target_language: Language = "en"
    supported_languages: list[Language] | None = Field(default=None, min_length=1)
    """By default, all that the provider has."""
    max_characters: int = Field(default=10_000, ge=1)
    """For one call. Providers bill by the character."""
    app_id: Key = NO_KEY
    """Baidu's. Its secret is the `ApiKey`."""
    region: Annotated[str, AnyCase] = Field(default="", pattern=r"^[a-z0-9]*$")
    """That of a Microsoft resource, unless it is global."""
    model: str = ""

    def supports(self, language: str) -> bool:
        return not self.supported_languages or language in (AUTO, *self.supported_languages)

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.require(*_NEEDED[self.provider], by=f"Provider: {self.provider}")
        for key, language in (
            ("DefaultSourceLanguage", self.default_source_language),
            ("DefaultTargetLanguage", self.default_target_language),
        ):
            if not self.supports(language):
                raise ValueError(f"{key} is {language}, which isn't among SupportedLanguages")
        return self
