"""Migrating for a server, which would otherwise keep Alembic's 10 MB for as long as it runs."""

import logging
import multiprocessing
from contextlib import suppress

from tocsin.store.database import Database
from tocsin.store.schema import is_newest, migrate, revision_of

log = logging.getLogger(__name__)


def migrate_in_a_child(database: Database) -> None:
    """It forks, so it must come before any thread is started."""
    if is_newest(revision := _revision(database)):
        return
    if revision:
        log.info("Migrating the database from schema %s. With a long history, that takes a minute.", revision)
    database.close()  # The two must not share a connection.
    child = multiprocessing.get_context("fork").Process(target=_try_to_migrate, args=(database,))
    child.start()
    child.join()
    if not is_newest(_revision(database)):
        migrate(database)  # A second try, as after a deadlock. Here its error reaches the person.


def _try_to_migrate(database: Database) -> None:
    with suppress(Exception, KeyboardInterrupt):
        migrate(database)
        database.close()


def _revision(database: Database) -> str | None:
    """Asked as a writer, so that a database which cannot be written stops the start."""
    with database.engine_lock() as connection, database.writing(connection):
        return revision_of(connection)
