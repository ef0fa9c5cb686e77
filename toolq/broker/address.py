"""TOOLQ_BROKER_URL, read once, since redis-py, kombu and Flower would each read it differently."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from toolq.errors import ConfigError

_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_ALWAYS_CHECKED: dict[str, Any] = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


@dataclass(frozen=True, kw_only=True)
class BrokerAddress:
    host: str
    port: int
    database: int
    username: str | None
    password: str | None = field(repr=False)
    tls: dict[str, Any] | None
    """redis-py's `ssl_` options. The server's certificate is always checked."""

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            files = dict(parse_qsl(parts.query))
            known = _TLS_FILES if parts.scheme == "rediss" else ()
            if (
                parts.scheme not in ("redis", "rediss")
                or not parts.hostname
                or files.keys() - known
            ):
                raise ValueError
            address = cls(
                host=parts.hostname,
                port=parts.port or 6379,
                database=int(parts.path.strip("/") or 0),
                username=unquote(parts.username or "") or None,
                password=unquote(parts.password or "") or None,
                tls=_ALWAYS_CHECKED | files if known else None,
            )
        except ValueError:
            raise ConfigError(
                "TOOLQ_BROKER_URL must look like redis://:PASSWORD@HOST:6379/0, or for TLS like "
                f"rediss://… with any of the options {', '.join(_TLS_FILES)}"
            ) from None
        # The clients would report it as an outage, and not say which file they mean.
        for option, file in files.items():
            if not Path(file).is_file():
                raise ConfigError(f"TOOLQ_BROKER_URL: {option}: no such file: {file}")
        return address

    def client_options(self) -> dict[str, Any]:
        where = {"host": self.host, "port": self.port, "db": self.database}
        who = {"username": self.username, "password": self.password}
        return {**where, **who, "ssl": bool(self.tls), **(self.tls or {})}

    def plain_url(self) -> str:
        """Without what `tls` says."""
        who = ":".join(quote(part or "", safe="") for part in (self.username, self.password))
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"redis://{f'{who}@' if who != ':' else ''}{host}:{self.port}/{self.database}"
