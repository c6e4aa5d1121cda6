"""What a process logs of an outage of its database: each error once, whoever meets it, and the end."""

import logging
import threading
import time
from datetime import timedelta

from tocsin.core.wording import span

log = logging.getLogger(__name__)

_lock = threading.Lock()
_first_met: dict[str, float] = {}


def note_error(error: Exception) -> None:
    with _lock:
        if str(error) not in _first_met:
            _first_met[str(error)] = time.monotonic()
            log.error("%s. Tocsin keeps trying.", str(error).rstrip("."))


def note_commit() -> None:
    with _lock:
        if _first_met:
            length = timedelta(seconds=time.monotonic() - min(_first_met.values()))
            _first_met.clear()
            log.info("Can use the database again, after %s.", span(length))
