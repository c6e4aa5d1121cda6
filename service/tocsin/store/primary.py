"""Finding the PostgreSQL that takes writes now, among the hosts of a URL."""

import logging
import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
from sqlalchemy import URL

# With these, a machine that is gone is noticed in 15 s, even while an answer is awaited.
_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "15000",
    "keepalives_idle": "10",
    "keepalives_interval": "2",
    "target_session_attrs": "any",
}
_FIXED = {"client_encoding": "UTF8", "autocommit": True, "prepare_threshold": None}
_PREPARE_AFTER = 5
_ANSWER_SECONDS = 5
_WHO_ANSWERS = "SELECT pg_backend_pid(), current_setting('transaction_read_only')"

Driver = psycopg.Connection[Any]

log = logging.getLogger(__name__)


class Hosts:
    """Each is asked in turn. libpq would believe a pooler, which tells what its server once was."""

    def __init__(self, url: URL) -> None:
        login = url.translate_connect_args(username="user", database="dbname")
        self._options: dict[str, Any] = {**_DEFAULTS, **login, **url.query, **_FIXED}
        lists = {
            name: str(url.query[name]).split(",")
            for name in ("host", "hostaddr", "port")
            if name in url.query
        }
        self._places = [
            {name: values[position % len(values)] for name, values in lists.items()}
            for position in range(max(map(len, lists.values()), default=1))
        ]
        self.why_none_writes = "It is read-only, as a standby is"

    def connect(self, **more: Any) -> Driver:
        """In autocommit: to the primary, or else to a standby, which is good for reads."""
        standbys: list[Driver] = []
        errors = []
        try:
            for place in self._places:
                try:
                    driver, is_primary = _connect(self._options | place | more)
                except psycopg.OperationalError as error:
                    said = _first_line(error)
                    errors.append(f"{_name(place)}: {said}" if len(self._places) > 1 else said)
                    continue
                if is_primary:
                    if place is not self._places[0]:
                        log.info("PostgreSQL at %s takes the writes.", _name(place))
                    # It goes first from now on: an old one may be slow to refuse, or come back taking writes.
                    self._places = sorted(self._places, key=lambda each: each is not place)
                    return driver
                standbys.append(driver)
                errors.append(f"{_name(place)} is read-only")
            if not standbys:
                raise psycopg.OperationalError("; ".join(errors))
            if len(self._places) > 1:
                self.why_none_writes = f"No host takes writes. {'; '.join(errors)}"
            return standbys.pop(0)
        finally:
            for driver in standbys:
                driver.close()

    def warn_of_absent_ones(self) -> None:
        """A standby's name may be mistyped, and would not be missed until a failover."""
        for place in self._places[1:]:
            options: dict[str, Any] = self._options | place | {"target_session_attrs": "any"}
            try:
                psycopg.connect(**options).close()
            except psycopg.OperationalError as error:
                log.warning("PostgreSQL at %s could not take over: %s", _name(place), _first_line(error))

    def connect_to(self, host: str, address: str, port: int) -> Driver:
        place: dict[str, Any] = {"host": host, "hostaddr": address, "port": port}
        return psycopg.connect(**self._options | place)


def _first_line(error: psycopg.Error) -> str:
    return str(error).partition("\n")[0]


def _name(place: dict[str, str]) -> str:
    return ":".join(place.values())


def _connect(options: dict[str, Any]) -> tuple[Driver, bool]:
    driver = psycopg.connect(**options)
    try:
        [(pid, read_only)] = ask(driver, _WHO_ANSWERS)
    except psycopg.Error:
        driver.close()
        raise
    # A pooler makes up the process id that it announces, and would lose what is prepared.
    if pid == driver.info.backend_pid:
        driver.prepare_threshold = _PREPARE_AFTER
    if (
        read_only == "on"
        and options["target_session_attrs"] == "any"
        and driver.info.host != driver.info.hostaddr
    ):
        # The name may have another address.
        with suppress(psycopg.OperationalError):
            other = _connect(options | {"target_session_attrs": "read-write"})
            driver.close()
            return other
    return driver, read_only == "off"


def is_pooled(driver: Driver) -> bool:
    return driver.prepare_threshold is None


def ask(driver: Driver, query: str) -> list[Any]:
    """With a time limit on this side, which holds even if the server is frozen."""
    ends_at = time.monotonic() + _ANSWER_SECONDS
    limit = threading.Timer(_ANSWER_SECONDS, cut, [driver])
    limit.daemon = True
    limit.start()
    try:
        return driver.execute(query).fetchall()
    except psycopg.OperationalError:
        if time.monotonic() < ends_at:
            raise
        raise psycopg.OperationalError("It lets Tocsin in, and gives no answer") from None
    finally:
        limit.cancel()


def cut(driver: Driver) -> None:
    """Whoever waits on it gets an error. Closing it is left to them."""
    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(driver.fileno())) as copy:
        if not driver.closed:  # Or the number may be another socket's by now.
            copy.shutdown(socket.SHUT_RDWR)
