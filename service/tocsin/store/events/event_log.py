"""Appending events, and recording what was decided about them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache, reduce
from itertools import compress
from operator import or_
from typing import TypedDict

from msgspec import DecodeError, Struct, json
from sqlalchemy import Connection, Executable, Update, bindparam, insert, select, update

from tocsin.core.decide import Outcome
from tocsin.core.model.decisions import USUAL_NOTES, Decision, Reason
from tocsin.core.model.events import EVENT_CLASSES, OWN_DEPLOYMENT, Event, Report, RoutedEvent, WorkEvent
from tocsin.core.model.keys import key_of
from tocsin.core.model.record import replace
from tocsin.core.model.severity import Severity
from tocsin.store.bulk import Row, as_list, execute_many, insert_many, is_among, select_among
from tocsin.store.database import HAS_NEW_EVENTS, insert_into
from tocsin.store.events.packing import GOOD_NEWS, pack, unpack
from tocsin.store.tables import events, timeline

_EVENT: json.Decoder[Event] = json.Decoder(reduce(or_, EVENT_CLASSES.values()))
_DECISION = json.Decoder(Decision)
_USUAL = {str(reason): Decision.of([note]) for reason, note in USUAL_NOTES.items()}
_READ_AT_ONCE = 50
STORED = select(*events.c["seq", "arrived_at", "body", "packed"])
_DECISIONS = select(*events.c["seq", "reason", "decision"])
_PENDING = STORED.where(events.c.reason.is_(None)).order_by(events.c.seq).limit(bindparam("most"))
_BY_SENDER_KEY = select(events.c.seq).where(events.c.sender_key == bindparam("key"))
_SENDER_KEYS = select(events.c.sender_key)
_ADD_EVENT = insert(events).inline()
_ADD_LINE = insert(timeline).inline()
_DECIDE = update(events).where(events.c.seq == bindparam("decided"))


class StoredEvent(Struct, frozen=True):
    seq: int
    arrived_at: datetime
    body: str
    packed: bytes | None = None

    @property
    def json(self) -> str | bytes:
        return unpack(self.packed) if self.packed else self.body

    def decode(self) -> Event:
        return replace(_EVENT.decode(self.json), seq=self.seq, arrived_at=self.arrived_at)


class Stamp(TypedDict):
    at: datetime
    arrived_at: datetime
    deployment: str


def stamp(now: datetime, deployment: str = OWN_DEPLOYMENT) -> Stamp:
    """The fields of an event that happens in Tocsin itself, and so arrives at once."""
    return Stamp(at=now, arrived_at=now, deployment=deployment)


def append(connection: Connection, new: Sequence[Event]) -> list[bool]:
    """For each event: whether it was stored, which it is unless its `id` is known."""
    return append_rows(connection, [row_of(event) for event in new])


def append_rows(connection: Connection, rows: Sequence[Row]) -> list[bool]:
    """For a caller that has made the rows ahead, so that the write lock is held briefly."""
    connection.info[HAS_NEW_EVENTS] = True
    if connection.dialect.name == "sqlite":
        return _append_as_only_writer(connection, rows)
    stored = set(connection.scalars(_append(connection.dialect.name, "sender_key"), rows))
    fresh = []
    for row in rows:
        fresh.append(row["sender_key"] is None or row["sender_key"] in stored)
        stored.discard(row["sender_key"])
    return fresh


def _append_as_only_writer(connection: Connection, rows: Sequence[Row]) -> list[bool]:
    keys = [row["sender_key"] for row in rows]
    known = {
        key for (key,) in select_among(connection, _SENDER_KEYS, events.c.sender_key, filter(None, keys))
    }
    fresh = []
    for key in keys:
        fresh.append(key is None or key not in known)
        known.add(key)
    if new := list(compress(rows, fresh)):
        insert_many(connection, _ADD_EVENT, new)
    return fresh


@cache
def _append(dialect: str, giving: str) -> Executable:
    unless_known = insert_into(dialect, events).on_conflict_do_nothing(index_elements=["sender_key"])
    return unless_known.returning(events.c[giving])


def append_one(connection: Connection, event: Event) -> int:
    """Gives its number or, if its `id` is known, that of the first one."""
    return append_row(connection, row_of(event))


def append_row(connection: Connection, row: Row) -> int:
    connection.info[HAS_NEW_EVENTS] = True
    seq = connection.scalar(_append(connection.dialect.name, "seq"), row)
    return int(seq or connection.execute(_BY_SENDER_KEY, {"key": row["sender_key"]}).scalar_one())


def row_of(event: Event) -> Row:
    is_packed = event.type in GOOD_NEWS
    # The column says when it arrived, and a repeated time packs into less.
    body = json.encode(replace(event, arrived_at=event.at) if is_packed else event)
    return {
        "sender_key": key_of(event.deployment, event.id) if event.id else None,
        "arrived_at": event.arrived_at,
        "type": event.type,
        "deployment": event.deployment,
        "dag_id": event.dag_id if isinstance(event, RoutedEvent) else "",
        "task_id": event.task_id if isinstance(event, WorkEvent) else None,
        "body": "{}" if is_packed else body.decode(),
        "packed": pack(body) if is_packed else None,
    }


def read(connection: Connection, query: Executable, **values: object) -> list[StoredEvent]:
    """For a query that narrows `STORED`."""
    return [StoredEvent(*row) for row in connection.execute(query, values).all()]


def pending(connection: Connection, limit: int, room: float = math.inf) -> list[StoredEvent]:
    """It stops short of the limit once their bodies fill the room, in bytes."""
    # By row and not by a cursor: PostgreSQL commits its ids out of order.
    found: list[StoredEvent] = []
    with connection.execute(_PENDING, {"most": limit}) as rows:
        while room > 0 and (some := [StoredEvent(*row) for row in rows.fetchmany(_READ_AT_ONCE)]):
            found += some
            room -= sum(len(each.body) for each in some)
    return found


def describe(connection: Connection, seq: int) -> tuple[str, str]:
    """Its type, and its DAG and task. From the columns, since its body may be what cannot be read."""
    row = connection.execute(select(*events.c["type", "dag_id", "task_id"]).where(events.c.seq == seq)).one()
    return row.type, " ".join(filter(None, (row.dag_id, row.task_id)))


def is_pending(connection: Connection, seq: int) -> bool:
    return connection.scalar(select(events.c.seq).filter_by(seq=seq, reason=None)) is not None


def stored_by_seq(connection: Connection, seqs: Iterable[int]) -> list[StoredEvent]:
    return [StoredEvent(*row) for row in select_among(connection, STORED, events.c.seq, seqs)]


def by_seq(connection: Connection, seqs: Collection[int]) -> dict[int, Event]:
    """Without those that cannot be read, which the engine has set aside."""
    found = {}
    for stored in stored_by_seq(connection, seqs):
        with suppress(DecodeError):
            found[stored.seq] = stored.decode()
    return found


def decisions(connection: Connection, seqs: Collection[int]) -> dict[int, Decision]:
    rows = select_among(connection, _DECISIONS, events.c.seq, seqs)
    return {seq: decision_in(reason, stored) for seq, reason, stored in rows if reason}


def decision_in(reason: str, stored: str | None) -> Decision:
    """From the two columns of a decided event."""
    return _DECISION.decode(stored) if stored else _USUAL[reason]


def decision_of(connection: Connection, seq: int) -> Decision | None:
    return decisions(connection, [seq]).get(seq)


def record(connection: Connection, outcomes: Sequence[Outcome]) -> None:
    decided: list[Row] = []
    usual = defaultdict[tuple[Reason, str | None, Severity | None], list[int]](list)
    for outcome in outcomes:
        if event := outcome.event:
            team, severity = _as_routed(event)
            note = outcome.notes[0]
            if len(outcome.notes) == 1 and note is USUAL_NOTES.get(note.reason):
                usual[note.reason, team, severity].append(event.seq)
            else:
                decided.append(_decided(event.seq, outcome.decision) | {"team": team, "severity": severity})
    lines = [
        {
            "incident_id": note.incident_id,
            "at": outcome.at,
            "event_seq": outcome.seq,
            "reason": note.reason,
            "text": note.text,
            "receivers": json.encode(names).decode() if (names := note.notified or note.informed) else None,
            "version": note.version,
            "about": note.about,
            "other_incident": note.other_incident,
        }
        for outcome in outcomes
        for note in outcome.notes
        if note.incident_id
    ]
    dialect = connection.dialect.name
    alike = [
        {"reason": reason, "team": team, "severity": severity, "among": as_list(dialect, seqs)}
        for (reason, team, severity), seqs in usual.items()
    ]
    execute_many(connection, _decide_alike(dialect), alike)
    execute_many(connection, _DECIDE, decided)
    execute_many(connection, _ADD_LINE, lines)
    for outcome in outcomes:
        if outcome.put_off and outcome.notes:
            record_decision(connection, outcome.put_off, outcome.decision)


def record_decision(connection: Connection, seq: int, decision: Decision) -> None:
    connection.execute(_DECIDE, _decided(seq, decision))


def _decided(seq: int, decision: Decision) -> Row:
    return {"decided": seq, "reason": decision.reason, "decision": json.encode(decision).decode()}


@cache
def _decide_alike(dialect: str) -> Update:
    return update(events).where(is_among(dialect, events.c.seq))


def _as_routed(event: Event) -> tuple[str | None, Severity | None]:
    if not isinstance(event, RoutedEvent):
        return None, None
    return event.team, event.severity or (Severity.ERROR if isinstance(event, Report) else None)
