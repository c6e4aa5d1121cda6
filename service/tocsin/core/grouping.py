"""Which incident a trouble belongs to."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from tocsin.core.causes import FINGERPRINT_VERSION, Cause
from tocsin.core.events import ChainedError, Error, Event
from tocsin.core.keys import dag_key, key_of, run_key, task_key
from tocsin.core.pings import is_acknowledged
from tocsin.core.records import Alert, Counter, Group, Incident, Key, Way
from tocsin.core.rules import Route
from tocsin.core.runs import failed_tasks_of
from tocsin.core.severity import Severity
from tocsin.core.slices import in_slices
from tocsin.core.subject import Kind
from tocsin.core.timers import Regroup
from tocsin.core.trouble import Trouble, as_grouped, trouble_of
from tocsin.core.turn import Turn
from tocsin.shared.limits import MAX_MESSAGE
from tocsin.shared.masking import masked

MOST_NEW_CAUSES = 2
_FINGERPRINT = "fingerprint version"


class Place(Struct, frozen=True):
    way: Way
    incident: Incident
    alert: Alert | None = None
    """The open alert that takes it, if there is one."""


def place(turn: Turn, trouble: Trouble, cause: Cause, route: Route, host: Alert | None) -> Place:
    incidents = turn.state.incidents
    alerts = [
        alert
        for alert in open_alerts_of_task(turn, trouble)
        if alert.route == route.name and (host or not alert.guest)
    ]
    of_run = _incident_of_run(turn, trouble, route)
    if of_run and all(alert.incident_id != of_run.key for alert in alerts):
        return Place(Way.JOINS_RUN, of_run)
    if same := [alert for alert in alerts if cause.key in (alert.cause, _present_cause(turn, alert, route))]:
        return Place(Way.REPEATS, incidents[same[-1].incident_id], same[-1])
    if host:
        return Place(Way.JOINS, incidents[host.incident_id])
    if incident := _incident_of_task(turn, trouble, route) or _incident_of_cause(turn, trouble, cause, route):
        return Place(Way.JOINS, incident)
    has_many = sum(turn.now - alert.opened_at < route.repeat_after for alert in alerts) >= MOST_NEW_CAUSES
    # An acknowledgement does not cover a new cause.
    if has_many and not is_acknowledged(incidents[alerts[-1].incident_id], turn.now):
        return Place(Way.FOLDS, incidents[alerts[-1].incident_id], alerts[-1])
    severity = trouble.event.severity or Severity.ERROR
    return Place(Way.OPENS, turn.new_incident(trouble.kind, route.name, trouble.event.deployment, severity))


def _present_cause(turn: Turn, alert: Alert, route: Route) -> str:
    """As today's fingerprint has it, so that a better fingerprint pages nobody again."""
    if alert.fingerprint_version == FINGERPRINT_VERSION:
        return alert.cause
    return _read_again(turn, alert, route)[1].key


def _read_again(turn: Turn, alert: Alert, route: Route) -> tuple[Trouble, Cause]:
    """As if its latest failure came now. It stays redacted so, or new messages would repeat a secret."""
    stored = turn.state.failures[alert.latest_failure]
    attempts = tuple(replace(each, error=each.error and _redacted(each.error)) for each in stored.attempts)
    trouble = trouble_of(alert, turn.state.failures.put(replace(stored, attempts=attempts)))
    return trouble, as_grouped(trouble.cause(turn.rules, alert.subject), alert.subject, route)


def _redacted(error: Error) -> Error:
    own, *chain = (ChainedError(link.type, masked(link.message, MAX_MESSAGE)) for link in error.links)
    return Error(own.type, own.message, masked(error.traceback, MAX_MESSAGE), tuple(chain))


def regroup_all(turn: Turn) -> None:
    """Once for each new fingerprint: have open incidents found by their causes as it reads them."""
    known = turn.state.counters.get(_FINGERPRINT)
    if known is None or known.value < FINGERPRINT_VERSION:
        turn.state.counters.put(Counter(key=_FINGERPRINT, value=FINGERPRINT_VERSION))
        newest_first = turn.state.incidents.keys("urgency", *(each.rank for each in Severity))[::-1]
        in_slices(turn, regroup, Regroup(), newest_first)


def regroup(turn: Turn, job: Regroup, keys: Sequence[Key]) -> None:
    for incident in turn.state.incidents.each(keys):
        lead, route = turn.state.alerts.get(incident.lead), turn.rules.by_name.get(incident.route)
        if lead and route and not lead.guest and lead.fingerprint_version != FINGERPRINT_VERSION:
            trouble, cause = _read_again(turn, lead, route)
            cause_key = group_key(trouble.kind, trouble.event, cause)
            turn.state.alerts.put(replace(lead, title=masked(lead.title, MAX_MESSAGE)))
            renamed = replace(incident, cause=masked(incident.cause, MAX_MESSAGE), cause_key=cause_key)
            gather_at(turn, trouble, cause, route, turn.state.incidents.put(renamed))


def gather_at(turn: Turn, trouble: Trouble, cause: Cause, route: Route, incident: Incident) -> None:
    """Have further alerts with this cause come to this incident, unless they have one to go to."""
    if not _incident_of_cause(turn, trouble, cause, route):
        key = group_key(trouble.kind, trouble.event, cause)
        known = group.incidents if (group := turn.state.groups.get(key)) else {}
        turn.state.groups.put(Group(key=key, incidents={**known, route.name: incident.key}))


def group_key(kind: Kind, event: Event, cause: Cause) -> str:
    """A wrong merge hides a fault, so an error that names nothing groups only within its DAG."""
    scope = "" if not cause.generic else event.task_id if kind is Kind.BROKEN else event.dag_id
    return key_of(event.deployment, kind, scope, cause.key)


def open_alerts_of_task(turn: Turn, trouble: Trouble) -> list[Alert]:
    alerts = turn.state.alerts.find("open_task", task_key(trouble.event))
    return sorted(
        (
            each
            for each in alerts
            if each.kind is trouble.kind and not turn.state.incidents[each.incident_id].resolved
        ),
        key=lambda alert: (alert.opened_at, alert.incident_id),
    )


def _has_cause(turn: Turn, incident: Incident, trouble: Trouble, cause: Cause) -> bool:
    alerts = turn.state.alerts.find("open_dag", dag_key(trouble.event))
    return any((alert.incident_id, alert.cause) == (incident.key, cause.key) for alert in alerts)


def _incident_of_run(turn: Turn, trouble: Trouble, route: Route) -> Incident | None:
    """The incident that the task's run opened when it failed before any task had said why."""
    if trouble.kind is not Kind.FAILED or not trouble.event.task_id:
        return None
    incident_id = turn.state.runs[run_key(trouble.event)].own_incidents.get(route.name)
    incident = turn.state.incidents.get(incident_id) if incident_id else None
    return incident if incident and not incident.resolved else None


def _incident_of_task(turn: Turn, trouble: Trouble, route: Route) -> Incident | None:
    """For a run's failure: the incident of a task that has failed in it."""
    if trouble.kind is not Kind.FAILED or trouble.event.task_id:
        return None
    failures = failed_tasks_of(turn, run_key(trouble.event))
    alerts = turn.state.alerts.each([failure.alert for failure in failures])
    ids = sorted({alert.incident_id for alert in alerts if alert.route == route.name and not alert.guest})
    return next((each for each in turn.state.incidents.each(ids) if not each.resolved), None)


def _incident_of_cause(turn: Turn, trouble: Trouble, cause: Cause, route: Route) -> Incident | None:
    group = turn.state.groups.get(group_key(trouble.kind, trouble.event, cause))
    if group is None or route.name not in group.incidents:
        return None
    incident = turn.state.incidents.get(group.incidents[route.name])
    if incident is None or turn.now - incident.seen_at > route.group_window:
        return None
    if not cause.key and incident.cause_key != group.key and not _has_cause(turn, incident, trouble, cause):
        return None  # A run's own alert began it, and a task has since said what it is about.
    # A spool full of failures that are long mended makes one message, not one each.
    only_history = trouble.mended_by is not None and not (incident.told_at or incident.resolved_by)
    return incident if not incident.resolved or only_history else None
