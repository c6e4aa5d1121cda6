"""Committing events for many requests at once."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from queue import SimpleQueue

from tocsin.store import health
from tocsin.store.bulk import Row
from tocsin.store.database import Database, DatabaseUnavailable
from tocsin.store.events import event_log

PATIENCE_SECONDS = 8
_MOST_PER_COMMIT = 5_000
_FULL_ENOUGH = 100
_GATHERING_SECONDS = 0.005

_Request = tuple[Sequence[Row], Future[list[bool]]]


class Appender:
    """Requests that wait at the same time share one commit, and so one wait for the disk."""

    def __init__(self, database: Database, watched: Callable[[], AbstractContextManager[object]]) -> None:
        self._database = database
        self._watched = watched
        self._waiting: SimpleQueue[_Request] = SimpleQueue()
        threading.Thread(target=self._run, name="appender", daemon=True).start()

    def append(self, rows: Sequence[Row]) -> list[bool]:
        """Returns once committed: for each event's row, whether it is new.

        With none, it proves that it could.
        """
        committed: Future[list[bool]] = Future()
        self._waiting.put((rows, committed))
        try:
            return committed.result(PATIENCE_SECONDS)
        except TimeoutError:
            committed.cancel()
            raise DatabaseUnavailable(f"No commit in {PATIENCE_SECONDS} seconds.") from None

    def _run(self) -> None:
        while True:
            requests = self._take()
            try:
                fresh = iter(self._commit([row for rows, _ in requests for row in rows]))
            except Exception as error:
                for _, committed in requests:
                    committed.set_exception(error)
            else:
                for rows, committed in requests:
                    committed.set_result([next(fresh) for _ in rows])
            if len(requests) > 1 and sum(len(rows) for rows, _ in requests) < _FULL_ENOUGH:
                # Under load, letting small requests gather makes for fewer and fuller commits.
                time.sleep(_GATHERING_SECONDS)

    def _take(self) -> list[_Request]:
        requests: list[_Request] = []
        size = 0
        while not requests or (size < _MOST_PER_COMMIT and not self._waiting.empty()):
            rows, committed = self._waiting.get()
            if committed.set_running_or_notify_cancel():
                requests.append((rows, committed))
                size += len(rows)
        return requests

    def _commit(self, rows: Sequence[Row]) -> list[bool]:
        with self._watched(), self._database.write() as connection:
            with self._database.working_on_much(connection) if len(rows) >= _FULL_ENOUGH else nullcontext():
                fresh = event_log.append_rows(connection, rows) if rows else []
            if not any(fresh):
                # A commit that wrote nothing would not wait for a standby, which may lack the originals.
                health.probe(connection, datetime.now(UTC))
            return fresh
