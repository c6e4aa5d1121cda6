"""The bookkeeping of a trouble: its failure, its alert, and their counts in the incident and the run."""

from msgspec.structs import replace

from tocsin.core.causes import FINGERPRINT_VERSION, Cause
from tocsin.core.ending import DISOWNED, EXPIRES_AFTER
from tocsin.core.flapping import settling_time
from tocsin.core.grouping import Place, group_key
from tocsin.core.inhibiting import with_dependents
from tocsin.core.keys import alert_key, failure_key, lane_key, run_key
from tocsin.core.records import Alert, Failure, Incident, TimerKind, Way
from tocsin.core.rules import ResolveOn, Route
from tocsin.core.subject import Kind, Subject
from tocsin.core.trouble import Trouble
from tocsin.core.turn import Turn


def alert_for(
    turn: Turn, trouble: Trouble, cause: Cause, subject: Subject, route: Route, incident: Incident
) -> Alert:
    """A new alert, unless the incident already has this one."""
    event = trouble.event
    key = alert_key(incident.key, route.name, trouble.kind, event, cause.key)
    if incident.alert_count and (known := turn.state.alerts.get(key)):
        return known
    return Alert(
        key=key,
        incident_id=incident.key,
        route=route.name,
        kind=trouble.kind,
        deployment=event.deployment,
        dag_id=event.dag_id,
        task_id=event.task_id,
        cause=cause.key,
        fingerprint_version=FINGERPRINT_VERSION,
        title=cause.title,
        subject=subject,
        opened_at=turn.now,
        failed_at=turn.now,
    )


def enter_failure(
    turn: Turn, trouble: Trouble, subject: Subject, route: Route, alert: Alert
) -> tuple[Alert, Failure, bool]:
    """Store the failure and its alert, and say whether this instance had failed into it before."""
    failure = _failure(turn, trouble, alert, subject, route)
    earlier = turn.state.failures.get(failure.key) if alert.failures else None
    if earlier and earlier.ending in DISOWNED:
        earlier = None
    turn.state.failures.put(failure)
    settles_after = alert.settles_after
    if not alert.open_failures and not trouble.mended_by:
        turn.state.set_timer(
            TimerKind.EXPIRY, alert.key, max(trouble.event.arrived_at + EXPIRES_AFTER, turn.now)
        )
        settles_after = settling_time(turn, alert, route)
    named = turn.rules.named_cause(subject)
    alert = replace(
        alert,
        ending=None,
        failed_at=turn.now,
        latest_failure=failure.key,
        failures=alert.failures + (earlier is None),
        open_failures=alert.open_failures + (earlier is None or earlier.ending is not None),
        mapped=alert.mapped or trouble.event.map_index >= 0,
        subject=subject,
        named=named is not None and named.title == alert.title,
        runbook=(named.runbook if named else None) or trouble.event.runbook,
        settles_after=settles_after,
    )
    return turn.state.alerts.put(with_dependents(turn, alert)), failure, earlier is not None


def enter_alert(
    turn: Turn, trouble: Trouble, found: Place, alert: Alert, cause: Cause, before: Alert
) -> Incident:
    incident = found.incident
    # A task says more of what is wrong than its run did.
    if found.way is Way.OPENS or (
        found.way is Way.JOINS_RUN and not turn.state.alerts[incident.lead].task_id
    ):
        incident = replace(
            incident,
            subject=alert.name,
            cause=cause.title,
            cause_key=group_key(trouble.kind, trouble.event, cause),
            lead=alert.key,
        )
    known_dag = not alert.dag_id or alert.dag_id in incident.dag_ids
    return replace(
        incident,
        seen_at=turn.now,
        dag_ids=incident.dag_ids if known_dag else (*incident.dag_ids, alert.dag_id),
        alert_count=incident.alert_count + (before.failures == 0),
        run_alerts=incident.run_alerts + (before.failures == 0 and alert.is_of_run),
        open_alerts=incident.open_alerts + (before.failures == 0 or before.ending is not None),
        has_guests=incident.has_guests or alert.guest,
        flapping=incident.flapping or alert.settles_after is not None,
    )


def _failure(turn: Turn, trouble: Trouble, alert: Alert, subject: Subject, route: Route) -> Failure:
    event = trouble.event
    needs_rerun = trouble.kind is Kind.FAILED and (
        route.resolve is ResolveOn.RERUN or turn.state.runs[run_key(event)].is_backfill
    )
    return Failure(
        key=failure_key(alert.key, run_key(event), event.map_index),
        alert=alert.key,
        incident_id=alert.incident_id,
        kind=trouble.kind,
        lane=lane_key(event),
        run=run_key(event),
        run_id=event.run_id,
        run_order=trouble.run_order,
        dag_id=event.dag_id,
        task_id=event.task_id,
        map_index=event.map_index,
        attempts=trouble.attempts,
        arrived_at=event.arrived_at,
        remark=trouble.remark,
        related=trouble.related,
        watch=trouble.watch,
        subject=subject if alert.guest else None,
        needs_rerun=needs_rerun,
    )


def enter_run(turn: Turn, trouble: Trouble, alert: Alert) -> bool:
    """Note on the run that it failed into the incident, and say whether that is new."""
    run = turn.state.runs.get(run_key(trouble.event))
    if run is None:
        return trouble.kind is Kind.LATE
    new = alert.incident_id not in run.incidents
    if new:
        run = turn.state.runs.put(replace(run, incidents=(*run.incidents, alert.incident_id)))
    if trouble.kind is Kind.FAILED and not trouble.event.task_id and not alert.guest:
        turn.state.runs.put(replace(run, own_incidents={**run.own_incidents, alert.route: alert.incident_id}))
    return new
