"""Postgres roles that see usage and no content."""

import re

import sqlalchemy as sa

from toolq.errors import ToolqError
from toolq.store.database import Database

PUBLIC = (
    *("runs", "model_calls", "tool_calls"),
    *("tool_usage_daily", "model_usage_daily", "quota_usage_today"),
)
_CONTENT = (
    *("items", "events", "conversations", "conversation_items"),
    *("states", "files", "blobs", "credentials"),
)
_NAME = re.compile(r"(?!pg_|public$|none$)[a-z][a-z0-9_]{0,62}")
_PASSWORD = re.compile(r"[\w-]+", re.ASCII)
_NOT_ALLOWED = "42501"
_PLACE = sa.text("""
    SELECT current_database(), relnamespace::regnamespace::text FROM pg_class
    WHERE oid = 'runs'::regclass
""")
_SEES_CONTENT = sa.text("""
    SELECT bool_or(
        has_any_column_privilege(:name, oid, 'SELECT') OR pg_has_role(:name, relowner, 'MEMBER')
    ) FROM pg_class WHERE oid = ANY(CAST(CAST(:tables AS text[]) AS regclass[]))
""")
# A GRANT by a role that has a right, but may not pass it on, does nothing and only warns.
_SEES_USAGE = sa.text("""
    SELECT has_database_privilege(:name, current_database(), 'CONNECT') AND bool_and(
        has_table_privilege(:name, oid, 'SELECT')
            AND has_schema_privilege(:name, relnamespace, 'USAGE')
    ) FROM pg_class WHERE oid = ANY(CAST(CAST(:tables AS text[]) AS regclass[]))
""")


async def add_reader(database: Database, name: str, password: str) -> bool:
    """Makes the role, unless it exists: then it only gets the rights, and this gives False."""
    if not _NAME.fullmatch(name):
        raise ToolqError("a role's name is small letters, digits and underscores, and not reserved")
    assert _PASSWORD.fullmatch(password), "DDL takes no parameters"
    try:
        async with database.transaction() as connection:
            run, quote = connection.exec_driver_sql, connection.dialect.identifier_preparer.quote
            own_database, schema = (await connection.execute(_PLACE)).one()
            role = quote(name)
            if is_new := not await connection.scalar(sa.select(sa.func.to_regrole(name))):
                await run(f"CREATE ROLE {role} LOGIN PASSWORD '{password}'")
                await run(f"ALTER ROLE {role} SET search_path = {schema}")
            if await connection.scalar(_SEES_CONTENT, {"name": name, "tables": _CONTENT}):
                raise ToolqError(f"{name} could read conversations too, so nothing was changed")
            await run(f"GRANT CONNECT ON DATABASE {quote(own_database)} TO {role}")
            await run(f"GRANT USAGE ON SCHEMA {schema} TO {role}")
            await run(f"GRANT SELECT ON {', '.join(PUBLIC)} TO {role}")
            if not await connection.scalar(_SEES_USAGE, {"name": name, "tables": PUBLIC}):
                raise ToolqError(
                    "toolq's role may not grant these rights, so nothing was changed: run this "
                    "with the TOOLQ_DATABASE_URL of the database's and the tables' owner"
                )
    except sa.exc.DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) != _NOT_ALLOWED:
            raise
        raise ToolqError(
            f"toolq's role may not create roles: have an admin of the database run "
            f"`CREATE ROLE {name} LOGIN PASSWORD '…'`, and then run this again"
        ) from None
    return is_new
