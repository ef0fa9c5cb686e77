"""The knowledge base's own way into Postgres, which reaches none of toolq's tables."""

import asyncio
import os
from urllib.parse import urlsplit

import asyncpg

from toolq.config import Config
from toolq.errors import ConfigError, ToolqError
from toolq.plugin.settings import fold
from toolq_cli.data_folder import DataFolder
from toolq_cli.site import Site, variable

TOOL = "knowledge_base"
URL_VARIABLE = "TOOLQ_KB_DATABASE_URL"
_ROLE = "toolq_kb"
_LOCK = int.from_bytes(b"kb_role")


def role_url(embedded_url: str, data: DataFolder) -> str:
    """The embedded Postgres, as the plugin may reach it."""
    parts = urlsplit(embedded_url)
    return parts._replace(
        netloc=f"{_ROLE}:{_password(data)}@{parts.hostname}:{parts.port}"
    ).geturl()


async def create_role(embedded_url: str, data: DataFolder, config: Config) -> None:
    """With its schema, and pgvector if that is wanted. Does nothing if the tool is off."""
    if not is_on(config):
        return
    try:
        connection = await asyncpg.connect(embedded_url)
        try:
            await connection.execute(f"""
                SELECT pg_advisory_xact_lock({_LOCK});
                DO $$ BEGIN CREATE ROLE {_ROLE}; EXCEPTION WHEN duplicate_object THEN END $$;
                ALTER ROLE {_ROLE} LOGIN PASSWORD '{_password(data)}';
                CREATE SCHEMA IF NOT EXISTS AUTHORIZATION {_ROLE};
                {"CREATE EXTENSION IF NOT EXISTS vector" if _wants_pgvector(config) else ""}
            """)
        finally:
            await connection.close()
    except (OSError, asyncpg.PostgresError) as error:
        raise ToolqError(f"can't create the knowledge base's role: {error}") from None


def grant_access(site: Site) -> None:
    """For a plugin that this process runs or hosts. Its own variable comes first, as others do."""
    if not is_on(site.config):
        return
    if url := variable(URL_VARIABLE):
        _refuse_toolqs_own_role(url)
    elif not variable("TOOLQ_DATABASE_URL") and (embedded := _embedded_url(site.data)):
        asyncio.run(create_role(embedded, site.data, site.config))
        os.environ[URL_VARIABLE] = role_url(embedded, site.data)


def is_on(config: Config) -> bool:
    return bool(config.policy_keys(TOOL)) and config.policy(TOOL).enabled


def _password(data: DataFolder) -> str:
    return data.secret("kb_password")


def _wants_pgvector(config: Config) -> bool:
    written = config.policy(TOOL).typed_settings
    chosen = {fold(key): str(value).lower() for key, value in written.items()}
    # These values may be variables that only a worker has, so anything else counts as a yes.
    is_elsewhere = chosen.get("vectorstore") in ("qdrant", "pinecone", "milvus")
    return chosen.get("type") != "keyword" and not is_elsewhere


def _embedded_url(data: DataFolder) -> str | None:
    stack = data.running_stack()
    if stack and any(process["role"] == "postgres" for process in stack.processes):
        return stack.database
    return None


def _refuse_toolqs_own_role(url: str) -> None:
    own = variable("TOOLQ_DATABASE_URL")
    if own and _login(own) == _login(url):
        raise ConfigError(
            f"{URL_VARIABLE} has toolq's own role, with which a plugin could read every "
            "conversation: give it one of its own, as docs/knowledge-base.md shows"
        )


def _login(url: str) -> str:
    """The role, password and server."""
    return url.partition("://")[2].partition("/")[0]
