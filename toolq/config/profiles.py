"""Where model servers differ from OpenAI's Chat Completions, and from each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Profile:
    addresses: tuple[str, ...] = ()
    """Globs of `host:port` by which it is recognised."""
    api: Literal["chat", "responses"] = "chat"
    images: bool = False
    """Whether all of its usual models take images."""
    reasoning: Literal["returned", "demanded", "refused"] = "returned"
    """What it makes of `reasoning_content` and the like in a history."""
    short_ids: bool = False
    """Whether a call's id must be nine letters and digits."""
    signed_calls: bool = False
    """Whether a turn's first call must have a signature, or the word that stands in for one."""
    user_after_tool: bool = True
    tool_choice: Literal["honoured", "words_only", "ignored"] = "honoured"
    developer_role: bool = True
    dropped: frozenset[str] = frozenset()
    """Parameters that it refuses, and that don't change the answer."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    quota_errors_pass: bool = False
    """Whether its `insufficient_quota` is only a throttle."""
    is_self_hosted: bool = False
    """If so, no list price applies, whatever its models are called."""


_OLD_NAME = {"max_completion_tokens": "max_tokens"}

PROFILES = {
    "generic": Profile(),
    "openai": Profile(
        addresses=("api.openai.com:*", "*.api.openai.com:*"), api="responses", images=True
    ),
    "azure": Profile(
        addresses=(
            "*.openai.azure.com:*",
            "*.cognitiveservices.azure.com:*",
            "*.services.ai.azure.com:*",
        ),
    ),
    "deepseek": Profile(
        addresses=("api.deepseek.com:*",),
        reasoning="demanded",
        developer_role=False,
        renamed=_OLD_NAME,
    ),
    "gemini": Profile(
        addresses=("generativelanguage.googleapis.com:*",),
        images=True,
        signed_calls=True,
        dropped=frozenset({"store", "metadata", "safety_identifier"}),
    ),
    "mistral": Profile(
        addresses=("*.mistral.ai:*",),
        reasoning="refused",
        short_ids=True,
        user_after_tool=False,
        developer_role=False,
        dropped=frozenset({"stream_options", "user", "safety_identifier", "store"}),
        renamed={**_OLD_NAME, "seed": "random_seed"},
    ),
    "groq": Profile(
        addresses=("api.groq.com:*",),
        reasoning="refused",
        dropped=frozenset({"safety_identifier", "metadata"}),
    ),
    "dashscope": Profile(
        addresses=("dashscope*.aliyuncs.com:*",), developer_role=False, quota_errors_pass=True
    ),
    "openrouter": Profile(addresses=("openrouter.ai:*",)),
    "vllm": Profile(is_self_hosted=True),
    "ollama": Profile(
        addresses=("*:11434", "ollama.com:*"),
        is_self_hosted=True,
        tool_choice="ignored",
        developer_role=False,
        renamed=_OLD_NAME,
    ),
    "llama.cpp": Profile(tool_choice="words_only", developer_role=False, is_self_hosted=True),
}


def profile_at(address: str) -> Profile:
    known = (
        profile
        for profile in PROFILES.values()
        if any(fnmatchcase(address, glob) for glob in profile.addresses)
    )
    return next(known, PROFILES["generic"])
