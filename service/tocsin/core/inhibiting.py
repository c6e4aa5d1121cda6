"""Alerts that depend on another: they join its incident, and ping only if they outlast it."""

from collections.abc import Sequence

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.holds import held_until, put_on_hold
from tocsin.core.keys import key_of
from tocsin.core.quiet_records import Sources
from tocsin.core.records import Alert, Key, Quiet
from tocsin.core.rules import Inhibition
from tocsin.core.slices import in_slices
from tocsin.core.subject import Kind, Subject
from tocsin.core.timers import GiveGrace
from tocsin.core.turn import Turn
from tocsin.core.wording import clock_time

_MOST_SOURCES = 20


def with_dependents(turn: Turn, alert: Alert) -> Alert:
    """Note it as a source under each rule that names it as one."""
    if alert.kind is Kind.RETRYING:
        return alert
    for rule in turn.rules.inhibitions:
        if rule.source.holds(alert.subject):
            key = _sources_key(rule, alert.subject)
            others = [each.key for each in _failing(turn, key) if each.key != alert.key]
            turn.state.sources.put(Sources(key=key, alerts=(*others[: _MOST_SOURCES - 1], alert.key)))
            alert = replace(alert, grace=rule.grace)
    return alert


def source_of(turn: Turn, subject: Subject) -> Alert | None:
    """A source that nobody has heard of inhibits nothing: both would go unseen."""
    for rule in turn.rules.inhibitions:
        if rule.dependents.holds(subject) and not rule.source.holds(subject):
            for source in _failing(turn, _sources_key(rule, subject)):
                incident = turn.state.incidents[source.incident_id]
                is_heard_of = bool(incident.pings or incident.storm_id) and not incident.resolved
                if is_heard_of and not _depends_on(turn, source, subject):
                    return source
    return None


def _depends_on(turn: Turn, alert: Alert, subject: Subject) -> bool:
    """Whether a rule runs the other way too, so that each would wait for the other for ever."""
    seen = set()
    while alert.hold and alert.held_by and not alert.hold.quiet.until and alert.key not in seen:
        seen.add(alert.key)
        alert = turn.state.alerts[alert.held_by]
        if all(alert.subject.values(field) == subject.values(field) for field in ("dag", "task", "kind")):
            return True
    return False


def inhibition_of(turn: Turn, alert: Alert) -> Quiet | None:
    if alert.kind is Kind.RETRYING:
        return None
    if source := source_of(turn, alert.subject):
        text = f"it depends on {source.name}, and waits for that to end."
        return Quiet(reason=Reason.INHIBITED, text=text, by=source.key)
    quiet = alert.hold.quiet if alert.hold else None
    in_grace = quiet and quiet.reason is Reason.INHIBITED and quiet.until and quiet.until > turn.now
    return quiet if in_grace else None


def free_dependents(turn: Turn, source: Alert) -> None:
    if source.grace is None:
        return
    until = turn.now + source.grace
    text = f"it depends on {source.name}, which has ended. It has until {clock_time(until, turn.now)}."
    quiet = Quiet(reason=Reason.INHIBITED, text=text, until=until, by=held_until(until))
    held = turn.state.alerts.keys("held_by", source.key)
    in_slices(turn, give_grace, GiveGrace(source=source.key, quiet=quiet), held)


def give_grace(turn: Turn, job: GiveGrace, keys: Sequence[Key]) -> None:
    for alert in turn.state.alerts.each(keys):
        if alert.hold and alert.held_by == job.source:
            put_on_hold(turn, alert, replace(alert.hold, quiet=job.quiet))


def _sources_key(rule: Inhibition, subject: Subject) -> str:
    return key_of(rule.source, *((field, subject.values(field)) for field in ("deployment", *rule.same)))


def _failing(turn: Turn, key: str) -> list[Alert]:
    sources = turn.state.sources.get(key)
    alerts = (turn.state.alerts.get(alert) for alert in (sources.alerts if sources else ()))
    return [alert for alert in alerts if alert and alert.open_failures]
