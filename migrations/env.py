"""Alembic runs this on the connection that `ocuscreen.store.database.migrate` hands it."""

from alembic import context

context.configure(context.config.attributes["connection"])
with context.begin_transaction():
    context.run_migrations()
