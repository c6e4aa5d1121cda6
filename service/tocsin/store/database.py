"""Connections and transactions."""

import fcntl
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Engine, Table, create_engine, event, exc
from sqlalchemy import Connection as Connection
from sqlalchemy.dialects import postgresql, sqlite

from tocsin.errors import ExplainedError
from tocsin.store import outage_log
from tocsin.store.urls import describe, parse_url

if TYPE_CHECKING:
    from tocsin.store.postgresql import PostgreSQL

STALL_SECONDS = 10
# PostgreSQL's codes for a statement, an idle transaction and a whole one that ran out of time.
_TIMEOUTS = ("57014", "25P03", "25P04")
_NO_PRIVILEGE = "42501"
# For each connection to SQLite. The system keeps the pages too, and shares them.
_CACHE_KB, _LARGE_CACHE_KB = 1_000, 4_000

HAS_NEW_EVENTS = "has new events"
"""A key of `Connection.info`, for a transaction whose commit gives the engine work."""
_IS_DURABLE = "is durable"

ConnectionLost = exc.OperationalError
"""What an outage is inside a transaction. It leaves that as `DatabaseUnavailable`."""


class DatabaseUnavailable(ExplainedError):
    """The database is down, full or locked. What was being written has no part in it."""

    def __str__(self) -> str:
        return f"Cannot use the database: {self.args[0]}"


class TookTooLong(DatabaseUnavailable):
    """The database is up, and has cut this work off."""


class _FileLock:
    """Lets one writer in, of all threads and processes. SQLite's own waiting sleeps, and lets one starve."""

    def __init__(self, path: str) -> None:
        self._threads = threading.Lock()
        self._file = os.open(path, os.O_CREAT | os.O_RDONLY, 0o600)
        weakref.finalize(self, os.close, self._file)

    def __enter__(self) -> None:
        self._threads.acquire()
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        fcntl.flock(self._file, fcntl.LOCK_UN)
        self._threads.release()


class Database:
    def __init__(self, url: str) -> None:
        parsed = checked_url(url)
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        self.description = describe(parsed)
        self._server = None if self.is_sqlite else _postgresql(parsed)
        self._engine = self._server.engine if self._server else _sqlite_engine(parsed)
        self._writers = _FileLock(f"{parsed.database}-write-lock") if self.is_sqlite else nullcontext()
        self._engines = _FileLock(f"{parsed.database}-engine-lock") if self.is_sqlite else nullcontext()
        self.wake_engine: Callable[[], None] = lambda: None
        """Set where an engine is within reach. Any other listens for new events, or polls for them."""
        self._took_last_write, self.waits_for_standby = True, False
        self.keeps_plans = False
        """For a worker, which repeats a few statements. A page's best plan depends on what it is asked."""

    @property
    def takes_writes(self) -> bool:
        return self._took_last_write and not self.waits_for_standby

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _outages_as_unavailable(), self._engine.connect() as connection:
            if self._server:
                self._server.begin(connection)
            else:
                connection.exec_driver_sql("BEGIN")
            yield connection
            self._end_reading(connection)

    @contextmanager
    def write(self, durable: bool = True) -> Iterator[Connection]:
        """What a power cut or a failover may undo, because it would simply be done again, need not wait.

        A durable commit also keeps every commit before it.
        """
        try:
            with (
                _outages_as_unavailable(),
                self._engine.connect() as connection,
                self.writing(connection, durable),
            ):
                yield connection
        except DatabaseUnavailable:
            self._took_last_write = False
            raise
        self._took_last_write = True

    @contextmanager
    def engine_lock(self) -> Iterator[Connection]:
        """Read under the engine lock, which is held through the `writing` that follows."""
        with self._engines, _outages_as_unavailable(), self._engine.connect() as connection:
            if self._server:
                _check(self._server.begin_writing(connection, locks=True))
            else:
                connection.exec_driver_sql("BEGIN")
            yield connection
            self._end_reading(connection)

    @contextmanager
    def writing(self, connection: Connection, durable: bool = True) -> Iterator[None]:
        """Write and commit. SQLite has one writer at a time, so this part should be short."""
        with self._writers:
            try:
                if not self._server:
                    _begin_writing_to_sqlite(connection, durable)
                elif not connection.in_transaction():
                    _check(self._server.begin_writing(connection))
                yield
                if self._server:
                    self._server.commit(connection, durable, HAS_NEW_EVENTS in connection.info)
                connection.commit()
            finally:
                connection.rollback()
        # While a standby is missing, what writes nothing or need not be durable still commits.
        if durable or not (self._server and self._server.has_slow_transactions()):
            outage_log.note_commit()
        if connection.info.pop(HAS_NEW_EVENTS, False):
            self.wake_engine()

    def pipelined(self, connection: Connection) -> AbstractContextManager[None]:
        """For statements that give no rows, and so need not wait for each other's answers."""
        return self._server.pipelined(connection) if self._server else nullcontext()

    @contextmanager
    def working_on_much(self, connection: Connection) -> Iterator[None]:
        """For many rows at once."""
        if self._server:
            # A plan that was made for a small table may read all of it for each key.
            connection.exec_driver_sql("DISCARD PLANS")
            yield
            return
        connection.exec_driver_sql(f"PRAGMA cache_size=-{_LARGE_CACHE_KB}")
        yield
        # The pages would lie in the pool, and the next commit outdates them.
        connection.exec_driver_sql(f"PRAGMA cache_size=-{_CACHE_KB}")
        connection.exec_driver_sql("PRAGMA shrink_memory")

    def listen_for_events(self) -> bool:
        """For a while, wakes the engine at other processes' commits. False if only its poll finds those."""
        return self._server is not None and self._server.listen(self.wake_engine)

    def _end_reading(self, connection: Connection) -> None:
        if self._server and self.keeps_plans:
            connection.commit()  # At a rollback, psycopg drops all that it has prepared.

    def free_stuck_transactions(self) -> None:
        """To be called every few seconds, by a thread that waits for nothing else."""
        if reason := self._server.free_stuck_transactions() if self._server else None:
            outage_log.note_error(DatabaseUnavailable(reason))
        self.waits_for_standby = reason is not None

    def warn_of_absent_standbys(self) -> None:
        if self._server:
            self._server.hosts.warn_of_absent_ones()

    def close(self) -> None:
        self._engine.dispose()


def checked_url(typed: str) -> URL:
    url = parse_url(typed) or URL.create("unknown")
    backend = url.get_backend_name()
    if backend not in ("postgresql", "postgres") and not (backend == "sqlite" and url.database):
        raise DatabaseUnavailable(
            "TOCSIN_DATABASE_URL must look like postgresql://user:password@host/name, "
            "or postgresql://user:password@host1:5432,host2:5432/name."
        )
    return url


def _begin_writing_to_sqlite(connection: Connection, durable: bool) -> None:
    connection.rollback()
    if connection.info.get(_IS_DURABLE) != durable:
        connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
        connection.info[_IS_DURABLE] = durable
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _check(refusal: str | None) -> None:
    if refusal:
        raise DatabaseUnavailable(refusal)


@contextmanager
def _outages_as_unavailable() -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise DatabaseUnavailable("Every connection to the database is busy.") from error
    except (exc.DataError, exc.IntegrityError):
        raise
    except exc.DBAPIError as error:
        code, said = getattr(error.orig, "sqlstate", None), str(error.orig).strip().partition("\n")[0]
        if code == _NO_PRIVILEGE:
            said += ". Tocsin's role must own the database and its tables"
        raise (TookTooLong if code in _TIMEOUTS else DatabaseUnavailable)(said) from error


def _postgresql(url: URL) -> "PostgreSQL":
    from tocsin.store.postgresql import PostgreSQL  # Its driver is of no use beside SQLite.

    return PostgreSQL(url, STALL_SECONDS)


def _sqlite_engine(url: URL) -> Engine:
    # SQLite gives its journal the mode of the main file.
    Path(url.database or "").touch(mode=0o600)
    engine = create_engine(
        url,
        connect_args={"isolation_level": None, "timeout": STALL_SECONDS},
        pool_size=8,
        max_overflow=-1,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        # 40 MB: a page that batch after batch changes is then copied to the main file less often.
        connection.execute("PRAGMA wal_autocheckpoint=10000")
        connection.execute(f"PRAGMA cache_size=-{_CACHE_KB}")

    return engine


def insert_into(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can say what to do on a conflict."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
