"""Resolving by hand ends the failures that the person saw, on whatever route they are."""

from collections.abc import Sequence

from tocsin.core.context import Context
from tocsin.core.dependencies.links import blocked_by
from tocsin.core.incidents.ending import end_alert, end_by_hand, end_failures
from tocsin.core.incidents.stale_views import has_failed_since, skip_as_unseen
from tocsin.core.incidents.twins import incidents_in, open_alert_keys, with_twins
from tocsin.core.model.alerts import Ending
from tocsin.core.model.decisions import Reason
from tocsin.core.model.events import Resolved
from tocsin.core.model.incidents import Incident, Notifiable
from tocsin.core.model.record import Key, replace
from tocsin.core.model.timers import CloseFlapping, ResolveBlocked, ResolveByHand
from tocsin.core.routing.team_limits import covers_alert
from tocsin.core.slices import in_slices, still_open
from tocsin.core.suppression.holds import held_until, put_on_hold


def resolve(context: Context, incident: Notifiable, action: Resolved) -> None:
    """The incident ends at once and its alerts follow, unless it has grown since the person's view of it."""
    alerts, by = open_alert_keys(context, incident), action.author
    blocked = context.alerts.keys("open_incident", *blocked_by(context, incidents_in(context, incident)))
    shown_at = action.seen.until if action.seen else action.seen_until
    seen_until = shown_at if shown_at and has_failed_since(incident, shown_at) else None
    if seen_until:
        view = "page" if action.seen else "message"
        text = f"{by} resolved what their {view} showed of incident {incident.key}."
        context.note(Reason.RECOVERED, text, incident.key)
    else:
        end_by_hand(context, incident, by, action.via)
        context.note(Reason.RESOLVED, f"{by} resolved incident {incident.key}.", incident.key)
    job = ResolveByHand(by=by, incident_id=incident.key, seen_until=seen_until, teams=action.teams)
    in_slices(context, resolve_failures, job, context.failures.open_in(*alerts))
    if not isinstance(incident, Incident) or incident.flapping:
        in_slices(context, close_flapping, CloseFlapping(by=by, teams=action.teams), alerts)
    of_blocked = ResolveBlocked(
        by=by, incident_id=incident.key, seen_until=action.seen_until or seen_until, teams=action.teams
    )
    in_slices(context, resolve_blocked, of_blocked, blocked)
    if action.seen and seen_until and not (context.notifiable(incident.key) or incident).resolved:
        skip_as_unseen(context, incident, by)


def resolve_failures(context: Context, job: ResolveByHand, keys: Sequence[Key]) -> None:
    failures = still_open(context, keys)
    alerts = context.alerts.each([each.alert for each in failures])
    # A task that the message showed has been seen to fail, whatever its latest run.
    unseen = {alert.key for alert in alerts if job.seen_until and alert.opened_at > job.seen_until}
    ending = with_twins(context, [each for each in failures if each.alert not in unseen], job.teams)
    touched = sorted({failure.incident_id for failure in ending})
    context.incidents.load("key", touched)
    end_failures(context, [(failure, Ending.BY_HAND) for failure in ending], job.by)
    for incident in context.incidents.each(touched):
        if not incident.resolved and incident.key != job.incident_id:
            text = f"{job.by} resolved some of its failures, in incident {job.incident_id}."
            context.note(Reason.RECOVERED, text, incident.key)


def resolve_blocked(context: Context, job: ResolveBlocked, keys: Sequence[Key]) -> None:
    """What it holds back is resolved too, but not for people who were never notified: they are now."""
    upstream, seen = context.notifiable(job.incident_id), []
    for alert in context.alerts.each(keys):
        has_own_message = context.incidents[alert.incident_id].notified_at is not None
        if upstream and alert.hold and (alert.is_inhibited or alert.waits_for_root) and not has_own_message:
            is_of_its_team = alert.is_inhibited or {*alert.subject.values("team")} <= {*upstream.teams}
            is_theirs = is_of_its_team and covers_alert(job.teams, alert.subject)
            if is_theirs and context.rules.reach(alert.subject, context.now) <= upstream.audience.keys():
                seen.append(alert.key)
            elif alert.is_inhibited:
                quiet = replace(alert.hold.quiet, until=context.now, by=held_until(context.now))
                put_on_hold(context, alert, replace(alert.hold, quiet=quiet))
    of_failures = ResolveByHand(
        by=job.by, incident_id=job.incident_id, seen_until=job.seen_until, teams=job.teams
    )
    in_slices(context, resolve_failures, of_failures, context.failures.open_in(*seen))


def close_flapping(context: Context, job: CloseFlapping, keys: Sequence[Key]) -> None:
    """A flapping alert is open with no open failure, on its other routes too."""
    for seen in context.alerts.each(keys):
        if not seen.ending and not seen.open_failures:
            for alert in context.alerts.find("open_task", seen.task):
                is_same = (alert.kind, alert.cause) == (seen.kind, seen.cause)
                if is_same and not alert.open_failures and covers_alert(job.teams, alert.subject):
                    end_alert(context, alert, Ending.BY_HAND, job.by)
