"""Opens connections to TOOLQ_DATABASE_URL, in a way that suits what answers there."""

import re
import ssl
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import asyncpg

from toolq.errors import ConfigError
from toolq.keepalive import keep_alive

_SCHEME = re.compile(r"^postgres(ql)?(\+\w+)?://")
_TLS_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl")
_ABOUT_TLS = ("`sslmode`", "root certificate file")


class Connector:
    def __init__(self, url: str, statement_timeout: timedelta | None) -> None:
        if not _SCHEME.match(url):
            raise ConfigError(
                "TOOLQ_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME"
            )
        # The driver would report it as an outage, and not say which file it means.
        for option, file in parse_qsl(url.partition("?")[2]):
            if option in _TLS_FILES and not Path(file).is_file():
                raise ConfigError(f"TOOLQ_DATABASE_URL: {option}: no such file: {file}")
        # asyncpg reads libpq's own URLs, with `sslmode` and the rest.
        self._url = _SCHEME.sub("postgresql://", url)
        self._statement_seconds = statement_timeout and statement_timeout.total_seconds()
        self._has_met_a_pooler = False

    async def connect(self, setup: str = "") -> Any:
        """Behind a pooler it keeps no prepared statements, and doesn't run `setup`.

        Both would stay in the server's session, and the next transaction may get another.
        """
        if not self._has_met_a_pooler:
            connection = await self._open()
            try:
                if await _is_direct(connection):
                    if setup:
                        await connection.execute(setup)
                    return connection
            except BaseException:
                connection.terminate()
                raise
            self._has_met_a_pooler = True
            await connection.close()
        return await self._open(statement_cache_size=0)

    async def _open(self, **options: Any) -> Any:
        try:
            connection = await asyncpg.connect(
                self._url, timeout=5, command_timeout=self._statement_seconds, **options
            )
        except ssl.SSLCertVerificationError as error:
            # An outage, since it may strike a running process while certificates are renewed.
            raise ConnectionError(
                f"its certificate is not trusted ({error.verify_message.rstrip('.')}): "
                "check the host and sslrootcert in TOOLQ_DATABASE_URL"
            ) from None
        except ValueError as error:
            if str(error).startswith(_ABOUT_TLS):
                raise ConfigError(f"TOOLQ_DATABASE_URL: {error.args[0]}") from None
            # Any other cause may quote a piece of the password.
            raise ConfigError(
                "TOOLQ_DATABASE_URL is not a valid URL: percent-encode signs in its password"
            ) from None
        if its_socket := connection._transport.get_extra_info("socket"):  # Unless it has closed.
            keep_alive(its_socket)
        return connection


async def _is_direct(connection: Any) -> bool:
    """A pooler greets its client with a made-up process id."""
    # With no arguments, this prepares nothing.
    status: str = await connection.execute(
        f"SELECT WHERE pg_backend_pid() = {connection.get_server_pid()}"
    )
    return status == "SELECT 1"
