"""The events and timers that an engine could not handle, and giving them to an engine again."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import ValidationError
from sqlalchemy import Connection, select, update

from tocsin.core.model.decisions import Decision, Reason
from tocsin.core.model.events import EventType
from tocsin.core.model.keys import key_of
from tocsin.store.events import event_log
from tocsin.store.events.backlog import IS_CRITICAL_FAILURE
from tocsin.store.tables import events, timers

_NEVER = datetime(9999, 1, 1, tzinfo=UTC)
_AGAIN = "It was run again as event"
_WAITING = (
    select(events.c.seq)
    .where(events.c.reason == Reason.SET_ASIDE, ~events.c.decision.contains(_AGAIN))
    .order_by(events.c.seq)
)
# Every release names the error in its decision.
_UNREAD = _WAITING.where(events.c.decision.contains(f"fail with {ValidationError.__name__}"))
_PARKED = select(timers.c.key).where(timers.c.due_at == _NEVER)
_COPIED = select(*events.c["type", "deployment", "dag_id", "task_id", "body", "packed"])


def waiting_events(connection: Connection, most: int | None = None) -> Sequence[int]:
    """Those that have not been run again."""
    return connection.scalars(_WAITING.limit(most)).all()


def is_a_critical_failure_waiting(connection: Connection) -> bool:
    return connection.scalar(_WAITING.where(IS_CRITICAL_FAILURE).limit(1)) is not None


def unread_events(connection: Connection) -> Sequence[int]:
    """Of the waiting ones, those that met something of a newer release."""
    return connection.scalars(_UNREAD).all()


def has_unread_report(connection: Connection) -> bool:
    """Whether the engine could not even alert of a fault of its own."""
    return connection.scalar(_UNREAD.where(events.c.type == EventType.BROKEN).limit(1)) is not None


def parked_timers(connection: Connection) -> Sequence[str]:
    return connection.scalars(_PARKED).all()


def is_any_waiting(connection: Connection) -> bool:
    return bool(waiting_events(connection, 1) or connection.scalar(_PARKED.limit(1)))


def move_timer(connection: Connection, key: str, due_at: datetime = _NEVER) -> None:
    """Its body keeps its own time. Without `due_at` it is parked, where no engine looks for work."""
    connection.execute(update(timers).where(timers.c.key == key).values(due_at=due_at))


def run_again(connection: Connection, seq: int, now: datetime) -> int | None:
    """Has a copy arrive now, as from a spool, and gives its number. None if the event was not set aside.

    It takes no reading of the body, and a repeat gives the same copy, unless that was set aside too.
    """
    decision = event_log.decision_of(connection, seq)
    if decision is None or decision.reason is not Reason.SET_ASIDE:
        return None
    if decision.other_event:
        return run_again(connection, decision.other_event, now) or decision.other_event
    row = connection.execute(_COPIED.where(events.c.seq == seq)).mappings().one()
    copy = event_log.append_row(
        connection, {**row, "arrived_at": now, "sender_key": key_of("", "again", seq)}
    )
    text = f"{decision.text} {_AGAIN} {copy}."
    event_log.record_decision(connection, seq, Decision(Reason.SET_ASIDE, text, other_event=copy))
    return copy
