"""Pings that come with time: the steps of an escalation, the end of a snooze, and a storm's summary."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.pings import Verdict, is_acknowledged, pinged, unacknowledged
from tocsin.core.quiet import quiet_time
from tocsin.core.records import Alert, Incident, TimerKind
from tocsin.core.rules import Route
from tocsin.core.slices import SLICE
from tocsin.core.storms import calm, storm_of
from tocsin.core.subject import Kind
from tocsin.core.turn import Turn
from tocsin.core.wording import counted, listed, span


def escalate(turn: Turn, incident_id: str) -> None:
    incident = _due(turn, incident_id, TimerKind.ESCALATION)
    escalation = incident.escalation
    if incident.resolved or escalation is None:
        return
    route = _route_of(turn, incident)
    if _waits(turn, incident, route, TimerKind.ESCALATION):
        return
    text = f"Nobody has acknowledged this in {span(turn.now - escalation.since)}."
    if steps := route.escalate[escalation.steps_taken :]:
        reached = tuple(dict.fromkeys((*escalation.reached, *steps[0].to)))
        taken = replace(escalation, steps_taken=escalation.steps_taken + 1, reached=reached)
        _ping(turn, replace(incident, escalation=taken), Verdict(Reason.ESCALATED, text, steps[0].to), route)
        if steps[1:]:
            turn.state.set_timer(
                TimerKind.ESCALATION, incident.key, turn.now + steps[1].after - steps[0].after
            )
    elif not incident.pings:
        # The rules have lost the step that was to tell anyone at all.
        _ping(turn, incident, Verdict(Reason.NEW_RECEIVER, text, route.to), route)


def wake(turn: Turn, incident_id: str) -> None:
    incident = _due(turn, incident_id, TimerKind.SNOOZE)
    if incident.resolved or incident.snoozed_until is None:
        return
    route = _route_of(turn, incident)
    if _waits(turn, incident, route, TimerKind.SNOOZE):
        return
    storm = storm_of(turn, incident)
    if storm and incident.acknowledged_on and not incident.pings:
        # It was snoozed with others, and they wake as one.
        turn.save(unacknowledged(incident))
        if storm.told_at == turn.now:
            return
        incident = storm
    verdict = Verdict(
        Reason.WOKEN, "The snooze is over, and this is still open.", _own(turn, incident, route)
    )
    _ping(turn, incident, verdict, route)


def _own(turn: Turn, incident: Incident, route: Route) -> tuple[str, ...]:
    """The route's receivers, but for those that hear of all of it from an earlier route."""
    if incident.kind is Kind.RETRYING:
        return route.warns
    owed = set(incident.audience)
    for alert in islice(_alerts(turn, incident), SLICE):
        routed = turn.rules.route(alert.subject, turn.now)
        if not alert.guest:
            owed.update(next((receivers for each, receivers in routed if each is route), route.to))
    return tuple(name for name in route.to if name in owed)


def sum_up(turn: Turn, storm_id: str) -> None:
    storm = calm(turn, _due(turn, storm_id, TimerKind.STORM))
    if storm.resolved or storm.acknowledged_at:
        return
    route = _route_of(turn, storm)
    if not _waits(turn, storm, route, TimerKind.STORM):
        text = f"The storm is over, with {counted(storm.open_alerts, 'incident')} still open."
        has_grown = storm.seen_at > (storm.paged_at or storm.seen_at)
        _ping(turn, storm, Verdict(Reason.STORM_OVER, text, tuple(storm.audience), has_grown), route)


def _due(turn: Turn, incident_id: str, timer: TimerKind) -> Incident:
    incident = turn.state.incidents[int(incident_id)]
    if timer not in incident.put_off:
        return incident
    return turn.state.incidents.put(
        replace(incident, put_off=tuple(each for each in incident.put_off if each != timer))
    )


def _waits(turn: Turn, incident: Incident, route: Route, timer: TimerKind) -> bool:
    """Put the timer off unless some alert is failing now, with nothing to keep it quiet."""
    ends = []
    for alert in _alerts(turn, incident):
        if not alert.open_failures or alert.hold:
            continue
        if until := _acknowledged_until(turn, alert):
            ends.append(until)
        elif quiet := quiet_time(turn, alert.subject, route):
            ends += [quiet.until] if quiet.until else []
        else:
            return False
    turn.state.incidents.put(replace(incident, put_off=(*incident.put_off, timer)))
    if ends:
        turn.state.set_timer(timer, incident.key, min(ends))
    return True


def _acknowledged_until(turn: Turn, alert: Alert) -> datetime | None:
    """If somebody has each of its failures, on any route."""
    ends = []
    for failure in turn.state.failures.each(turn.state.failures.keys("open_alert", alert.key)):
        acknowledgement = failure.acknowledgement
        if acknowledgement is None or acknowledgement.ends_at <= turn.now:
            return None
        ends.append(acknowledgement.ends_at)
    return min(ends, default=None)


def _alerts(turn: Turn, incident: Incident) -> Iterator[Alert]:
    """Of a storm: those of its incidents that nobody has taken. They are read as far as they are needed."""
    state = turn.state
    members: Iterable[Incident] = [incident]
    if incident.kind is Kind.STORM:
        open_members = state.incidents.each(state.incidents.keys("open_storm", incident.key))
        members = (each for each in open_members if not is_acknowledged(each, turn.now))
    for member in members:
        yield from state.alerts.each(state.alerts.keys("open_incident", member.key))


def _route_of(turn: Turn, incident: Incident) -> Route:
    """Its own or, if that has been renamed or removed, the one that would take it now."""
    if route := turn.rules.by_name.get(incident.route):
        return route
    taken = [
        route
        for alert in islice(_alerts(turn, incident), 1)
        for route, _ in turn.rules.route(alert.subject, turn.now)
    ]
    return min(taken, key=lambda route: not route.escalate, default=turn.rules.routes[-1])


def _ping(turn: Turn, incident: Incident, verdict: Verdict, route: Route) -> None:
    # A storm's severity may have risen without a ping.
    severity = (
        incident.severity if incident.kind is Kind.STORM else incident.told_severity or incident.severity
    )
    turn.save(pinged(turn, incident, verdict, severity, route))
    receivers = verdict.receivers or ()
    turn.note(
        verdict.reason, f"{verdict.text} Pinged {listed(receivers) or 'nobody'}.", incident.key, receivers
    )
