"""Ending failures, and with them their alerts and incidents."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from tocsin.core.context import Context
from tocsin.core.dependencies.inhibition import free_dependents
from tocsin.core.incidents.flapping import note_recovery
from tocsin.core.model.alerts import Alert, Ending, Failure
from tocsin.core.model.decisions import Reason
from tocsin.core.model.events import WorkRemoved
from tocsin.core.model.incidents import Incident, N, Notifiable, as_ended
from tocsin.core.model.keys import dag_key, key_of, task_key
from tocsin.core.model.record import Key, replace
from tocsin.core.model.subject import Kind
from tocsin.core.model.timers import End, Expire, TimerKind
from tocsin.core.notifications.blocked import free_blocked
from tocsin.core.notifications.storms import leave_storm
from tocsin.core.slices import in_slices, still_open
from tocsin.core.wording import counted, span

EXPIRES_AFTER = timedelta(days=30)
# A task that fails every minute must not have its failures read every minute.
_EXPIRY_STEP = timedelta(hours=1)

_RECOVERIES = (Ending.RERUN, Ending.LATER_RUN, Ending.FINISHED, Ending.INDEX_GONE)
HOW_IT_ENDED = {
    Ending.RERUN: "was run again and succeeded",
    Ending.MARKED: "was marked as a success",
    Ending.LATER_RUN: "succeeded in a later run",
    Ending.FINISHED: "has finished",
    Ending.INDEX_GONE: "succeeded in a later run, which has fewer map indexes",
    Ending.RECOVERED: "works again",
    Ending.REMOVED: "was removed from Airflow",
    Ending.WITHDRAWN: "is no longer expected",
    Ending.SETTLED: "has stopped flapping",
    Ending.RETRY_WORKED: "succeeded on a retry",
    Ending.FAILED_FOR_GOOD: "failed for good",
    Ending.RUN_ENDED: "stopped retrying when its run ended",
    Ending.UNPAUSED: "is no longer paused",
    Ending.UNBLOCKED: "is no longer blocked",
    Ending.CAUGHT_UP: "is back on time",
    Ending.MISSED: "has missed its deadline",
    Ending.ALL_ENDED: "has ended",
    Ending.EXPIRED: "expired with no success, 30 days after its last failure",
}


def end_all(context: Context, alerts: Iterable[Alert], ending: Ending, deadline: str | None = None) -> None:
    keys = context.failures.open_in(*(alert.key for alert in alerts))
    in_slices(context, end_slice, End(ending=ending, deadline=deadline), keys)


def end_slice(context: Context, job: End, keys: Sequence[Key]) -> None:
    own = [each for each in still_open(context, keys) if each.deadline == job.deadline]
    end_failures(context, [(each, job.ending) for each in own])


def end_failures(context: Context, endings: Iterable[tuple[Failure, Ending]], by: str | None = None) -> None:
    """`by` is the person, where they end by hand."""
    by_alert: defaultdict[str, list[Ending]] = defaultdict(list)
    for failure, ending in endings:
        context.failures.put(replace(failure, ending=ending))
        by_alert[failure.alert].append(ending)
        if context.incidents[failure.incident_id].unacknowledged == failure.key:
            context.set_timer(TimerKind.FOLLOW, failure.incident_id, context.now)
    for key, ended in by_alert.items():
        ending = Ending.RERUN if Ending.RERUN in ended else ended[-1]
        _count_ended(context, context.alerts[key], len(ended), ending, by)


def _count_ended(context: Context, alert: Alert, ended: int, ending: Ending, by: str | None) -> None:
    # A run's failure that a task has explained belongs to that task's alert now.
    failures = alert.failures - ended if ending is Ending.EXPLAINED else alert.failures
    alert = replace(alert, failures=failures, open_failures=alert.open_failures - ended)
    incident = context.incidents[alert.incident_id]
    if ending is Ending.FAILED_FOR_GOOD:
        incident = context.incidents.put(replace(incident, failed_for_good=True))
    if alert.open_failures:
        context.alerts.put(alert)
        if not incident.resolved_by:
            _note_ending(context, alert, context.save(incident), ending)
        return
    alert = context.alerts.put(replace(alert, hold=None))
    context.cancel_timer(TimerKind.EXPIRY, alert.key)
    free_dependents(context, alert)
    free_blocked(context, alert)
    if ending in _RECOVERIES and incident.notified_at:
        note_recovery(context, alert)
    if ending in _RECOVERIES and alert.settles_after:
        context.set_timer(TimerKind.SETTLING, alert.key, context.now + alert.settles_after)
        context.save(incident)
        wait = f"It is flapping, and must not fail for {span(alert.settles_after)}."
        context.note(
            Reason.FLAPPING, f"{alert.name} {HOW_IT_ENDED[ending]}. {wait}", incident.key, about=alert.key
        )
    else:
        end_alert(context, alert, ending, by)


def end_alert(context: Context, alert: Alert, ending: Ending, by: str | None = None) -> None:
    """Of one that has no open failure left."""
    context.alerts.put(replace(alert, ending=ending, settles_after=None))
    incident = context.incidents[alert.incident_id]
    incident = replace(incident, open_alerts=incident.open_alerts - 1)
    if not alert.failures:
        run_alerts = max(incident.run_alerts - alert.is_of_run, 0)
        incident = replace(incident, alert_count=incident.alert_count - 1, run_alerts=run_alerts)
    if incident.resolved_by:
        context.incidents.put(incident)  # It has already ended, and its alerts only follow.
    elif incident.open_alerts:
        _note_ending(context, alert, context.save(incident), ending)
    elif ending is Ending.BY_HAND:
        end_by_hand(context, incident, by)
        text = f"{by} resolved all that was open in incident {incident.key}."
        context.note(Reason.RESOLVED, text, incident.key)
    else:
        _note_ending(context, alert, _end(context, incident, _last_word(context, incident, ending)), ending)


def end_by_hand(context: Context, incident: Notifiable, by: str | None, via: str | None = None) -> None:
    _end(context, replace(incident, resolved_by=by or "Somebody"), Ending.BY_HAND, via)


def _last_word(context: Context, incident: Incident, ending: Ending) -> Ending:
    if incident.failed_for_good:
        return Ending.FAILED_FOR_GOOD
    return (context.alerts[incident.lead].ending or ending) if ending is Ending.EXPLAINED else ending


def _end(context: Context, incident: N, ending: Ending, via: str | None = None) -> N:
    ended = context.save(replace(as_ended(incident, ending, context.now), acted_via=via))
    leave_storm(context, ended)
    return ended


def _note_ending(context: Context, alert: Alert, incident: Incident, ending: Ending) -> None:
    if ending not in HOW_IT_ENDED:
        return
    reason = Reason.RESOLVED if incident.resolved else Reason.RECOVERED
    if incident.resolved:
        rest = f"That ends incident {incident.key}."
    elif alert.open_failures:
        rest = f"Incident {incident.key} has {counted(alert.open_failures, 'more failure')} of it."
    else:
        rest = f"Incident {incident.key} has {counted(incident.open_alerts, 'alert')} still open."
    text = f"{alert.name} {HOW_IT_ENDED[ending]}. {rest}"
    about = None if alert.open_failures else alert.key
    context.note(Reason.EXPIRED if ending is Ending.EXPIRED else reason, text, incident.key, about=about)


def settle_down(context: Context, alert_key: str) -> None:
    alert = context.alerts[alert_key]
    if not alert.ending and not alert.open_failures:
        end_alert(context, alert, Ending.SETTLED)


def expire(context: Context, alert_key: str) -> None:
    alert = context.alerts.get(alert_key)
    if alert and alert.hold and alert.hold.quiet.reason is Reason.WINDOW and alert.hold.quiet.until:
        # Nobody has heard of it yet, and a window only delays.
        context.set_timer(TimerKind.EXPIRY, alert_key, alert.hold.quiet.until + EXPIRES_AFTER)
        return
    in_slices(context, expire_slice, Expire(alert=alert_key), context.failures.open_in(alert_key))


def expire_slice(context: Context, job: Expire, keys: Sequence[Key]) -> None:
    failures = [failure for failure in context.failures.each(keys) if not failure.ending]
    cutoff = context.now - EXPIRES_AFTER
    end_failures(context, [(failure, Ending.EXPIRED) for failure in failures if failure.arrived_at <= cutoff])
    if (alert := context.alerts.get(job.alert)) and alert.open_failures:
        young = (each.arrived_at for each in failures if each.arrived_at > cutoff)
        oldest = min(young, default=alert.failed_at)
        due_at = max(oldest + EXPIRES_AFTER, context.now + _EXPIRY_STEP)
        planned = context.timers.get(key_of(TimerKind.EXPIRY, alert.key))
        context.set_timer(TimerKind.EXPIRY, alert.key, min(due_at, planned.due_at) if planned else due_at)


def end_removed(context: Context, event: WorkRemoved) -> None:
    """No success will ever end the alerts of work that is gone from Airflow."""
    index, key = ("open_task", task_key(event)) if event.task_id else ("open_dag", dag_key(event))
    alerts = [alert for alert in context.alerts.find(index, key) if alert.kind is not Kind.BROKEN]
    for alert in alerts:
        if not alert.open_failures:
            end_alert(context, alert, Ending.REMOVED)
    end_all(context, alerts, Ending.REMOVED)
