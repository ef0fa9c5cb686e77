"""Opens the knowledge base in a command's own process, as a worker's host would."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from pathlib import Path

from pydantic import ValidationError

from tool_plugins.knowledge_base.library import Library
from tool_plugins.knowledge_base.settings import KnowledgeSettings
from toolq import LeftOut, ToolError
from toolq.config import Config
from toolq.config.problems import Problem
from toolq.config.variables import expand
from toolq.errors import ConfigError, ToolqError
from toolq.plugin.problems import describe
from toolq_cli.knowledge.access import TOOL, grant_access, is_on
from toolq_cli.site import Site
from toolq_cli.terminal import printable


def use_library(site: Site, use: Callable[[Library], Awaitable[None]]) -> None:
    async def run() -> None:
        async with aclosing(Library(settings)) as library:
            await use(library)

    settings = _settings_in(site.config)
    grant_access(site)
    try:
        asyncio.run(run())
    except ToolError as error:
        raise ToolqError(printable(str(error))) from None


def _settings_in(config: Config) -> KnowledgeSettings:
    if not is_on(config):
        raise ConfigError(
            "the knowledge base is off: write `Tools: {KnowledgeBase: {Enabled: true}}` "
            "in toolq.yaml"
        )
    policy = config.policy(TOOL)
    try:
        os.environ.update(expand(policy.env))
        settings = KnowledgeSettings.model_validate(expand(policy.typed_settings))
    except (ValueError, LeftOut) as error:
        cause = describe(error) if isinstance(error, ValidationError) else str(error)
        raise config.places.error([Problem(config.place_of(TOOL), cause)]) from None
    return _with_paths_from(config.working_directory, settings)


def _with_paths_from(folder: Path, settings: KnowledgeSettings) -> KnowledgeSettings:
    """A host runs in the tools' working directory, and a command may run anywhere."""
    paths: dict[str, object] = {"model_cache": folder / settings.model_cache.expanduser()}
    if not settings.is_store_remote:
        paths["endpoint"] = str(folder / settings.endpoint)
    return settings.model_copy(update=paths)
