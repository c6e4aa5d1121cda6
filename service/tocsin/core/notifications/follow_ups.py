"""What escalations, snoozes and storm summaries share: each waits until something fails and is not quiet."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice

from tocsin.core.context import Context
from tocsin.core.model.alerts import Alert
from tocsin.core.model.incidents import Incident, Notifiable, Storm, is_acknowledged
from tocsin.core.model.record import replace
from tocsin.core.model.subject import WARNINGS
from tocsin.core.model.timers import TimerKind
from tocsin.core.routing.routes import Route
from tocsin.core.suppression.holds import quiet_time


def due_for(context: Context, number: str, timer: TimerKind) -> Notifiable:
    incident = context.incidents.get(int(number)) or context.storms[int(number)]
    if timer not in incident.put_off:
        return incident
    return context.put(replace(incident, put_off=tuple(each for each in incident.put_off if each != timer)))


def has_to_wait(context: Context, incident: Notifiable, route: Route, timer: TimerKind) -> bool:
    """Put the timer off unless some alert is failing now, with nothing to keep it quiet."""
    ends = []
    for alert in alerts_of(context, incident):
        if (
            not alert.open_failures
            or alert.hold
            or (alert.kind in WARNINGS and timer is not TimerKind.SNOOZE)
        ):
            continue
        if until := acknowledged_until(context, alert):
            ends.append(until)
        elif quiet := quiet_time(context, alert.subject, route):
            ends += [quiet.until] if quiet.until else []
        else:
            return False
    context.put(replace(incident, put_off=(*incident.put_off, timer)))
    if ends:
        context.set_timer(timer, incident.key, min(ends))
    return True


def acknowledged_until(context: Context, alert: Alert) -> datetime | None:
    """If somebody has each of its failures, on any route."""
    ends = []
    for failure in context.failures.each(context.failures.open_in(alert.key)):
        acknowledgement = failure.acknowledgement
        if acknowledgement is None or acknowledgement.ends_at <= context.now:
            return None
        ends.append(acknowledgement.ends_at)
    return min(ends, default=None)


def alerts_of(context: Context, incident: Notifiable) -> Iterator[Alert]:
    """Of a storm: those of its incidents that nobody has taken. They are read as far as they are needed."""
    members: Iterable[Notifiable] = [incident]
    if isinstance(incident, Storm):
        open_members = context.incidents.each(context.incidents.keys("open_storm", incident.key))
        members = (each for each in open_members if not is_acknowledged(each, context.now))
    for member in members:
        yield from context.alerts.each(context.alerts.keys("open_incident", member.key))


def route_of(context: Context, incident: Notifiable) -> Route:
    """Its own or, if that has been renamed or removed, the one that would take it now."""
    if route := context.rules.by_name.get(incident.route):
        # Where its alerts have several destinations, what follows goes by the one that it last notified of.
        lead = context.alerts.get(incident.lead) if route.team and isinstance(incident, Incident) else None
        return (lead and context.rules.route_named(route.name, lead.subject)) or route
    taken = [
        route
        for alert in islice(alerts_of(context, incident), 1)
        for route, _ in context.rules.route(alert.subject, context.now)
    ]
    return min(taken, key=lambda route: not route.escalate, default=context.rules.routes[-1])


def resume(context: Context, incident: Notifiable) -> None:
    """Some quiet over it may have ended, so what was put off looks again."""
    for timer in incident.put_off:
        context.set_timer(timer, incident.key, context.now)
