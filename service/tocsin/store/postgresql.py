"""Transactions on PostgreSQL, through a failover and through a pooler that lends a session for just one.

So no query may leave anything behind its transaction: no plain `SET`, session lock or temporary table.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, create_engine, event, exc

from tocsin.store.primary import Driver, Hosts, ask, cut, is_pooled

_ENGINE_LOCK = int.from_bytes(b"tocsin")
# One round trip. The limit keeps a frozen worker from holding its locks. psycopg reads times only as ISO.
_OPENING = (
    "SHOW transaction_read_only; BEGIN ISOLATION LEVEL READ COMMITTED; "
    "SET LOCAL idle_in_transaction_session_timeout = '{}s'; SET LOCAL datestyle = ISO"
)
_TAKE_ENGINE_LOCK = f"; SELECT pg_advisory_xact_lock({_ENGINE_LOCK})"
_NOT_UTF8 = (
    "Its encoding is {}, and Tocsin needs UTF8. Make another with "
    "`createdb --encoding UTF8 --template template0 --locale C NAME`, and name that in TOCSIN_DATABASE_URL. "
    "To keep what this one holds, use `tocsin backup` and `tocsin restore`."
)
_READS_ON_A_STANDBY_SECONDS = 1
_CHANNEL = "tocsin_events"
# Then it connects anew, since a server that has been replaced may stay up, and silent.
_LISTEN_SECONDS = 30
_ERRORS = (
    (psycopg.DataError, exc.DataError),
    (psycopg.IntegrityError, exc.IntegrityError),
    (psycopg.OperationalError, exc.OperationalError),
)
_CONNECTED_AT = "connected at"
# Its idle time is not counted while PostgreSQL waits for the rest of a statement, or to send an answer.
_END_FROZEN_ENGINE = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = {_ENGINE_LOCK}
        AND datname = current_database() AND state = 'active' AND wait_event_type = 'Client'
        AND state_change < clock_timestamp() - interval '{{}}s'
"""
_WAITS_FOR_A_STANDBY = """
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'SyncRep'
        AND state_change < clock_timestamp() - interval '{}s'
"""

log = logging.getLogger(__name__)


class PostgreSQL:
    def __init__(self, url: URL, stall_seconds: int) -> None:
        self.stall_seconds = stall_seconds
        self.hosts = Hosts(url)
        self._in_use_since: dict[Driver, float] = {}
        self.engine = create_engine(
            "postgresql+psycopg://",
            pool_size=5,
            max_overflow=10,
            pool_use_lifo=True,
            pool_timeout=stall_seconds,
            hide_parameters=True,
        )

        @event.listens_for(self.engine, "do_connect")
        def connect(_: object, record: Any, __: object, given: dict[str, Any]) -> Driver:
            record.info[_CONNECTED_AT] = time.monotonic()
            return self.hosts.connect(context=given.get("context"))

        @event.listens_for(self.engine, "checkout")
        def lend(driver: Driver, *_: object) -> None:
            self._in_use_since[driver] = time.monotonic()

        @event.listens_for(self.engine, "checkin")
        @event.listens_for(self.engine, "close")
        def take_back(driver: Driver, _: object) -> None:
            self._in_use_since.pop(driver, None)

    def begin(self, connection: Connection) -> None:
        """For reads, which a standby may answer while there is no primary."""
        self._begin(connection, _OPENING, _READS_ON_A_STANDBY_SECONDS)

    def begin_writing(self, connection: Connection, locks: bool = False) -> str | None:
        """Gives why nothing can be written, if so."""
        if not self._begin(connection, _OPENING + _TAKE_ENGINE_LOCK * locks, 0):
            _leave(connection)
            return self.hosts.why_none_writes
        encoding = _driver_of(connection).info.parameter_status("server_encoding")
        return None if encoding in ("UTF8", None) else _NOT_UTF8.format(encoding)

    def _begin(self, connection: Connection, opening: str, keeps_standby_seconds: float) -> bool:
        """Whether it leads to a primary. An older connection that does not, or is broken, is replaced."""
        began = time.monotonic()
        while True:
            age = began - connection.info[_CONNECTED_AT]
            try:
                read_only = connection.exec_driver_sql(opening.format(self.stall_seconds)).scalar_one()
            except exc.DBAPIError as error:
                if age <= 0 or not error.connection_invalidated:
                    raise
            else:
                if read_only == "off" or age <= keeps_standby_seconds:
                    return bool(read_only == "off")
                _leave(connection)
            connection.rollback()

    @contextmanager
    def pipelined(self, connection: Connection) -> Iterator[None]:
        driver = _driver_of(connection)
        try:
            with driver.pipeline():
                yield
        except psycopg.Error as error:
            # It came with the last answers, past SQLAlchemy.
            if driver.closed:
                connection.invalidate()
            kind = next((ours for theirs, ours in _ERRORS if isinstance(error, theirs)), exc.DBAPIError)
            raise kind(None, None, error) from error

    def commit(self, connection: Connection, durable: bool, has_new_events: bool) -> None:
        """In one round trip, which leaves SQLAlchemy's own commit nothing to send."""
        first = f"NOTIFY {_CHANNEL}; " * has_new_events + "SET LOCAL synchronous_commit = off; " * (
            not durable
        )
        connection.exec_driver_sql(f"{first}COMMIT")

    def listen(self, on_new_events: Callable[[], None]) -> bool:
        """False if it cannot. A pooler would hand the notifications to whoever has the session next."""
        with suppress(psycopg.Error), closing(self.hosts.connect()) as driver:
            if not is_pooled(driver):
                ask(driver, f"SELECT 1; LISTEN {_CHANNEL}")
                on_new_events()  # For those that came while nobody listened.
                for _ in driver.notifies(timeout=_LISTEN_SECONDS):
                    on_new_events()
                return True
        return False

    def has_slow_transactions(self) -> bool:
        a_while_ago = time.monotonic() - self.stall_seconds / 2
        return any(since < a_while_ago for since in self._in_use_since.copy().values())

    def free_stuck_transactions(self) -> str | None:
        """Ends what would wait for good: on a server that is frozen, or on an engine that is.

        Gives why the rest must go on waiting, if that is known.
        """
        long_ago = time.monotonic() - self.stall_seconds
        stuck: dict[tuple[str, str, int], list[Driver]] = {}
        for driver, since in self._in_use_since.copy().items():
            with suppress(psycopg.OperationalError):  # It has just been closed.
                if since < long_ago:
                    info = driver.info
                    stuck.setdefault((info.host, info.hostaddr, info.port), []).append(driver)
        reason = None
        for (host, address, port), drivers in stuck.items():
            try:
                with self.hosts.connect_to(host, address, port) as probe:
                    if ask(probe, _END_FROZEN_ENGINE.format(self.stall_seconds)):
                        log.warning("Took the engine lock from a worker that is frozen.")
                    elif ask(probe, _WAITS_FOR_A_STANDBY.format(self.stall_seconds / 2)):
                        reason = f"No commit ends, because {host}:{port} waits for its synchronous standby"
            except psycopg.OperationalError:
                log.warning("PostgreSQL at %s:%d does not answer. Connecting anew.", host, port)
                for driver in drivers:
                    cut(driver)
            except psycopg.Error as error:
                log.warning("Could not look for a frozen worker: %s", error)
        return reason


def _leave(connection: Connection) -> None:
    driver = _driver_of(connection)
    if is_pooled(driver):
        # A pooler would lend this session again. Without it, the pooler looks for its server anew.
        with suppress(psycopg.Error):
            driver.execute("SELECT pg_terminate_backend(pg_backend_pid())")
    connection.invalidate()


def _driver_of(connection: Connection) -> Driver:
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver
