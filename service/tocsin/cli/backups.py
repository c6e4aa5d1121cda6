"""`tocsin backup` and `tocsin restore`."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import click

from tocsin.cli.arguments import settings_of_a_database
from tocsin.config.settings import Settings
from tocsin.config.unknown_variables import check_that_sqlite_is_meant, unknown_variables
from tocsin.core.wording import counted
from tocsin.errors import ExplainedError
from tocsin.store.backup import Backup, back_up
from tocsin.store.database import Database

_SQLITE_MARK = b"SQLite format 3\0"


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: Path, force: bool) -> None:
    """Write the whole database to FILE, or with - to a pipe. Tocsin may be running."""
    is_piped = file == Path("-")
    if is_piped and sys.stdout.isatty():
        raise ExplainedError("A backup is not text. Name a file, or redirect the output.")
    # Of any known schema, since the backup comes before an upgrade.
    database = Database(settings_of_a_database().database_url)
    # So that the unfinished file is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with nullcontext(sys.stdout.buffer) if is_piped else _written_whole(file, force) as stream:
        rows = back_up(database, stream, datetime.now(UTC))
    click.echo(f"Backed up {counted(rows, 'row')} of {database.description}.", err=is_piped)


@click.command()
@click.argument("file", type=click.File("rb"))
def restore(file: IO[bytes]) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a backup of either."""
    settings, stored = Settings(), Backup(file)
    check_that_sqlite_is_meant(settings, unknown_variables(settings.environ, ()))
    if settings.sqlite_file:
        settings.make_data_dir()
    database = Database(settings.database_url)
    rows = stored.restore(database)
    made_at = f"{stored.made_at:%Y-%m-%d %H:%M} UTC"
    click.echo(f"Restored {counted(rows, 'row')} into {database.description}, as they were at {made_at}.")


@contextmanager
def _written_whole(path: Path, force: bool) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it gets its name once it is all on the disk."""
    _check_target(path, force)
    descriptor, name = tempfile.mkstemp(".unfinished", f".{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as draft:
            yield draft
            draft.flush()
            os.fsync(descriptor)
        _check_target(path, force)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _check_target(path: Path, force: bool) -> None:
    if not path.parent.is_dir():
        raise ExplainedError(f"There is no folder {path.parent}.")
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file():
        raise ExplainedError(f"{path} is not a plain file. To write to a pipe, give - as the file.")
    with path.open("rb") as present:
        if present.read(len(_SQLITE_MARK)) == _SQLITE_MARK:
            raise ExplainedError(f"{path} is a database. Name another file.")
    if not force:
        raise ExplainedError(f"{path} exists. Name another file, or add --force to replace it.")
