"""Alembic's entry point. It runs inside the transaction and the lock that `Store` has taken."""

from alembic import context

from likelier.storage.schema import version

context.configure(connection=context.config.attributes["connection"], version_table=version.name)
context.run_migrations()
