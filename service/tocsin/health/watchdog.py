"""Reporting the threads of this process that are stuck, and freeing those that wait on a frozen server."""

import logging
import socket
import sys
import traceback
from datetime import timedelta

from tocsin.core.wording import span
from tocsin.health import faults
from tocsin.loop import Loop, Watch, excuse_all_work, stuck_work
from tocsin.node import Node
from tocsin.store import health

SUBJECT = "background work"
EVERY_SECONDS = 2
# Any process ends the fault, since the one that had it may have been replaced.
OVER_AFTER = timedelta(seconds=30)

log = logging.getLogger(__name__)


def stuck_threads(stuck: list[Watch]) -> str | None:
    """What to say of them, if there are any."""
    said = (
        f"The {each.name} has hung or failed for {span(timedelta(seconds=each.patience))}." for each in stuck
    )
    return " ".join(dict.fromkeys(said)) or None


class Watchdog:
    """Two threads, because the one that reports needs the database, and may get stuck on it too."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._suspected: list[Watch] = []
        self._stuck: list[Watch] = []
        self._reported: str | None = None
        self._loops = (
            Loop("watchdog", self.look, EVERY_SECONDS),
            Loop("watchdog's reporter", self.report, EVERY_SECONDS),
        )

    def start(self) -> None:
        """It ends with the process."""
        for loop in self._loops:
            loop.start()

    def look(self) -> None:
        # Twice in a row, since everything is overdue just after the whole process was paused.
        overdue = stuck_work()
        stuck = [each for each in overdue if each in self._suspected]
        for each in set(stuck) - set(self._stuck):
            log.error("%s %s", stuck_threads([each]), _whereabouts(each))
        for each in set(self._stuck) - set(stuck):
            log.info("The %s goes on.", each.name)
        self._suspected, self._stuck = overdue, stuck
        self._node.database.free_stuck_transactions()
        if self._node.database.waits_for_standby:
            excuse_all_work()

    def report(self) -> None:
        database, text = self._node.database, stuck_threads(self._stuck)
        # On PostgreSQL even an empty write shows whether it takes any, which `/healthz` passes on.
        with database.read() if database.is_sqlite else database.write(durable=False) as connection:
            is_known = SUBJECT in health.present_faults(connection)
            stuck_at = health.last_stuck_thread(connection) if is_known else None
        now = self._node.clock()
        if text:
            with database.write() as connection:
                health.note_stuck_thread(connection, now)
                # Only its own news, or two processes would report in turn without end.
                if not is_known or text != self._reported:
                    advice = f"Restart Tocsin on {socket.gethostname()}. Its log says where it stands."
                    faults.report(connection, SUBJECT, f"{text} {advice}", now)
        elif is_known and not (stuck_at and abs(now - stuck_at) < OVER_AFTER):
            faults.update(self._node, SUBJECT, None)
        self._reported = text


def _whereabouts(watch: Watch) -> str:
    frame = sys._current_frames().get(watch.thread.ident or 0)
    return (
        f"It is at:\n{''.join(traceback.format_stack(frame)).rstrip()}" if frame else "Its thread has died."
    )
