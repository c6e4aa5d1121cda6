"""Ending failures, and with them their alerts and incidents."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.flapping import note_recovery
from tocsin.core.inhibiting import free_dependents
from tocsin.core.keys import key_of
from tocsin.core.records import Alert, Ending, Failure, Incident, IncidentState, Key, TimerKind
from tocsin.core.slices import in_slices, still_open
from tocsin.core.storms import leave_storm
from tocsin.core.timers import End, Expire
from tocsin.core.turn import Turn
from tocsin.core.wording import counted, span

EXPIRES_AFTER = timedelta(days=30)
# A task that fails every minute must not have its failures read every minute.
_EXPIRY_STEP = timedelta(hours=1)

DISOWNED = (Ending.EXPLAINED, Ending.MOVED)
"""A failure that ends so now belongs to another alert, and no longer counts in this one."""
_MENDINGS = (Ending.RERUN, Ending.LATER_RUN, Ending.FINISHED, Ending.INDEX_GONE)
HOW_IT_ENDED = {
    Ending.RERUN: "was run again and succeeded",
    Ending.MARKED: "was marked as a success",
    Ending.LATER_RUN: "succeeded in a later run",
    Ending.FINISHED: "has finished",
    Ending.INDEX_GONE: "succeeded in a later run, which has fewer map indexes",
    Ending.RECOVERED: "works again",
    Ending.REMOVED: "was removed from Airflow",
    Ending.WITHDRAWN: "is no longer expected",
    Ending.SETTLED: "has stopped flapping and stayed well",
    Ending.RETRY_WORKED: "succeeded on a retry",
    Ending.FAILED_FOR_GOOD: "failed for good",
    Ending.RUN_ENDED: "stopped retrying when its run ended",
    Ending.ALL_ENDED: "has ended",
    Ending.EXPIRED: "expired without being mended, 30 days after its last failure",
}


def end_all(turn: Turn, alerts: Iterable[Alert], ending: Ending, watch: str | None = None) -> None:
    keys = turn.state.failures.keys("open_alert", *(alert.key for alert in alerts))
    in_slices(turn, end_slice, End(ending=ending, watch=watch), keys)


def end_slice(turn: Turn, job: End, keys: Sequence[Key]) -> None:
    end_failures(turn, [(each, job.ending) for each in still_open(turn, keys) if each.watch == job.watch])


def end_failures(turn: Turn, endings: Iterable[tuple[Failure, Ending]], by: str | None = None) -> None:
    """`by` is the person, where they end by hand."""
    by_alert: defaultdict[str, list[Ending]] = defaultdict(list)
    for failure, ending in endings:
        turn.state.failures.put(replace(failure, ending=ending))
        by_alert[failure.alert].append(ending)
        if turn.state.incidents[failure.incident_id].unacknowledged == failure.key:
            turn.state.set_timer(TimerKind.FOLLOW, failure.incident_id, turn.now)
    for key, ended in by_alert.items():
        ending = Ending.RERUN if Ending.RERUN in ended else ended[-1]
        _count_ended(turn, turn.state.alerts[key], len(ended), ending, by)


def _count_ended(turn: Turn, alert: Alert, ended: int, ending: Ending, by: str | None) -> None:
    failures = alert.failures - ended if ending in DISOWNED else alert.failures
    alert = replace(alert, failures=failures, open_failures=alert.open_failures - ended)
    incident = turn.state.incidents[alert.incident_id]
    if ending is Ending.FAILED_FOR_GOOD:
        incident = turn.state.incidents.put(replace(incident, failed_for_good=True))
    if alert.open_failures:
        turn.state.alerts.put(alert)
        if not incident.resolved_by:
            _note_ending(turn, alert, turn.save(incident), ending)
        return
    alert = turn.state.alerts.put(replace(alert, hold=None))
    turn.state.cancel_timer(TimerKind.EXPIRY, alert.key)
    free_dependents(turn, alert)
    if ending in _MENDINGS and incident.told_at:
        note_recovery(turn, alert)
    if ending in _MENDINGS and alert.settles_after:
        turn.state.set_timer(TimerKind.SETTLING, alert.key, turn.now + alert.settles_after)
        turn.save(incident)
        wait = f"It is flapping, and must stay well for {span(alert.settles_after)}."
        turn.note(Reason.FLAPPING, f"{alert.name} {HOW_IT_ENDED[ending]}. {wait}", incident.key)
    else:
        end_alert(turn, alert, ending, by)


def end_alert(turn: Turn, alert: Alert, ending: Ending, by: str | None = None) -> None:
    """Of one that has no open failure left."""
    turn.state.alerts.put(replace(alert, ending=ending, settles_after=None))
    incident = turn.state.incidents[alert.incident_id]
    incident = replace(incident, open_alerts=incident.open_alerts - 1)
    if not alert.failures:
        run_alerts = max(incident.run_alerts - alert.is_of_run, 0)
        incident = replace(incident, alert_count=incident.alert_count - 1, run_alerts=run_alerts)
    if incident.resolved_by:
        turn.state.incidents.put(incident)  # It has already ended, and its alerts only follow.
    elif incident.open_alerts:
        _note_ending(turn, alert, turn.save(incident), ending)
    elif ending is Ending.BY_HAND:
        end_by_hand(turn, incident, by)
        turn.note(
            Reason.RESOLVED, f"{by} resolved all that was open in incident {incident.key}.", incident.key
        )
    else:
        _note_ending(turn, alert, _end(turn, incident, _last_word(turn, incident, ending)), ending)


def end_by_hand(turn: Turn, incident: Incident, by: str | None, via: str | None = None) -> None:
    _end(turn, replace(incident, resolved_by=by or "Somebody"), Ending.BY_HAND, via)


def _last_word(turn: Turn, incident: Incident, ending: Ending) -> Ending:
    if incident.failed_for_good:
        return Ending.FAILED_FOR_GOOD
    return (turn.state.alerts[incident.lead].ending or ending) if ending in DISOWNED else ending


def _end(turn: Turn, incident: Incident, ending: Ending, via: str | None = None) -> Incident:
    ended = replace(
        incident, state=IncidentState.RESOLVED, resolved_at=turn.now, ending=ending, acted_via=via
    )
    ended = turn.save(ended)
    leave_storm(turn, ended)
    return ended


def _note_ending(turn: Turn, alert: Alert, incident: Incident, ending: Ending) -> None:
    if ending not in HOW_IT_ENDED:
        return
    if incident.resolved:
        reason, rest = Reason.RESOLVED, f"That ends incident {incident.key}."
    elif alert.open_failures:
        reason, rest = (
            Reason.MENDED,
            f"Incident {incident.key} has {counted(alert.open_failures, 'more failure')} of it.",
        )
    else:
        reason, rest = (
            Reason.MENDED,
            f"Incident {incident.key} has {counted(incident.open_alerts, 'alert')} still open.",
        )
    text = f"{alert.name} {HOW_IT_ENDED[ending]}. {rest}"
    turn.note(Reason.EXPIRED if ending is Ending.EXPIRED else reason, text, incident.key)


def settle_down(turn: Turn, alert_key: str) -> None:
    alert = turn.state.alerts[alert_key]
    if not alert.ending and not alert.open_failures:
        end_alert(turn, alert, Ending.SETTLED)


def expire(turn: Turn, alert_key: str) -> None:
    in_slices(turn, expire_slice, Expire(alert=alert_key), turn.state.failures.keys("open_alert", alert_key))


def expire_slice(turn: Turn, job: Expire, keys: Sequence[Key]) -> None:
    failures = [failure for failure in turn.state.failures.each(keys) if not failure.ending]
    cutoff = turn.now - EXPIRES_AFTER
    end_failures(turn, [(failure, Ending.EXPIRED) for failure in failures if failure.arrived_at <= cutoff])
    if (alert := turn.state.alerts.get(job.alert)) and alert.open_failures:
        oldest = min(
            (each.arrived_at for each in failures if each.arrived_at > cutoff), default=alert.failed_at
        )
        due_at = max(oldest + EXPIRES_AFTER, turn.now + _EXPIRY_STEP)
        planned = turn.state.timers.get(key_of(TimerKind.EXPIRY, alert.key))
        turn.state.set_timer(TimerKind.EXPIRY, alert.key, min(due_at, planned.due_at) if planned else due_at)
