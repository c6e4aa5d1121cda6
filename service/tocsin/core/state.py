"""The core's view of its records: it reads through to a source and collects the changes."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from heapq import heappop, heappush
from operator import itemgetter
from typing import Any, Generic, Protocol, TypeVar
from weakref import WeakKeyDictionary

from tocsin.core.model.alerts import Alert, Failure, HistoryPlace
from tocsin.core.model.deadlines import Deadline
from tocsin.core.model.dependencies import Edge, Impact, Pace, Unexplained
from tocsin.core.model.incidents import (
    Digest,
    Group,
    Incident,
    IncidentDag,
    IncidentLink,
    N,
    Notifiable,
    Storm,
)
from tocsin.core.model.keys import key_of
from tocsin.core.model.record import Counter, Key, Record
from tocsin.core.model.runs import Dag, Deployment, Instance, Run, TaskHistory
from tocsin.core.model.suppression import Recoveries, Silence, StormCounter, Tally, Upstreams
from tocsin.core.model.timers import Slice, Timer, TimerKind
from tocsin.core.routing.silence_index import SilenceIndex

R = TypeVar("R", bound=Record)
Lookup = tuple[type[Record], str, Collection[Key]]
"""It asks for the stored records of a kind whose attribute has one of the values."""

_READ_AT_ONCE = 250
_PAST_EVERY_KEY = "~"


class RecordSource(Protocol):
    def fetch_each(self, lookups: Sequence[Lookup]) -> Sequence[Iterable[Record]]:
        """All in one query."""

    def keys(self, kind: type[R], attribute: str, values: Sequence[Key]) -> Iterable[Key]:
        """Of the records that such a lookup would give."""

    def first_keys(self, kind: type[R], attribute: str, value: Key, after: str, most: int) -> Sequence[str]:
        """In order, for records whose keys are hashes."""

    def history(self, history: str, after: HistoryPlace, most: int) -> Sequence[HistoryPlace]:
        """The places of its next open failures."""

    def arrivals(self, alerts: Sequence[Key]) -> Iterable[tuple[datetime, str]]:
        """The time and the key of each of their open failures."""


Expected = WeakKeyDictionary["Table[Any]", defaultdict[str, set[Key]]]
"""By table and attribute. Weak, or a batch's records would wait for the search for cycles to be freed."""


class Table(Generic[R]):
    def __init__(self, kind: type[R], source: RecordSource | None, expected: Expected) -> None:
        self.kind = kind
        self.changes: dict[Key, R | None] = {}
        self._source = source
        self._expected = expected
        self._records: dict[Key, R] = {}
        self._indexes: dict[str, dict[Key, dict[Key, R]]] = {name: {} for name in kind.INDEXES}
        self._asked: defaultdict[str, set[Key]] = defaultdict(set)
        self._read_to: dict[tuple[str, Key, str], str] = {}

    def __getitem__(self, key: Key) -> R:
        record = self.get(key)
        if record is None:
            raise KeyError(f"no {self.kind.__name__} {key}")
        return record

    def get(self, key: Key) -> R | None:
        if (record := self._records.get(key)) is not None or key in self._asked["key"]:
            return record
        self.load("key", (key,))
        return self._records.get(key)

    def find(self, index: str, value: Key) -> list[R]:
        """In the order of their keys, so that no result depends on what was loaded first."""
        if value not in self._asked[index]:
            self.load(index, (value,))
        found = self._indexes[index].get(value)
        return [found[key] for key in sorted(found)] if found else []

    def first(self, index: str, value: Key, most: int, after: str = "") -> list[R]:
        """The beginning of what `find` would give, at a cost that does not grow with the rest."""
        read_to = self._read_to.get((index, value, after), after)
        while True:
            held = sorted(self._indexes[index].get(value, ()))
            start = bisect_right(held, after)
            keys = held[start : start + most]
            is_whole = self._source is None or value in self._asked[index] or read_to == _PAST_EVERY_KEY
            if is_whole or (len(keys) == most and str(keys[-1]) <= read_to):
                return [self._records[key] for key in keys]
            assert self._source
            stored = self._source.first_keys(self.kind, index, value, read_to, most)
            self.load("key", (key for key in stored if key not in self._records))
            read_to = stored[-1] if len(stored) == most else _PAST_EVERY_KEY
            self._read_to[index, value, after] = read_to

    def keys(self, index: str, *values: Key) -> list[Key]:
        """Of what `find` would give, without reading records that may be very many."""
        unasked = [value for value in values if value not in self._asked[index]]
        stored = self._source.keys(self.kind, index, unasked) if self._source and unasked else ()
        held = (key for value in values for key in self._indexes[index].get(value, ()))
        return sorted({*held, *(key for key in stored if key not in self.changes)})

    def each(self, keys: Sequence[Key]) -> Iterator[R]:
        """Those that exist, each as it is when its turn comes. They are read as far as they are needed."""
        for start in range(0, len(keys), _READ_AT_ONCE):
            some = keys[start : start + _READ_AT_ONCE]
            self.load("key", (key for key in some if key not in self._records))
            yield from filter(None, map(self._records.get, some))

    def put(self, record: R) -> R:
        if record.key in self._records:
            self._forget(record.key)
        self.hold(record)
        self.changes[record.key] = record
        return record

    def drop(self, key: Key) -> None:
        self._forget(key)
        self.changes[key] = None

    def expect(self, attribute: str, values: Iterable[Key]) -> bool:
        """They come with the next query of any table, which only saves queries. False if all are here."""
        if self._source is None or not (unasked := set(values) - self._asked[attribute]):
            return False
        self._expected.setdefault(self, defaultdict(set))[attribute] |= unasked
        return True

    def load(self, attribute: str, values: Iterable[Key]) -> None:
        """Read many at once, and all that is expected."""
        if self._source and self.expect(attribute, values):
            expected = [(table, *each) for table, names in self._expected.items() for each in names.items()]
            self._expected.clear()
            found = self._source.fetch_each([(table.kind, name, asked) for table, name, asked in expected])
            for (table, name, asked), records in zip(expected, found, strict=True):
                table._take(name, asked, records)

    def _take(self, attribute: str, asked: set[Key], records: Iterable[R]) -> None:
        self._asked[attribute] |= asked
        for record in records:
            if record.key not in self._records and record.key not in self.changes:
                self.hold(record)

    def hold(self, record: R) -> None:
        """Take in a record that is already stored."""
        self._records[record.key] = record
        for name, index in self._indexes.items():
            if (value := getattr(record, name)) is not None:
                index.setdefault(value, {})[record.key] = record

    def _forget(self, key: Key) -> None:
        if old := self._records.pop(key, None):
            for name, index in self._indexes.items():
                if (value := getattr(old, name)) is not None:
                    del index[value][key]


class FailureTable(Table[Failure]):
    """Also keeps each task's open failures in the order of their runs: a catch-up can leave thousands."""

    def __init__(self, source: RecordSource | None, expected: Expected) -> None:
        super().__init__(Failure, source, expected)
        self._read_to_place: dict[tuple[str, HistoryPlace], HistoryPlace | None] = {}
        self._by_due: defaultdict[str, list[HistoryPlace]] = defaultdict(list)

    def open_in(self, *alerts: Key) -> list[Key]:
        """Their keys, oldest first. That is how they lie on disk, so a slice of them changes few pages."""
        unasked = [alert for alert in alerts if alert not in self._asked["open_alert"]]
        stored = self._source.arrivals(unasked) if self._source and unasked else ()
        held = (each for alert in alerts for each in self._indexes["open_alert"].get(alert, {}).values())
        arrivals: dict[Key, datetime] = {key: at for at, key in stored if key not in self.changes}
        arrivals.update((each.key, each.arrived_at) for each in held)
        return sorted(sorted(arrivals), key=arrivals.__getitem__)

    def in_history(self, history: str, last: datetime, after: HistoryPlace, most: int) -> list[HistoryPlace]:
        """The places of its next open failures, as far as their runs were due by `last`."""
        read_to = self._read_to_place.get((history, after), after)
        while True:
            held = self._by_due[history]
            start = bisect_right(held, after)
            places = held[start : min(start + most, bisect_right(held, last, key=itemgetter(0)))]
            if self._source is None or history in self._asked["open_history"] or read_to is None:
                return places
            if read_to[0] > last or (len(places) == most and places[-1] <= read_to):
                return places
            stored = self._source.history(history, read_to, most)
            self.load("key", (key for _, key in stored if key not in self._records))
            read_to = self._read_to_place[history, after] = stored[-1] if len(stored) == most else None

    def hold(self, record: Failure) -> None:
        super().hold(record)
        if record.open_history:
            insort(self._by_due[record.history], (record.run_due, record.key))

    def _forget(self, key: Key) -> None:
        if (old := self._records.get(key)) and old.open_history:
            entries = self._by_due[old.history]
            del entries[bisect_left(entries, (old.run_due, old.key))]
        super()._forget(key)


class State:
    """With no source, it starts empty and lives in memory, as in a replay."""

    def __init__(self, source: RecordSource | None = None, due_timers: Iterable[Timer] = ()) -> None:
        expected = Expected()
        self.deployments = Table(Deployment, source, expected)
        self.dags = Table(Dag, source, expected)
        self.runs = Table(Run, source, expected)
        self.instances = Table(Instance, source, expected)
        self.task_histories = Table(TaskHistory, source, expected)
        self.failures = FailureTable(source, expected)
        self.alerts = Table(Alert, source, expected)
        self.incidents = Table(Incident, source, expected)
        self.storms = Table(Storm, source, expected)
        self.digests = Table(Digest, source, expected)
        self.incident_dags = Table(IncidentDag, source, expected)
        self.links = Table(IncidentLink, source, expected)
        self.edges = Table(Edge, source, expected)
        self.impacts = Table(Impact, source, expected)
        self.unexplained = Table(Unexplained, source, expected)
        self.paces = Table(Pace, source, expected)
        self.groups = Table(Group, source, expected)
        self.storm_counters = Table(StormCounter, source, expected)
        self.recoveries = Table(Recoveries, source, expected)
        self.upstreams = Table(Upstreams, source, expected)
        self.silences = Table(Silence, source, expected)
        self.tallies = Table(Tally, source, expected)
        self.deadlines = Table(Deadline, source, expected)
        self.counters = Table(Counter, source, expected)
        self.timers = Table(Timer, source, expected)
        self.tables: list[Table[Any]] = [value for value in vars(self).values() if isinstance(value, Table)]
        self._by_class = {table.kind: table for table in self.tables}
        self.new_versions: dict[int, type[Notifiable]] = {}
        self.silence_index = SilenceIndex()
        self._agenda: list[tuple[datetime, str]] = []
        for timer in due_timers:
            self.timers.hold(timer)
            heappush(self._agenda, (timer.due_at, timer.key))

    def notifiable(self, number: Key) -> Incident | Storm | Digest | None:
        key = int(number)
        return self.incidents.get(key) or self.storms.get(key) or self.digests.get(key)

    def saved(self) -> list[Notifiable]:
        """Those that have a new version."""
        return [self._by_class[kind][key] for key, kind in sorted(self.new_versions.items())]

    def put(self, record: N) -> N:
        self._by_class[type(record)].put(record)
        return record

    def next_number(self, name: str) -> int:
        counter = self.counters.get(name)
        return self.counters.put(Counter(key=name, value=counter.value + 1 if counter else 1)).value

    def set_timer(self, kind: TimerKind, subject: Key, due_at: datetime, slice: Slice | None = None) -> None:
        key = key_of(kind, subject)
        self.put_timer(Timer(key=key, kind=kind, subject=str(subject), due_at=due_at, slice=slice))

    def put_timer(self, timer: Timer) -> None:
        self.timers.put(timer)
        heappush(self._agenda, (timer.due_at, timer.key))

    def cancel_timer(self, kind: TimerKind, subject: Key) -> None:
        self.timers.drop(key_of(kind, subject))

    def take_due_timer(self, now: datetime) -> Timer | None:
        while self._agenda and self._agenda[0][0] <= now:
            due_at, key = heappop(self._agenda)
            timer = self.timers.get(key)
            if timer and timer.due_at == due_at:
                self.timers.drop(key)
                return timer
        return None
