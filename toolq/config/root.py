"""The config as a whole."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from toolq.config.base import (
    DAY,
    DEFAULT_POOL,
    BlankIsEmpty,
    ConfigPath,
    Name,
    PoolName,
    Section,
    Unexpanded,
    UniqueInAnyCase,
    milliseconds,
)
from toolq.config.chains import Chain
from toolq.config.model import ModelConfig
from toolq.config.permissions import GlobalPermissions, ServiceConfig
from toolq.config.pools import PoolConfig
from toolq.config.problems import Keys, Places, Problem, hint, problems_in
from toolq.config.services import ServiceMap
from toolq.config.sources import CustomTool, McpServer, PythonFunctions
from toolq.config.tools import Quota, ToolPolicy, spellings
from toolq.config.usage import ModelPrice, Retention
from toolq.config.webhook import Webhook
from toolq.plugin.settings import fold
from toolq.records.catalog import Entry
from toolq.records.keys import validate_service_name

DEFAULT_FILE = Path("toolq.yaml")
_NO_POLICY = ToolPolicy()


def _in_its_own_case(zone: object) -> object:
    return {name.lower(): name for name in available_timezones()}.get(str(zone).lower(), zone)


Policies = dict[str, Annotated[ToolPolicy, BlankIsEmpty]]
Pools = Annotated[dict[PoolName, Annotated[PoolConfig, BlankIsEmpty]], UniqueInAnyCase]
ServiceName = Annotated[str, AfterValidator(validate_service_name)]
Services = Annotated[
    Mapping[ServiceName, Annotated[ServiceConfig, BlankIsEmpty]],
    UniqueInAnyCase,
    AfterValidator(lambda sections: ServiceMap(sections)),
]


class ToolSystem(Section):
    enabled: bool = True
    auto_tool_selection: bool = True
    max_tools_per_request: int = Field(default=25, ge=1, le=1000)
    max_rounds: int = Field(default=1000, ge=1, le=1000)
    max_runs_in_flight: int = Field(default=20_000, ge=1)
    max_runs_in_flight_per_service: int | None = Field(default=None, ge=1)
    max_bytes_in_flight: int = Field(default=384 << 20, ge=1)
    max_bytes_in_flight_per_service: int | None = Field(default=None, ge=1)
    run_timeout: Annotated[timedelta, milliseconds(1, 7 * DAY)] = timedelta(hours=1)
    tool_execution_timeout: Annotated[timedelta, milliseconds(1000, 300_000)] = timedelta(
        seconds=30
    )
    include_tool_results_in_context: bool = True
    permissions: GlobalPermissions = Field(default_factory=GlobalPermissions)
    max_tokens_per_user_per_day: Quota = None
    max_tokens_per_service_per_day: Quota = None
    quota_time_zone: Annotated[ZoneInfo, BeforeValidator(_in_its_own_case)] = ZoneInfo("UTC")
    drain_timeout: Annotated[timedelta, milliseconds(1, DAY)] = timedelta(minutes=3)
    plugin_load_timeout: Annotated[timedelta, milliseconds(100, 600_000)] = timedelta(seconds=20)

    tools: Policies = Field(default_factory=dict)
    working_directory: ConfigPath | None = None
    plugin_dirs: list[ConfigPath] | None = Field(default_factory=lambda: None)
    custom_tools: list[CustomTool] = Field(default_factory=list)
    python_functions: list[PythonFunctions] = Field(default_factory=list)
    mcp_servers: dict[Name, McpServer] = Field(default_factory=dict)
    chains: dict[Name, Chain] = Field(default_factory=dict)


class Config(Section):
    model: Annotated[dict[str, Any], Unexpanded] = Field(default_factory=dict, repr=False)
    models: Annotated[dict[str, dict[str, Any] | None], Unexpanded] = Field(
        default_factory=dict, repr=False
    )
    tool_system: ToolSystem = Field(default_factory=ToolSystem)
    tools: Policies = Field(default_factory=dict)
    """The same as `ToolSystem.Tools`."""
    pools: Pools = Field(default_factory=dict)
    services: Services = Field(default_factory=ServiceMap[ServiceConfig])
    prices: Annotated[dict[str, ModelPrice], UniqueInAnyCase] = Field(default_factory=dict)
    """By the name that the model's server reports, or else the name that is sent to it."""
    retention: Retention = Field(default_factory=Retention)
    _context: dict[str, Any]

    def model_post_init(self, context: Any) -> None:
        self._context = context or {"file": DEFAULT_FILE.absolute(), "places": Places()}
        self.pools.setdefault(DEFAULT_POOL, PoolConfig())

    @property
    def file(self) -> Path:
        """The absolute path of the config file, or where one would be read from."""
        return Path(self._context["file"])

    @property
    def folder(self) -> Path:
        """The one that holds the file."""
        return self.file.parent

    @property
    def working_directory(self) -> Path:
        """The directory in which plugins run."""
        return self.tool_system.working_directory or self.folder

    @property
    def places(self) -> Places:
        places: Places = self._context["places"]
        return places

    def model_sections(self) -> tuple[ModelConfig | None, dict[str, ModelConfig]]:
        """The default model, if there is one, and the named ones.

        They are read on demand, so that only an orchestrator needs their keys.
        """
        sections: dict[Keys, ModelConfig] = {}
        problems: list[Problem] = []
        named: dict[tuple[str, ...], Any] = {
            ("Models", name): given for name, given in self.models.items()
        }
        for keys, given in {("Model",): self.model, **named}.items():
            try:
                section = sections[keys] = ModelConfig.model_validate(given or {})
            except ValidationError as error:
                problems += problems_in(error, ModelConfig, *keys)
                continue
            if keys in named and not section.is_usable:
                problems.append(Problem(keys, "needs an ApiKey, a BaseUrl or OPENAI_API_KEY"))
            problems += [
                Problem((*keys, "Fallbacks"), f"{name} isn't under Models{hint(name, self.models)}")
                for name in section.fallbacks
                if name not in self.models
            ]
        if problems:
            raise self.places.error(problems)
        default = sections.pop(("Model",))
        # Beside named models, a key in the environment alone must not open all of a server's.
        has_default = default.is_usable and bool(self.model or not self.models)
        return default if has_default else None, {
            str(keys[1]): section for keys, section in sections.items()
        }

    def webhooks(self) -> ServiceMap[Webhook]:
        """By service. They are read on demand, so that only an orchestrator needs their secrets."""
        webhooks: dict[str, Webhook] = {}
        problems: list[Problem] = []
        for name, service in self.services.items():
            if service.webhook is not None:
                try:
                    webhooks[name] = Webhook.model_validate(service.webhook)
                except ValidationError as error:
                    problems += problems_in(error, Webhook, "Services", name, "Webhook")
        if problems:
            raise self.places.error(problems)
        return ServiceMap(webhooks)

    def plugin_dirs(self) -> list[Path]:
        named = self.tool_system.plugin_dirs
        return [
            folder
            for folder in ([self.folder / "server-tools"] if named is None else named)
            if folder.is_dir()
        ]

    def policy_parts(self) -> Iterator[tuple[Keys, str, dict[str, Any]]]:
        """Each place that sets a tool's policy, with the tool's name and what it sets."""
        system = self.tool_system
        parts: list[tuple[Keys, str, ToolPolicy]] = [
            *(
                (("ToolSystem", "Tools", name), name, policy)
                for name, policy in system.tools.items()
            ),
            *((("Tools", name), name, policy) for name, policy in self.tools.items()),
            *(
                (("ToolSystem", "CustomTools", n), tool.name, tool)
                for n, tool in enumerate(system.custom_tools)
            ),
        ]
        for keys, name, part in parts:
            own = {
                field: getattr(part, field)
                for field in part.model_fields_set & ToolPolicy.model_fields.keys()
            }
            yield keys, name, own | part.typed_settings

    @cached_property
    def policies(self) -> dict[str, ToolPolicy]:
        """By the name as it was first written."""
        policies: dict[str, ToolPolicy] = {}
        first_written: dict[str, str] = {}
        for _, name, values in self.policy_parts():
            key = first_written.setdefault(fold(name), name)
            policies[key] = policies.get(key, _NO_POLICY).model_copy(update=values)
        return policies

    def place_of(self, name: str, aliases: Sequence[str] = ()) -> Keys:
        """Where a tool's policy is written, or would be."""
        names = spellings(name, aliases)
        written = (keys for keys, key, _ in self.policy_parts() if fold(key) in names)
        return next(written, ("ToolSystem", "Tools", name))

    def timeout_of(self, entry: Entry) -> timedelta:
        own = self.policy(entry.name, entry.aliases).timeout or entry.timeout
        return own or self.tool_system.tool_execution_timeout

    def is_idempotent(self, entry: Entry) -> bool:
        configured = self.policy(entry.name, entry.aliases).idempotent
        return entry.idempotent if configured is None else configured

    def policy_keys(self, name: str, aliases: Sequence[str] = ()) -> list[str]:
        """The keys of `policies` that mean this tool. More than one is a mistake."""
        names = spellings(name, aliases)
        return [key for key in self.policies if fold(key) in names]

    def policy(self, name: str, aliases: Sequence[str] = ()) -> ToolPolicy:
        keys = self.policy_keys(name, aliases)
        return self.policies[keys[0]] if keys else _NO_POLICY
