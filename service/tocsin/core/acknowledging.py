"""An acknowledgement or a snooze is about the failures that the person saw, on whatever route they are."""

from collections.abc import Sequence

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.pings import is_acknowledged
from tocsin.core.records import Acknowledgement, Failure, Incident, IncidentState, Key, TimerKind
from tocsin.core.severity import gravest
from tocsin.core.slices import FEW, in_slices, still_open
from tocsin.core.storms import storm_of
from tocsin.core.subject import Kind
from tocsin.core.timers import Acknowledge, Follow
from tocsin.core.turn import Turn
from tocsin.core.twins import followers_of, open_failure_keys, own_alert_keys, with_twins
from tocsin.core.wording import clock_time


def acknowledge(turn: Turn, incident: Incident, acknowledgement: Acknowledgement, via: str | None) -> None:
    _take(turn, incident, acknowledgement, via)
    job = Acknowledge(acknowledgement=acknowledgement)
    in_slices(turn, acknowledge_failures, job, open_failure_keys(turn, incident))
    # One that is flapping may have no open failure to go by.
    for other in followers_of(turn, incident):
        if other.flapping and not other.resolved and not open_failure_keys(turn, other):
            _take(turn, other, acknowledgement)


def acknowledge_failures(turn: Turn, job: Acknowledge, keys: Sequence[Key]) -> None:
    failures = with_twins(turn, still_open(turn, keys))
    for failure in failures:
        turn.state.failures.put(replace(failure, acknowledgement=job.acknowledgement))
    taken = {failure.key for failure in failures}
    others = {failure.incident_id for failure in failures} - {job.acknowledgement.incident_id}
    _read_ahead(turn, sorted(others))
    for incident in turn.state.incidents.each(sorted(others)):
        if incident.unacknowledged is None or incident.unacknowledged in taken:
            follow(turn, incident.key)


def _read_ahead(turn: Turn, incident_ids: Sequence[Key]) -> None:
    """A storm's many small incidents would each take queries of their own."""
    state = turn.state
    small = [each.key for each in state.incidents.each(incident_ids) if each.open_alerts <= FEW]
    state.alerts.load("open_incident", small)
    alerts = state.alerts.keys("open_incident", *small)
    state.failures.load(
        "open_alert", (each.key for each in state.alerts.each(alerts) if each.open_failures <= FEW)
    )


def follow(turn: Turn, incident_id: Key) -> None:
    """If all that is open in it has been acknowledged, so is the incident."""
    incident = turn.state.incidents.get(int(incident_id))
    if incident is None or incident.resolved:
        return
    keys = _part_keys(turn, incident)
    incident = turn.state.incidents.put(replace(incident, checks=incident.checks + 1, unacknowledged=None))
    if keys:
        job = Follow(incident_id=incident.key, check=incident.checks, last=keys[-1])
        in_slices(turn, follow_slice, job, keys)


def _part_keys(turn: Turn, incident: Incident) -> list[Key]:
    """A storm's incidents, or else the failures. A dependent's do not count: it has pinged nobody."""
    state = turn.state
    if incident.kind is Kind.STORM:
        return state.incidents.keys("open_storm", incident.key)
    return state.failures.keys("open_alert", *own_alert_keys(turn, incident))


def follow_slice(turn: Turn, job: Follow, keys: Sequence[Key]) -> None:
    state = turn.state
    incident = state.incidents.get(job.incident_id)
    if incident is None or incident.resolved or incident.checks != job.check or incident.unacknowledged:
        return
    parts: list[Incident] | list[Failure]
    if incident.kind is Kind.STORM:
        parts = [each for each in state.incidents.each(keys) if not each.resolved]
    else:
        parts = [each for each in state.failures.each(keys) if not each.ending]
    if missing := next((each for each in parts if not is_acknowledged(each, turn.now)), None):
        state.incidents.put(replace(incident, unacknowledged=missing.key))
        return
    given = {each.acknowledgement for each in parts if each.acknowledgement}
    if keys[-1] != job.last or incident.acknowledgement in given:
        return
    if not given:
        follow(turn, incident.key)
    # One person's snooze of a part does not replace another's acknowledgement of the whole.
    elif len(given) == 1 or not is_acknowledged(incident, turn.now):
        _take(turn, incident, min(given, key=lambda each: (each.ends_at, each.incident_id)))


def _take(turn: Turn, incident: Incident, acknowledgement: Acknowledgement, via: str | None = None) -> None:
    is_own = acknowledgement.incident_id == incident.key
    taken = replace(
        incident,
        state=IncidentState.ACKNOWLEDGED,
        acknowledged_at=acknowledgement.at,
        acknowledged_by=acknowledgement.by,
        acknowledged_on=None if is_own else acknowledgement.incident_id,
        snoozed_until=acknowledgement.snoozed_until,
        first_acknowledged_at=incident.first_acknowledged_at or turn.now,
        acted_via=via,
        # Whoever has seen it knows of it, even if its ping is still held.
        told_at=incident.told_at or turn.now,
        told_severity=gravest(incident.severity, incident.told_severity),
        unacknowledged=None,
        escalation=None,
        put_off=(),
    )
    turn.save(taken)
    what = f"incident {incident.key}" if is_own else f"all that is open in incident {incident.key}"
    where = "" if is_own else f", in incident {acknowledgement.incident_id}"
    if until := acknowledgement.snoozed_until:
        turn.state.set_timer(TimerKind.SNOOZE, incident.key, until)
        text = f"{acknowledgement.by} snoozed {what} until {clock_time(until, turn.now)}{where}."
        turn.note(Reason.SNOOZED, text, incident.key)
    else:
        text = f"{acknowledgement.by} acknowledged {what}{where}.{' Only news pings for 24h.' * is_own}"
        turn.note(Reason.ACKNOWLEDGED, text, incident.key)
    storm = storm_of(turn, incident)
    if storm and storm.key != acknowledgement.incident_id and storm.unacknowledged in (None, incident.key):
        follow(turn, storm.key)
