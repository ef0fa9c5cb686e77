"""How a model call fails, and what is worth trying next."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from toolq.config.profiles import Profile

_LONGEST_MESSAGE = 1000
_MAX_SEARCHED_LENGTH = 20_000
_CALLERS_FAULT = (400, 404, 413, 422, 429)
_PASSING_CODES = ("tool_use_failed", "rate_limit_exceeded", "server_error", "overloaded_error")
_BAD_KEY = re.compile(
    r"(invalid|incorrect)[ _]api[ _]key|api[ _]key (not valid|expired)", re.IGNORECASE
)
_CALLERS_CODES = re.compile(r"invalid|policy|image|unsupported")
_TOO_LONG = re.compile(
    r"context[ _](length|window|size)|prompt is too long|too many (input )?tokens"
    r"|range of input length|input token count",
    re.IGNORECASE,
)


class Remedy(Enum):
    RETRY = auto()
    """The same model again, and then another."""
    ANOTHER_MODEL = auto()
    SHORTER_HISTORY = auto()
    NONE = auto()


class ModelError(Exception):
    """Its message holds no key. Its status is the one for toolq's own caller."""

    def __init__(
        self,
        message: str,
        *,
        code: str = "model_error",
        status: int = 502,
        remedy: Remedy = Remedy.NONE,
        retry_after: timedelta | None = None,
        reached_model: bool = False,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.remedy = remedy
        self.retry_after = retry_after
        self.reached_model = reached_model
        """Whether the model may have processed the request, even if no output has arrived."""


class Reported(Exception):
    """An error in the server's own words: with an HTTP status, or inside a 200."""

    def __init__(
        self, body: object, status: int | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        # Gemini wraps its error in a list, and some servers leave out the `error` around it.
        body = body[0] if isinstance(body, list) and body else body
        body = body.get("error") or body if isinstance(body, dict) else body
        fields = body if isinstance(body, dict) else {"message": body}
        code = fields.get("code")
        self.text = str(fields.get("message") or fields.get("detail") or body or "no reason given")
        match fields.get("metadata"):  # OpenRouter's own message only says that a provider failed.
            case {"raw": raw}:
                self.text += f": {raw}"
        self.text = self.text[:_MAX_SEARCHED_LENGTH]
        self.codes = [
            word
            for word in (code, fields.get("type"))
            if isinstance(word, str) and re.fullmatch(r"[\w.]{1,64}", word)
        ]
        self.status = status or (code if isinstance(code, int) and 400 <= code < 600 else None)
        self.retry_after = _retry_after(headers or {})

    def explained(self, profile: Profile, key: str | None) -> ModelError:
        status = self.status
        if status == 401 or _BAD_KEY.search(
            " ".join([self.text, *self.codes])
        ):  # It may be quoted.
            message = "The model server refused toolq's key. Check OPENAI_API_KEY, or its ApiKey."
            return ModelError(message, code="model_key_refused", remedy=Remedy.ANOTHER_MODEL)
        answered = f"answered HTTP {status}" if status else "failed"
        return ModelError(
            f"The model server {answered}: {without_key(self.text, key)[:_LONGEST_MESSAGE]}",
            code=without_key(self.codes[0], key) if self.codes else "model_error",
            status=status
            if status in _CALLERS_FAULT and "tool_use_failed" not in self.codes
            else 502,
            remedy=self._remedy(profile),
            retry_after=self.retry_after,
        )

    def _remedy(self, profile: Profile) -> Remedy:
        status = self.status
        if status == 402 or ("insufficient_quota" in self.codes and not profile.quota_errors_pass):
            return Remedy.ANOTHER_MODEL
        if status in (None, 400, 413, 422) and _TOO_LONG.search(" ".join([self.text, *self.codes])):
            return Remedy.SHORTER_HISTORY
        if (
            status in (408, 409, 429)
            or (status or 0) >= 500
            or set(self.codes) & set(_PASSING_CODES)
        ):
            return Remedy.RETRY
        if status is None:
            return Remedy.NONE if any(map(_CALLERS_CODES.search, self.codes)) else Remedy.RETRY
        return Remedy.ANOTHER_MODEL if status in (403, 404) else Remedy.NONE


def broke_off() -> ModelError:
    return ModelError(
        "The model's reply broke off before its end.", remedy=Remedy.RETRY, reached_model=True
    )


def without_key(text: str, key: str | None) -> str:
    """Also without any word that shows its start or its end, as a masked key does."""
    if not key or len(key) < 12:  # A stand-in such as "none" is no secret.
        return text
    return re.sub(
        rf"(?<!\S)\S*({re.escape(key[:8])}|[*.…x]{re.escape(key[-4:])})\S*", "[key]", text
    )


def _retry_after(headers: Mapping[str, str]) -> timedelta | None:
    for name, unit in (("retry-after-ms", "milliseconds"), ("retry-after", "seconds")):
        with suppress(KeyError, ValueError, OverflowError):
            return timedelta(**{unit: max(0, float(headers[name]))})
    with suppress(KeyError, ValueError, TypeError):
        return max(timedelta(0), parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC))
    return None
