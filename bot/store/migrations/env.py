"""Alembic's entry point. `bot.store.database` hands it a connection that holds the migration lock."""

from alembic import context

from bot.store.database import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
