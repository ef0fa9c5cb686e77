"""What OpenAI's endpoints, and those of compatible servers, have in common."""

from collections.abc import Iterable
from typing import Any

from .failures import BadSetup, ContentRefused, Kind, QuotaSpent
from .metering import Meter
from .provider import Provider
from .reply import Reply
from .settings import ProviderSettings

_KIND_OF_CODE: dict[str, Kind] = {
    "insufficient_quota": QuotaSpent,
    "billing_hard_limit_reached": QuotaSpent,
    "moderation_blocked": ContentRefused,
    "content_policy_violation": ContentRefused,
    "content_filter": ContentRefused,
    "model_not_found": BadSetup,
}
_SET_BY_THE_CONFIG = ("model", "size", "quality")


class OpenAiApi[OwnSettings: ProviderSettings](Provider[OwnSettings]):
    error_path = "error.message || error"

    def credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    async def call_model(
        self, path: str, body: dict[str, Any], input_texts: Iterable[str]
    ) -> Reply:
        """Post `body` and record its tokens, estimated from `input_texts` if none are reported."""
        base_url = str(self.settings.base_url or self.address)
        meter = Meter(str(body["model"]), base_url, input_texts)
        return await self.request("POST", path, meter=meter, json=body)

    def diagnose(self, reply: Reply) -> Kind | None:
        if reply.text("error.param") in _SET_BY_THE_CONFIG:
            return BadSetup
        return (
            _KIND_OF_CODE.get(reply.text("error.code"))
            or _KIND_OF_CODE.get(reply.text("error.type"))
            or super().diagnose(reply)
        )
