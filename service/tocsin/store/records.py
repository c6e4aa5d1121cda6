"""Loading the core's records, and writing back those that it changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import TypeVar

from msgspec import Raw, ValidationError, json
from sqlalchemy import Connection, Select, Table, bindparam, or_, select

from tocsin.core.decide import Outcome
from tocsin.core.model.alerts import HistoryPlace
from tocsin.core.model.incidents import Digest, Incident, Notifiable, Storm
from tocsin.core.model.record import Key, Record
from tocsin.core.model.runs import Instance
from tocsin.core.model.timers import Timer
from tocsin.core.routing.teams import team_key
from tocsin.core.state import Lookup, State
from tocsin.core.state import Table as StateTable
from tocsin.store import pointers, tables
from tocsin.store.bulk import VALUES_PER_QUERY, Row, as_list, delete_where, in_chunks, select_among, upsert
from tocsin.store.unknown_fields import rewritten

R = TypeVar("R", bound=Record)
Changes = list[tuple[Table, list[Row], list[Key]]]
"""For each table: the rows to store, and the keys to delete."""

# Each kind of record is stored in the table that has the name of its attribute of `State`.
_TABLES: Mapping[type[Record], Table] = {Notifiable: tables.incidents} | {
    kept.kind: getattr(tables, name) for name, kept in vars(State()).items() if isinstance(kept, StateTable)
}
_PLACE = tables.failures.c["run_due", "key"]
_HISTORY = (
    select(*_PLACE)
    .where(tables.failures.c.open_history == bindparam("history"), _PLACE.run_due >= bindparam("due"))
    .where(or_(_PLACE.run_due > bindparam("due"), _PLACE.key > bindparam("key")))
    .order_by(*_PLACE)
    .limit(bindparam("most"))
)
_ARRIVALS = select(tables.failures.c.arrived_at, tables.failures.c.key)
_DUE_TIMERS = (
    select(tables.timers.c.body)
    .where(tables.timers.c.due_at <= bindparam("until"))
    .order_by(tables.timers.c.due_at, tables.timers.c.key)
    .limit(bindparam("most"))
)
_DUE_TIMER_KEYS = _DUE_TIMERS.with_only_columns(tables.timers.c.key)
_BODIES = json.Decoder(list[Raw])


class RecordStore:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def fetch(self, kind: type[R], attribute: str, values: Iterable[Key]) -> Iterable[R]:
        for chunk in in_chunks(values):
            yield from self._decode(kind, *self._look_up("body", [(kind, attribute, chunk)]))

    def fetch_each(self, lookups: Sequence[Lookup]) -> Sequence[Iterable[Record]]:
        if any(len(values) > VALUES_PER_QUERY for _, _, values in lookups):
            return [list(self.fetch(*each)) for each in lookups]
        found = zip(lookups, self._look_up("body", lookups), strict=True)
        return [self._decode(kind, bodies) if bodies else () for (kind, _, _), bodies in found]

    def keys(self, kind: type[R], attribute: str, values: Sequence[Key]) -> Iterable[Key]:
        for chunk in in_chunks(values):
            [keys] = self._look_up("key", [(kind, attribute, chunk)])
            yield from json.decode(f"[{keys}]")

    def _look_up(self, column: str, lookups: Sequence[Lookup]) -> list[str]:
        dialect = self.connection.dialect.name
        parts = (_lookup(dialect, column, _TABLES[kind], attribute) for kind, attribute, _ in lookups)
        wanted = tuple(as_list(dialect, values) for _, _, values in lookups)
        found = self.connection.exec_driver_sql(f"SELECT {', '.join(parts)}", wanted).one()
        return [each or "" for each in found]

    def first_keys(self, kind: type[R], attribute: str, value: Key, after: str, most: int) -> Sequence[str]:
        values = {"value": value, "after": after, "most": most}
        return self.connection.scalars(_first_keys(_TABLES[kind], attribute), values).all()

    def history(self, history: str, after: HistoryPlace, most: int) -> Sequence[HistoryPlace]:
        values = {"history": history, "due": after[0], "key": after[1], "most": most}
        return [(due, key) for due, key in self.connection.execute(_HISTORY, values)]

    def arrivals(self, alerts: Sequence[Key]) -> Iterable[tuple[datetime, str]]:
        return select_among(self.connection, _ARRIVALS, tables.failures.c.open_alert, alerts)

    def get(self, kind: type[R], key: Key) -> R | None:
        return next(iter(self.fetch(kind, "key", [key])), None)

    def all(self, kind: type[R]) -> list[R]:
        """Without those that only a newer release can read."""
        found: list[R] = []
        for body in self.connection.scalars(select(_TABLES[kind].c.body)):
            with suppress(ValidationError):
                found += self._decode(kind, body)
        return found

    def query(self, kind: type[R], statement: Select[str], **values: object) -> list[R]:
        return self._decode(kind, ",".join(self.connection.scalars(statement, values)))

    def due_timers(self, until: datetime, limit: int) -> list[Timer]:
        return self.query(Timer, _DUE_TIMERS, until=until, most=limit)

    def first_due_timer(self, until: datetime) -> str | None:
        """Its key alone, since its body may be what makes the engine fail."""
        return self.connection.scalars(_DUE_TIMER_KEYS, {"until": until, "most": 1}).first()

    def delete(self, kind: type[R], key: Key) -> None:
        delete_where(self.connection, _TABLES[kind].c.key, [key])

    def _decode(self, kind: type[R], bodies: str) -> list[R]:
        """Incidents, storms and digests share a table, so those of another kind are left out."""
        listed = f"[{bodies}]".encode()
        if kind is Instance:
            listed = pointers.followed(self.connection, listed)
        return [record for record in self._read(kind, listed) if isinstance(record, kind)]

    def _read(self, kind: type[Record], bodies: bytes) -> list[Record]:
        return _decoder(kind).decode(bodies)


class RecordWriter(RecordStore):
    """Writes back what it has read, with any fields that a newer release had put in."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._with_unknown: defaultdict[type[Record], dict[Key, bytes]] = defaultdict(dict)
        self.bytes_read = 0

    def changes_of(self, state: State, outcomes: Sequence[Outcome] = ()) -> Changes:
        """Made ahead of `save`, so that the write lock is held briefly."""
        changes: Changes = []
        for kept in (each for each in state.tables if each.changes):
            table, stored = _TABLES[kept.kind], self._with_unknown[kept.kind]
            short = pointers.pointers_for(state, outcomes) if kept.kind is Instance else {}
            names = [column.key for column in table.c if column.key != "body"]
            rows = []
            for key, record in kept.changes.items():
                if record:
                    row = {name: getattr(record, name, None) for name in names}
                    row["body"] = rewritten(stored.get(key), short.get(key, record))
                    rows.append(row)
            changes.append((table, rows, [key for key, record in kept.changes.items() if record is None]))
        return [*changes, (tables.incident_teams, _team_rows(state), [])]

    def save(self, changes: Changes) -> None:
        for table, rows, dropped in changes:
            upsert(self.connection, table, rows)
            if dropped:
                delete_where(self.connection, table.c.key, dropped)

    def _read(self, kind: type[Record], bodies: bytes) -> list[Record]:
        records = super()._read(kind, bodies)
        self.bytes_read += len(bodies)
        # What this release wrote comes out the same again.
        if json.encode(records) != bodies:
            for record, body in zip(records, _BODIES.decode(bodies), strict=True):
                if json.encode(record) != (stored := bytes(body)):
                    self._with_unknown[type(record)][record.key] = stored
        return records


def _team_rows(state: State) -> list[Row]:
    return [
        {"team": team, "incident_id": each.key, "resolved_at": each.resolved_at}
        for kept in (state.incidents, state.storms, state.digests)
        for each in kept.changes.values()
        if each
        for team in set(map(team_key, each.teams))
    ]


@cache
def _decoder(kind: type[Record]) -> json.Decoder[list[Record]]:
    stored = Incident | Storm | Digest if issubclass(kind, Notifiable) else kind
    return json.Decoder(list[stored])  # type: ignore[valid-type]


@cache
def _first_keys(table: Table, attribute: str) -> Select[str]:
    found = select(table.c.key).where(
        table.c[attribute] == bindparam("value"), table.c.key > bindparam("after")
    )
    return found.order_by(table.c.key).limit(bindparam("most"))


@cache
def _lookup(dialect: str, column: str, table: Table, attribute: str) -> str:
    """One parameter goes in and one value comes out, however many records there are: rows cost time."""
    where = f'FROM "{table.name}" WHERE "{table.c[attribute].name}"'
    if dialect == "sqlite":
        as_json = "body" if column == "body" else f"json_quote({column})"
        return f"(SELECT group_concat({as_json}) {where} IN (SELECT value FROM json_each(?)))"
    as_json = "body" if column == "body" else f"to_json({column})::text"
    return f"(SELECT string_agg({as_json}, ',') {where} = ANY(%s))"
