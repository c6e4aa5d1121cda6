"""What the engine cannot handle is set aside and reported, and can be run again.

What it cannot read is taken to be a newer release's. Any engine that can read it then runs it again.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import ValidationError
from pydantic import BaseModel

from tocsin.core.context import Context
from tocsin.core.decide import decide, pass_time
from tocsin.core.lookahead import load_ahead
from tocsin.core.model.decisions import Decision, Reason
from tocsin.core.model.events import EventType
from tocsin.core.model.severity import Severity
from tocsin.core.model.timers import Timer
from tocsin.errors import NotThere
from tocsin.health import faults
from tocsin.node import Node
from tocsin.store import counts
from tocsin.store.database import Connection, Database, DatabaseUnavailable
from tocsin.store.events import event_log, set_aside
from tocsin.store.health import present_faults
from tocsin.store.records import RecordStore

WAIT_FOR_A_NEWER_SECONDS = 1.0
"""Between the tries of something that cannot be read."""
_ALONE_SECONDS = 60
_LONGEST_TAKE_OVER_SECONDS = 0.5
_RUN_AGAIN_AT_ONCE = 100
_MOST_NAMED = 5

Culprit = str | int
"""A timer's key or an event's number."""

log = logging.getLogger(__name__)


class RunAgain(BaseModel):
    seq: int
    copy_seq: int
    """The new event, which is decided in its place."""


def run_again(database: Database, seqs: Sequence[int], now: datetime) -> list[RunAgain]:
    """The alert about set-aside work then names what is left, or resolves."""
    done = _copy(database, seqs, now)
    with database.engine_lock() as connection, database.writing(connection):
        if done and (left := set_aside.waiting_events(connection, 1)):
            _report(connection, left[0], now)
    return done


def _copy(database: Database, seqs: Sequence[int], now: datetime) -> list[RunAgain]:
    done = []
    for start in range(0, len(seqs), _RUN_AGAIN_AT_ONCE):
        with database.engine_lock() as connection, database.writing(connection):
            for seq in seqs[start : start + _RUN_AGAIN_AT_ONCE]:
                if (copy := set_aside.run_again(connection, seq, now)) is None:
                    raise NotThere(f"There is no set-aside event {seq}.")
                done.append(RunAgain(seq=seq, copy_seq=copy))
            _end_fault(connection, now)
    return done


def _report(connection: Connection, seq: int, now: datetime) -> None:
    """One alert stands for all that wait, so it names the others too."""
    text = event_log.decisions(connection, [seq])[seq].text
    advice = f"To run it again: tocsin run-again {seq}"
    if others := [each for each in set_aside.waiting_events(connection, _MOST_NAMED + 2) if each != seq]:
        names = ["{} ({}, {})".format(each, *event_log.describe(connection, each)) for each in others]
        more = " and more" if others[_MOST_NAMED:] else ""
        text += f" Also set aside: {', '.join(names[:_MOST_NAMED])}{more}."
        advice = "To run all again: tocsin run-again --all"
    if present_faults(connection).get(faults.ENGINE) == f"{text} {advice}":
        return
    # Whoever such a failure would have woken must hear of it this way.
    severity = Severity.CRITICAL if set_aside.is_a_critical_failure_waiting(connection) else None
    faults.report(connection, faults.ENGINE, f"{text} {advice}", now, severity=severity)


def _end_fault(connection: Connection, now: datetime) -> None:
    if not set_aside.is_any_waiting(connection):
        faults.clear(connection, faults.ENGINE, now)


class Siding:
    """One engine's part in this. It tries each thing once, since its own code does not change."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._tried: set[Culprit] = set()
        self._alone_until = 0.0

    def let_a_newer_engine_try(self) -> None:
        """That keeps events in order. But waiting again for one that did not come would stall alerts."""
        if time.monotonic() >= self._alone_until:
            time.sleep(WAIT_FOR_A_NEWER_SECONDS)

    def set_aside(self, culprit: Culprit, error: Exception) -> None:
        is_unread = isinstance(error, ValidationError)
        is_slow = isinstance(error, DatabaseUnavailable)
        how = "took too long" if is_slow else f"made the engine fail with {type(error).__name__}"
        failure = f"{how}, and was set aside. See Tocsin's log."
        if is_unread:
            failure += " If a newer release wrote it, upgrade the workers, which then run it by themselves."
            self._tried.add(culprit)
            self._alone_until = time.monotonic() + _ALONE_SECONDS
        database, now = self._node.database, self._node.clock()
        with database.engine_lock() as connection, database.writing(connection):
            if isinstance(culprit, str):
                if is_unread:
                    set_aside.move_timer(connection, culprit)
                else:
                    RecordStore(connection).delete(Timer, culprit)
                faults.report(connection, faults.ENGINE, f"A timer {failure}", now)
            elif event_log.is_pending(connection, culprit):
                kind, subject = event_log.describe(connection, culprit)
                text = f"Event {culprit} ({kind}, {subject}) {failure}"
                event_log.record_decision(connection, culprit, Decision(Reason.SET_ASIDE, text))
                counts.add(connection, {(counts.EVENTS, kind): 1, (counts.DECISIONS, Reason.SET_ASIDE): 1})
                # Reporting a report that failed would never end.
                if kind != EventType.BROKEN:
                    _report(connection, culprit, now)

    def take_over(self) -> None:
        """Run again what an older engine could not read and this one can."""
        database, began = self._node.database, time.monotonic()
        with database.read() as connection:
            left: list[Culprit] = [*set_aside.unread_events(connection), *set_aside.parked_timers(connection)]
        self._tried.intersection_update(left)
        for culprit in (each for each in left if each not in self._tried):
            if time.monotonic() - began > _LONGEST_TAKE_OVER_SECONDS:
                return
            if not self._can_read(culprit):
                self._tried.add(culprit)
            elif isinstance(culprit, int):
                with suppress(NotThere):
                    _copy(database, [culprit], self._node.clock())
            else:
                self._unpark(culprit)

    def _can_read(self, culprit: Culprit) -> bool:
        """It is decided on records that nobody stores, since it may be one of those that cannot be read."""
        rules = self._node.config.current.rules
        try:
            with self._node.database.read() as connection:
                store = RecordStore(connection)
                if isinstance(culprit, str):
                    for timer in store.fetch(Timer, "key", [culprit]):
                        next(pass_time(Context(store, [timer]), rules, timer.due_at))
                elif event := event_log.by_seq(connection, [culprit]).get(culprit):
                    load_ahead(state := Context(store), [event])
                    decide(state, rules, event)
                else:
                    return False
        except DatabaseUnavailable:
            raise
        except Exception as error:
            log.info("What was set aside (%s) stays so: %s.", culprit, type(error).__name__)
            return False
        return True

    def _unpark(self, key: str) -> None:
        database = self._node.database
        with database.engine_lock() as connection, database.writing(connection):
            if timer := RecordStore(connection).get(Timer, key):
                set_aside.move_timer(connection, key, timer.due_at)
            _end_fault(connection, self._node.clock())
