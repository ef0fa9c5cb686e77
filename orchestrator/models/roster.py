"""The configured models, and which of them a request means."""

from collections.abc import Mapping
from typing import Self

from orchestrator.models import Json
from orchestrator.models.endpoint import Endpoint
from orchestrator.models.failures import ModelError
from orchestrator.models.route import Route
from toolq.config import ModelConfig
from toolq.config.usage import ModelPrice

_NONE_CONFIGURED = (
    "No model is configured. Set OPENAI_API_KEY, or OPENAI_BASE_URL for another server, "
    "and start toolq again."
)


class Roster:
    def __init__(
        self,
        default: ModelConfig | None,
        named: Mapping[str, ModelConfig],
        prices: Mapping[str, ModelPrice],
    ) -> None:
        self._default = Endpoint(default, prices) if default else None
        self._named = {name: Endpoint(config, prices) for name, config in named.items()}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for endpoint in filter(None, (self._default, *self._named.values())):
            await endpoint.server.close()

    @property
    def is_empty(self) -> bool:
        return not (self._default or self._named)

    async def listing(self) -> list[Json]:
        """For `/v1/models`. A default model with no name offers all that its server has."""
        own = [self._default.config.name] if self._default and self._default.config.name else []
        listed = [
            {"id": name, "object": "model", "created": 0, "owned_by": "toolq"}
            for name in dict.fromkeys([*own, *self._named])
        ]
        theirs = await self._default.server.models() if self._default and not own else []
        return listed + [model for model in theirs if model.get("id") not in self._named]

    async def route(self, requested: str | None) -> Route:
        endpoint, model = await self._first_stop(requested)
        return Route([(endpoint, model), *map(self._named_stop, endpoint.config.fallbacks)])

    def _named_stop(self, name: str) -> tuple[Endpoint, str]:
        return self._named[name], self._named[name].config.name or name

    async def _first_stop(self, requested: str | None) -> tuple[Endpoint, str]:
        if self.is_empty:
            raise ModelError(_NONE_CONFIGURED, code="model_not_configured", status=400)
        if requested and requested in self._named:
            return self._named_stop(requested)
        default, own = self._default, self._default.config.name if self._default else None
        # The only model answers to any name. Among several, a wrong name must not pick one.
        if default and own and (not self._named or requested in (own, None, "")):
            return default, own
        if default and not own and requested:
            return default, requested
        names = [str(model.get("id")) for model in await self.listing()]
        if not requested and len(names) == 1:
            return await self._first_stop(names[0])
        if requested:
            raise ModelError(
                f"There is no model {requested!r}. There are: {', '.join(names)}.",
                code="model_not_found",
                status=404,
            )
        message = "Name a model: in the request, or as Model.Name in toolq.yaml."
        raise ModelError(message, code="model_not_named", status=400)
