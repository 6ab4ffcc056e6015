"""Alembic's entry point. `keepwell.storage.db.schema` hands it a connection inside an open transaction."""

from alembic import context

from keepwell.storage.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
)
context.run_migrations()
