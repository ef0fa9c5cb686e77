"""Alembic runs this, inside the transaction that `upgrade` has opened."""

from alembic import context

from toolq.store.version import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
