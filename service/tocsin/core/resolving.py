"""Resolving by hand ends the failures that the person saw, on whatever route they are."""

from collections.abc import Sequence
from datetime import datetime

from tocsin.core.decisions import Reason
from tocsin.core.ending import end_alert, end_by_hand, end_failures
from tocsin.core.raising import move_slice
from tocsin.core.records import Alert, Ending, Failure, Incident, Key
from tocsin.core.slices import in_slices, still_open
from tocsin.core.subject import Kind
from tocsin.core.timers import CloseFlapping, MoveOut, ResolveByHand
from tocsin.core.turn import Turn
from tocsin.core.twins import open_alert_keys, with_twins


def resolve(
    turn: Turn, incident: Incident, by: str | None, via: str | None, seen_until: datetime | None
) -> None:
    """The incident ends at once and its alerts follow, unless it has grown since the person's view of it."""
    alerts = open_alert_keys(turn, incident)
    if seen_until and incident.seen_at > seen_until:
        text = f"{by} resolved what their message showed of incident {incident.key}."
        turn.note(Reason.MENDED, text, incident.key)
    else:
        seen_until = None
        end_by_hand(turn, incident, by, via)
        turn.note(Reason.RESOLVED, f"{by} resolved incident {incident.key}.", incident.key)
    job = ResolveByHand(by=by, incident_id=incident.key, seen_until=seen_until)
    in_slices(turn, resolve_failures, job, turn.state.failures.keys("open_alert", *alerts))
    if incident.flapping or incident.kind is Kind.STORM:
        in_slices(turn, close_flapping, CloseFlapping(by=by), alerts)


def resolve_failures(turn: Turn, job: ResolveByHand, keys: Sequence[Key]) -> None:
    state = turn.state
    failures = still_open(turn, keys)
    alerts = {alert.key: alert for alert in state.alerts.each([each.alert for each in failures])}
    # A task that the message showed has been seen to fail, whatever its latest run.
    unseen = {key for key, alert in alerts.items() if job.seen_until and alert.opened_at > job.seen_until}
    failures = [each for each in failures if each.alert not in unseen]
    leaving = {each.key for each in failures if _concerns_others(turn, each, alerts[each.alert], job)}
    ending = with_twins(turn, [each for each in failures if each.key not in leaving])
    touched = sorted({failure.incident_id for failure in ending})
    state.incidents.load("key", touched)
    end_failures(turn, [(failure, Ending.BY_HAND) for failure in ending], job.by)
    move_slice(turn, MoveOut(), sorted(leaving))
    for incident in state.incidents.each(touched):
        if not incident.resolved and incident.key != job.incident_id:
            text = f"{job.by} resolved some of its failures, in incident {job.incident_id}."
            turn.note(Reason.MENDED, text, incident.key)


def _concerns_others(turn: Turn, failure: Failure, alert: Alert, job: ResolveByHand) -> bool:
    """Whoever resolves an incident cannot close a dependent for people who never heard of it."""
    if not alert.guest:
        return False
    reach = turn.rules.reach(failure.subject or alert.subject, turn.now)
    return not reach <= turn.state.incidents[job.incident_id].audience.keys()


def close_flapping(turn: Turn, job: CloseFlapping, keys: Sequence[Key]) -> None:
    """A flapping alert is open with no open failure, on its other routes too."""
    for seen in turn.state.alerts.each(keys):
        if not seen.ending and not seen.open_failures:
            for alert in turn.state.alerts.find("open_task", seen.task):
                if not alert.open_failures and (alert.kind, alert.cause) == (seen.kind, seen.cause):
                    end_alert(turn, alert, Ending.BY_HAND, job.by)
