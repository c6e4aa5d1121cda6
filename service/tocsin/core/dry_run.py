"""A dry run: a sample goes through `decide` as a real event would, on records that nobody stores."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import islice

from msgspec import Struct

from tocsin.core.context import Context
from tocsin.core.decide import decide, pass_time
from tocsin.core.lookahead import load_ahead
from tocsin.core.model.alerts import Alert
from tocsin.core.model.decisions import Note, Reason
from tocsin.core.model.events import OWN_DEPLOYMENT, Event, Report, TocsinBroken
from tocsin.core.model.incidents import Incident
from tocsin.core.model.keys import key_of
from tocsin.core.model.own_faults import receiver_subject
from tocsin.core.model.record import LAST_INCIDENT, Key, replace
from tocsin.core.model.samples import Sample
from tocsin.core.model.subject import Kind
from tocsin.core.model.timers import Release, Slice, Spread, Timer, TimerKind
from tocsin.core.routing.rules import Rules
from tocsin.core.state import RecordSource

# A page asks every few seconds, so each kind of work has a limit.
MOST_CAUGHT_UP = 100
_MOST_LATER_STEPS = 50
_MOST_LATER = 30
_FAR_AHEAD = timedelta(days=400)
_OF_MISSING_WORK = (TimerKind.DEADLINE, TimerKind.FORECAST)
_OF_INCIDENTS = (TimerKind.ESCALATION, TimerKind.SNOOZE)


class Placed(Struct, frozen=True):
    """Where the sample went on one route, as the records stood right after it."""

    alert: Alert
    incident: Incident
    is_new: bool
    notes: list[Note]


class Failover(Struct, frozen=True):
    receiver: str
    fallback: str | None
    """None if nobody is sent it in that receiver's place."""


class Later(Struct, frozen=True):
    """What follows if nothing recovers and nobody acts."""

    at: datetime
    route: str
    note: Note
    failovers: list[Failover]


class Downstream(Struct, frozen=True):
    held_up: list[str]
    """The DAGs that cannot go on."""
    warned: dict[str, list[str]]
    """For each receiver: the DAGs that it is warned of."""
    is_partial: bool
    """The failure reaches further than was followed."""


class Result(Struct, frozen=True):
    placed: list[Placed]
    failovers: list[Failover]
    downstream: Downstream
    later: list[Later]


class Copy(Context):
    """It reads through to the live records. Each phase of a dry run fires only the timers that bear on it."""

    def __init__(self, source: RecordSource | None = None, due_timers: Iterable[Timer] = ()) -> None:
        super().__init__(source, due_timers)
        self.choose: Callable[[Timer], Timer | None] = lambda timer: timer

    def take_due_timer(self, now: datetime) -> Timer | None:
        while timer := super().take_due_timer(now):
            if chosen := self.choose(timer):
                return chosen
        return None


def catch_up(copy: Copy, rules: Rules, pending: Sequence[Event], now: datetime, at: datetime) -> None:
    """Do what the engine would do first. Work that is due after `now` is taken to succeed."""
    copy.choose = lambda timer: None if timer.due_at > now and timer.kind in _OF_MISSING_WORK else timer
    load_ahead(copy, pending)
    for event in pending:
        _fire(copy, rules, event.arrived_at, MOST_CAUGHT_UP)
        decide(copy, rules, event)
    _fire(copy, rules, at, MOST_CAUGHT_UP)


def _fire(copy: Copy, rules: Rules, until: datetime, most: int) -> list[Note]:
    return [note for outcome in islice(pass_time(copy, rules, until), most) for note in outcome.notes]


def try_out(
    copy: Copy,
    rules: Rules,
    sample: Sample,
    seq: int,
    now: datetime,
    at: datetime,
    refuses: Callable[[str], bool],
) -> Result:
    """`seq` is a number that no event has."""
    event = sample.event(at, seq)
    if isinstance(event, Report):
        # At a time in the past, the runs that have succeeded since must not resolve it.
        event = replace(event, run_at=max(now, at))
    earlier_impacts, earlier_timers = {*copy.impacts.changes}, {*copy.timers.changes}
    last_incident = counter.value if (counter := copy.counters.get(LAST_INCIDENT)) else 0

    notes = decide(copy, rules, event).notes
    failures = (each for each in copy.failures.changes.values() if each and each.kind is sample.kind)
    alerts = [copy.alerts[each.alert] for each in failures if each.attempts[-1].seq == seq]
    placed = [_placed(copy, alert, notes, last_incident) for alert in alerts]
    failovers = _fail_over(copy, rules, [note for each in placed for note in each.notes], refuses)

    own_timers = _timers_of(copy, placed)
    later_notes, is_partial = _spread(copy, rules, earlier_timers)
    impacts = (each for key, each in copy.impacts.changes.items() if each and key not in earlier_impacts)
    warned = _warned(copy, [*notes, *later_notes], placed)
    downstream = Downstream(sorted({each.dag_id for each in impacts}), warned, is_partial)
    return Result(placed, failovers, downstream, _look_ahead(copy, rules, placed, own_timers, refuses))


def _spread(copy: Copy, rules: Rules, earlier_timers: Collection[Key]) -> tuple[list[Note], bool]:
    """Follow the failure further downstream, as its next slices would. Also says whether more is left."""
    steps_left, is_partial = _MOST_LATER_STEPS, False

    def own(timer: Timer) -> Timer | None:
        nonlocal steps_left, is_partial
        if timer.key in earlier_timers or timer.slice is None or not isinstance(timer.slice.job, Spread):
            return None
        steps = timer.slice.keys[:steps_left]
        steps_left -= len(steps)
        is_partial = is_partial or steps != timer.slice.keys
        return replace(timer, slice=replace(timer.slice, keys=steps)) if steps else None

    copy.choose, notes = own, []
    while due := [
        each.due_at
        for each in copy.timers.changes.values()
        if each and each.kind is TimerKind.SLICE and each.key not in earlier_timers
    ]:
        notes += _fire(copy, rules, max(due), _MOST_LATER_STEPS)
    return notes, is_partial


def _placed(copy: Copy, alert: Alert, notes: Sequence[Note], last_incident: int) -> Placed:
    incident = copy.incidents[alert.incident_id]
    own = [
        note for note in notes if note.incident_id and note.incident_id in (incident.key, incident.storm_id)
    ]
    return Placed(alert, incident, incident.key > last_incident, own)


def _fail_over(
    copy: Copy, rules: Rules, notes: Sequence[Note], refuses: Callable[[str], bool]
) -> list[Failover]:
    """Report each refusal as the sender would. A fallback may refuse in its turn."""
    owed = deque((note.incident_id, name) for note in notes for name in note.notified)
    failovers = []
    while owed:
        incident_id, name = owed.popleft()
        if not refuses(name):
            continue
        refusal = TocsinBroken(
            at=copy.now,
            arrived_at=copy.now,
            deployment=OWN_DEPLOYMENT,
            part=receiver_subject(name),
            receiver=name,
            incident_id=incident_id,
        )
        fell_back = (note for note in decide(copy, rules, refusal).notes if note.reason is Reason.FELL_BACK)
        fallback = next((note.notified[0] for note in fell_back), None)
        failovers.append(Failover(name, fallback))
        owed += [(incident_id, fallback)] if fallback else []
    return failovers


def _warned(copy: Copy, notes: Sequence[Note], placed: Sequence[Placed]) -> dict[str, list[str]]:
    own = {note.incident_id for each in placed for note in each.notes}
    warned: dict[str, dict[str, None]] = {}
    for note in notes:
        if note.notified and note.incident_id and note.incident_id not in own:
            other = copy.notifiable(note.incident_id)
            if other and other.kind is not Kind.BROKEN:
                for name in note.notified:
                    warned.setdefault(name, {}).update(dict.fromkeys(other.dag_ids))
    return {name: list(dag_ids) for name, dag_ids in warned.items()}


def _routes_by_incident(copy: Copy, placed: Sequence[Placed]) -> dict[int, str]:
    incidents = (copy.incidents[each.incident.key] for each in placed)
    return {number: each.route for each in incidents for number in (each.key, each.storm_id) if number}


def _timers_of(copy: Copy, placed: Sequence[Placed]) -> list[Timer]:
    """With those that were set before, such as the next escalation of an incident that it joins."""
    keys = [key_of(kind, number) for number in _routes_by_incident(copy, placed) for kind in _OF_INCIDENTS]
    keys += [key_of(TimerKind.RELEASE, each.alert.held_by) for each in placed if each.alert.held_by]
    keys += [key_of(TimerKind.BLOCKED, each.alert.key) for each in placed]
    return list(copy.timers.each(keys))


def _look_ahead(
    copy: Copy,
    rules: Rules,
    placed: Sequence[Placed],
    timers: Sequence[Timer],
    refuses: Callable[[str], bool],
) -> list[Later]:
    alerts = tuple(each.alert.key for each in placed)

    def own(timer: Timer) -> Timer | None:
        if timer.kind is TimerKind.RELEASE:
            # A silence may hold thousands, and only the sample's alerts are asked about.
            is_held = any(alert.held_by == timer.subject for alert in copy.alerts.each(alerts))
            job = Slice(Release(held_by=timer.subject), alerts, timer.due_at)
            return replace(timer, slice=job) if is_held else None
        if timer.kind in _OF_INCIDENTS:
            return timer if int(timer.subject) in _routes_by_incident(copy, placed) else None
        return timer if timer.kind is TimerKind.BLOCKED and timer.subject in alerts else None

    copy.choose, later = own, []
    for timer in timers:
        copy.put_timer(timer)
    for outcome in islice(pass_time(copy, rules, copy.now + _FAR_AHEAD), _MOST_LATER):
        routes = _routes_by_incident(copy, placed)
        for note in outcome.notes:
            if note.notified and (route := routes.get(note.incident_id or 0)):
                later.append(Later(outcome.at, route, note, _fail_over(copy, rules, [note], refuses)))
    return later
