"""Brings a database to the current schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from isaes.sdk.errors import BadInput

FOLDER = Path(__file__).parent


def migrate(connection: Connection) -> None:
    """The caller holds the lock that keeps two processes from migrating at once, and commits."""
    known = sorted(file.name.partition("_")[0] for file in (FOLDER / "versions").glob("[0-9]*.py"))
    started = inspect(connection).has_table("alembic_version")
    current = connection.scalar(text("SELECT version_num FROM alembic_version")) if started else None
    if current == known[-1]:
        return
    if current and current not in known:
        raise BadInput("This store was written by a newer ISAES; upgrade ISAES to open it.")

    # Alembic is slow to import, and most commands find the schema current.
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
