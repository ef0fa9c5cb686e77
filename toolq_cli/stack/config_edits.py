"""Notices edits of the config, as for `toolq up --reload`. Workers watch the plugins themselves."""

import logging
from collections.abc import AsyncIterator
from pathlib import Path

from watchfiles import awatch

from toolq.config import Config, load_config
from toolq.config.root import DEFAULT_FILE
from toolq.errors import ConfigError

log = logging.getLogger(__name__)
_LOOK_ANYWAY_MS = 1000


class ConfigEdits:
    def __init__(self, path: Path | None, running: Config) -> None:
        """Edits count from now on, so one that is made while the stack starts isn't missed."""
        self._file = path or DEFAULT_FILE
        self._running = running
        self._seen = self._in_force = self._text()

    @property
    def are_pending(self) -> bool:
        return self._text() != self._in_force

    async def usable(self) -> AsyncIterator[Config]:
        watched = self._file.resolve()
        async for _ in awatch(
            watched.parent,
            recursive=False,
            watch_filter=lambda _, changed: changed == str(watched),
            rust_timeout=_LOOK_ANYWAY_MS,
            yield_on_timeout=True,
        ):
            if (text := self._text()) == self._seen:
                continue
            self._seen = text
            try:
                edited = self._checked()
            except ConfigError as error:
                log.error("the config stays as it was: %s", error)
            else:
                self._in_force = text
                yield edited

    def _checked(self) -> Config:
        edited = load_config(self._file)
        edited.model_sections()
        edited.webhooks()
        if edited.pools.keys() != self._running.pools.keys():
            raise ConfigError("to add or remove a pool, run `toolq up` again")
        return edited

    def _text(self) -> bytes | None:
        try:
            return self._file.read_bytes()
        except OSError:
            return None
