"""The schema's revisions. Alembic is imported on use, since most commands only check the revision."""

from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from tocsin.store.database import Database, DatabaseUnavailable

VERSION_TABLE = "alembic_version"
_MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(database: Database) -> None:
    """Bring the schema up to date in one transaction. Processes that start together take turns."""
    with database.engine_lock() as connection, database.writing(connection):
        revision_of(connection)
        upgrade(connection, "head")


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def refuse_other_schema(database: Database) -> None:
    with database.read() as connection:
        revision = revision_of(connection)
    if not is_newest(revision):
        state = f"Its schema ({revision}) is older than this program" if revision else "It has no tables yet"
        raise DatabaseUnavailable(f"{state}. Start `tocsin serve` or `tocsin worker`, which migrates it.")


def revision_of(connection: Connection) -> str | None:
    """None if Tocsin has never run on it. One that this program does not know is refused."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))
    if revision and not is_known(revision):
        raise DatabaseUnavailable(f"Its schema ({revision}) is newer than this program. Upgrade Tocsin.")
    return revision


def is_newest(revision: str | None) -> bool:
    """For one that is known."""
    return revision is not None and not is_known(f"{int(revision) + 1:04}")


def is_known(revision: str) -> bool:
    """A migration's file begins with its revision."""
    return revision in {path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py")}
