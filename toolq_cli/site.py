"""Where a command finds its config, its stores and its keys."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from toolq.config import Config, load_config
from toolq.config.root import DEFAULT_FILE
from toolq.errors import ConfigError
from toolq.records.keys import new_key
from toolq_cli.data_folder import DataFolder

FLOWER_USER = "admin"


class Site:
    """The environment comes first, then the stack that runs in the data folder."""

    def __init__(self, config_path: Path | None, data_path: Path) -> None:
        self.config_path = config_path
        self.data = DataFolder(data_path)

    @cached_property
    def config(self) -> Config:
        return load_config(self.config_path)

    def create_default_config(self) -> None:
        """Only a file that exists can be hidden. Otherwise a tool could write the config."""
        if self.config_path is None:
            with suppress(OSError), DEFAULT_FILE.open("x") as file:
                file.write("# toolq's config. Keep this file, so that no tool can create it.\n")

    @property
    def database_url(self) -> str:
        return self._store_url("TOOLQ_DATABASE_URL", "database")

    @property
    def broker_url(self) -> str:
        return self._store_url("TOOLQ_BROKER_URL", "broker")

    @property
    def admin_key(self) -> str:
        return variable("TOOLQ_API_KEY") or self.data.secret("api_key", new_key)

    @property
    def flower_password(self) -> str:
        return variable("TOOLQ_FLOWER_PASSWORD") or self.data.secret("flower_password")

    @property
    def flower_url(self) -> str | None:
        """Where a browser finds Flower, without any password."""
        url = variable("TOOLQ_FLOWER_URL")
        if url and not url.startswith(("http://", "https://")):
            raise ConfigError("TOOLQ_FLOWER_URL must be an http:// or https:// URL")
        return url and without_password(url).rstrip("/")

    @property
    def secret_key(self) -> str:
        return variable("TOOLQ_SECRET_KEY") or self.data.secret("secret_key")

    def _store_url(self, name: str, field: str) -> str:
        if url := variable(name) or getattr(self.data.running_stack(), field, None):
            return url
        raise ConfigError(f"set {name}, or start `toolq up` on the data folder {self.data.path}")


def variable(name: str) -> str | None:
    """None if it is unset or empty."""
    return os.environ.get(name, "").strip() or None


def without_password(url: str) -> str:
    return re.sub(r"://.*@", "://", url)
