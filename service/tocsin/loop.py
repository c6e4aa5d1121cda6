"""Threads that do one thing over and over and outlast errors, and the watch on whatever a thread does."""

import logging
import threading
import time
from collections.abc import Callable

from tocsin.store import outage_log
from tocsin.store.database import DatabaseUnavailable

PATIENCE_SECONDS = 120.0
_STOP_WITHIN_SECONDS = 20

log = logging.getLogger(__name__)

_watches: set["Watch"] = set()


class Watch:
    """Work that counts as stuck unless it ends, or is renewed, in time: `with Watch("search"): ...`."""

    def __init__(self, name: str, patience: float = PATIENCE_SECONDS) -> None:
        self.name = name
        self.patience = patience

    def __enter__(self) -> "Watch":
        self.thread = threading.current_thread()
        self.renew()
        _watches.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _watches.discard(self)

    def renew(self, rest: float = 0) -> None:
        """`rest` is how long it will now do nothing, on purpose."""
        self.due_at = time.monotonic() + rest + self.patience


def stuck_work() -> list[Watch]:
    """In this process."""
    now = time.monotonic()
    return sorted((each for each in _watches.copy() if each.due_at < now), key=lambda each: each.name)


def excuse_all_work() -> None:
    """While it waits for something that no restart of this process would mend."""
    for each in _watches.copy():
        each.due_at = max(each.due_at, time.monotonic() + each.patience)


class Loop:
    """Calls `step` until it finds nothing to do, and again when woken or after `every` seconds.

    It is stuck if no step has ended well for `patience` seconds. A step that is long by design calls
    `watch.renew`. For one that only waits for others, the patience is `math.inf`.
    """

    def __init__(
        self, name: str, step: Callable[[], object], every: float, patience: float = PATIENCE_SECONDS
    ) -> None:
        self.watch = Watch(name, patience)
        self.every = every
        self.after_error = 1.0
        self.has_stepped = False
        self._stopping = threading.Event()
        self._step = step
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self, wait: float = _STOP_WITHIN_SECONDS) -> None:
        """Waits for the step that is under way, but not for one that hangs."""
        self._stopping.set()
        self.wake()
        if wait and self._thread.is_alive():
            self._thread.join(wait)

    def _run(self) -> None:
        # Not `with`: if even logging fails, the watch must stay, and run out.
        self.watch.__enter__()
        while not self._stopping.is_set():
            try:
                busy = self._step()
            except DatabaseUnavailable as error:
                outage_log.note_error(error)
                self.watch.renew()
                self._stopping.wait(self.after_error)
            except BaseException:  # A library's SystemExit would end the thread without a word.
                log.exception("The %s failed, and will try again.", self.watch.name)
                self._stopping.wait(self.after_error)
            else:
                self.has_stepped = True
                self.watch.renew(rest=self.every)
                if not busy:
                    self._woken.wait(self.every)
                self.watch.renew()
            # Before `stopping` is looked at, or the wake-up of a stop could be lost.
            self._woken.clear()
        self.watch.__exit__()
