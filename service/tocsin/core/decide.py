"""The stages that an event passes, in order. Each call names the module that decides it.

A report from Airflow goes through `_decide_report` and `_decide_attempt`. If something is wrong, that gives
a pending alert, which `_alert` takes to each of its routes. Most successes need only `_decide_plain_success`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from tocsin.core.attempts import (
    dags,
    deduplication,
    deployments,
    mapped_tasks,
    plain_successes,
    rounds,
    run_ends,
    runs,
    task_history,
)
from tocsin.core.attempts.deduplication import Recorded
from tocsin.core.attempts.ordering import surely_ended_by
from tocsin.core.causes import Cause
from tocsin.core.context import Context
from tocsin.core.deadlines import (
    catching_up,
    durations,
    forecasts,
    misses,
    paces,
    patterns,
    pauses,
    scheduling,
    successes,
)
from tocsin.core.dependencies import explanations, graph, impact, inhibition, links, roots
from tocsin.core.incidents import (
    acknowledgements,
    blocked_dags,
    broken_systems,
    downstream,
    early_warnings,
    ending,
    grouping,
    opening,
    recovery,
    regrouping,
    resolutions,
    revisions,
    run_failures,
    stale_views,
    taking_back,
    twins,
)
from tocsin.core.incidents.grouping import Placement
from tocsin.core.model import events, timers
from tocsin.core.model.alerts import Ending, Grouping
from tocsin.core.model.decisions import USUAL_NOTES, Decision, Note, Reason
from tocsin.core.model.dependencies import EdgeType
from tocsin.core.model.events import SUCCESSES, Event, Report
from tocsin.core.model.expectations import NOTHING_DECLARED
from tocsin.core.model.incidents import Notifiable
from tocsin.core.model.keys import dag_key
from tocsin.core.model.record import Key, replace
from tocsin.core.model.runs import Attempt, Instance, Run
from tocsin.core.model.subject import Kind
from tocsin.core.model.timers import TimerKind
from tocsin.core.notifications import (
    digests,
    escalation,
    fallbacks,
    notify,
    releases,
    settling,
    snoozes,
    storms,
)
from tocsin.core.routing.pending_alerts import PendingAlert, pending_alert
from tocsin.core.routing.routes import ResolveOn, RouteTaken
from tocsin.core.routing.rules import Rules
from tocsin.core.routing.team_limits import why_outside
from tocsin.core.suppression import silences, thresholds


class Outcome(Struct, frozen=True):
    at: datetime
    notes: list[Note]
    event: Event | None = None
    """As it was routed, with what it inherited. None for a timer."""
    put_off: int | None = None
    """The number of the event that a timer has decided. This takes the place of its first decision."""
    first_success: Instance | None = None

    @property
    def seq(self) -> int | None:
        return self.event.seq if self.event else self.put_off

    @property
    def decision(self) -> Decision:
        return Decision.of(self.notes)


def decide(context: Context, rules: Rules, event: Event) -> Outcome:
    """Handle an event at the time of its arrival. Let time pass up to then first."""
    context.begin(rules, event.arrived_at)
    match event:
        case events.TaskSucceeded() if plain_successes.is_plain(context, event):
            _decide_plain_success(context, event)
        case Report():
            event = _decide_report(context, event)
        case events.TaskInspected():
            if instance := revisions.add_findings(context, event):
                _alert(context, revisions.revise_failures(context, event, instance))
        case events.WorkRemoved():
            # What the rules still expect of it stays late.
            if event.task_id is None and (dag := context.dags.get(dag_key(event))):
                fixed = scheduling.take_declaration(context, dag, NOTHING_DECLARED, Ending.REMOVED)
                _decide_system(context, fixed)
                graph.forget_edges(context, dag.key)
                patterns.forget_schedule(context, dag.key)
            ending.end_removed(context, event)
        case events.SystemEvent():
            event = broken_systems.with_team(context, event)
            _decide_system(context, event)
        case events.Action():
            _decide_action(context, event)
    if not context.notes:
        context.note(Reason.NO_CHANGE, "No alert was open for it.")
    return _finish(context, event)


def _decide_plain_success(context: Context, report: events.TaskSucceeded) -> None:
    """The short way: those steps of `_decide_report` that can do anything for it. A test compares the two."""
    dags.see_dag(context, report)
    _decide_system(context, deployments.check_set_up(context, report))
    run = durations.see_progress(context, report, runs.see_run(context, report))
    successes.meet_expectations(context, report, run)
    attempt = rounds.attempt_of(report, run)
    deduplication.record_first(context, report, attempt, run)
    task_history.remember_success(context, report, attempt, run)
    if not context.notes:
        context.notes.append(USUAL_NOTES[Reason.SUCCESS])


def _decide_report(context: Context, report: Report) -> Report:
    # 1. Ownership: its DAG gives the team and severity that it does not name.
    is_new = context.dags.get(dag_key(report)) is None
    dag = dags.see_dag(context, report)
    report = dags.with_inherited(context, report, dag)

    # 2. Set-up: its schedule and its dependencies. A mistake in it is an alert of its own.
    _decide_system(context, deployments.check_set_up(context, report))
    _decide_system(context, scheduling.take_declaration(context, dag, report.expect))
    _alert(context, pauses.see_pause(context, report))
    patterns.see_schedule(context, report, is_new=is_new)
    new_edges = graph.learn_edges(context, report)

    if isinstance(report, events.DagDescribed):
        _alert_blocked(context, downstream.follow_edges(context, new_edges))
        context.note(Reason.DESCRIBED, "Noted how the DAG is scheduled, and what it depends on.")
        return report
    if isinstance(report, events.SlaMissed):
        if miss := _deduplicate(context, report, rounds.attempt_of(report), None):
            _alert(context, misses.reported_miss(context, report, miss.attempt))
        return report

    # 3. Deadlines: a run's start sets them, and a success meets them. Either may unblock the DAG.
    run = durations.see_progress(context, report, runs.see_run(context, report))
    if dag.has_edges or new_edges:
        # A DAG that is at work is not kept from starting.
        others = [edge for edge in new_edges if edge.type is not EdgeType.CONSUMES]
        _alert_blocked(context, downstream.follow_edges(context, others))
        blocked_dags.end_impacts(context, impact.passed_by(context, report, run))
    if not isinstance(report, events.TaskReport):
        context.at_stake.add((dag.key, run.key))
    if isinstance(report, events.RunStarted):
        started = USUAL_NOTES[Reason.STARTED]
        context.notes.append(replace(started, reason=Reason.IMPORTED) if report.imported else started)
        return report
    if report.type in SUCCESSES and report.map_index < 0:
        successes.meet_expectations(context, report, run)
    successes.update_assets(context, report, run)

    if not isinstance(report, events.RunFailed | events.RunSucceeded):
        _decide_attempt(context, report, rounds.attempt_of(report, run), run)
    elif not run_ends.waits_for_tasks(context, report, run):
        _decide_run_end(context, report, run)
    return report


def _decide_run_end(context: Context, end: events.RunEnded, run: Run) -> None:
    for task in runs.listed_failures(end):
        _decide_attempt(context, task, replace(rounds.attempt_of(task, run), listed=True), run)
    _decide_attempt(context, end, rounds.attempt_of(end, run), run)
    if isinstance(end, events.RunFailed):
        downstream.explain_earlier(context, dag_key(end))


def _decide_attempt(context: Context, report: Report, attempt: Attempt, run: Run) -> None:
    # 4. Deduplication.
    if (recorded := _deduplicate(context, report, attempt, run)) is None:
        return
    attempt, instance = recorded.attempt, recorded.instance

    # 5. History, which an imported past adds to as well.
    if report.type in SUCCESSES:
        task_history.remember_success(context, report, attempt, run)
    if isinstance(report, events.RunSucceeded):
        durations.note_duration(context, report, run)
        paces.note_pace(context, report, run)
    if isinstance(report, events.RunEnded):
        _finish_mapped_tasks(context, mapped_tasks.whole_at_run_end(context, report, run), run)
    if report.imported:
        context.note(Reason.IMPORTED, "It is from the past, so nobody is notified.")
        return

    # 6. The outcome: a success resolves, a retry stays quiet, and a final failure alerts.
    if isinstance(report, events.RunEnded):
        early_warnings.end_warnings_of_run(context, report)
    early_warnings.end_warning(context, report, instance)
    if report.type in SUCCESSES:
        _succeeded(context, report, recorded, run)
    elif isinstance(report, events.TaskRetrying):
        _retried(context, report, recorded)
    elif newer := rounds.newer_outcome(attempt, instance.attempts):
        outcome = "succeeded" if newer.type in SUCCESSES else "failed again"
        text = f"It has since {outcome} (event {newer.seq}), so this is only history."
        context.note(Reason.OUTDATED, text, other_event=newer.seq)
    elif not isinstance(report, events.RunFailed):
        _failed(context, report, rounds.round_of(attempt, instance.attempts), run)
    elif not run_failures.add_to_failed_tasks(context, report, run, attempt, instance.attempts):
        _failed(context, report, (attempt,), run, run_failures.remark_on(context, report, run))


def _alert(context: Context, pending: PendingAlert | None) -> None:
    if pending is None:
        return
    # 7. The root upstream, routing, and the cause.
    search = roots.Search(context, pending.deployment, pending)
    if pending.kind in (Kind.FAILED, Kind.LATE) and not pending.ended_by:
        pending = replace(pending, roots=roots.as_roots(search.of_failure(pending)))
    routes = pending.routes
    if routes is None:
        routes = tuple(context.rules.route(pending.subject, context.now))
    cause = pending.cause(context.rules)
    placed = [_alert_on_route(context, pending, cause, each) for each in routes]
    _link(context, pending, cause, [placement for placement, _ in placed])

    # 12. Dependencies: links to its roots, and the DAGs downstream, which may get alerts of their own.
    alerts = [alert for _, alert in placed]
    _alert_blocked(context, downstream.follow(context, alerts))
    if not pending.roots:
        explanations.watch_for_roots(context, alerts, search.dags)


def _alert_on_route(
    context: Context, pending: PendingAlert, cause: Cause, taken: RouteTaken
) -> tuple[Placement, str]:
    route = taken[0]
    if pending.ended_by is Ending.LATER_RUN and route.resolve is ResolveOn.RERUN:
        pending = replace(pending, ended_by=None)

    # 8. Grouping into an incident.
    placement = grouping.group(context, pending, cause, route)
    notification, incident = opening.open_alert(context, pending, cause, placement, taken)

    if pending.ended_by:
        notify.record_as_recovered(context, notification, incident)
    else:
        # 9. Suppression: inhibition, a threshold, a silence or a window.
        quiet = settling.quiet_for(context, notification)
        digests.tally_quiet_failure(context, notification, quiet)
        # 10. Notification, if it is news and no storm stands for it. The page of blocked work waits.
        settling.settle(context, notification, incident, quiet)

    if placement.grouping in (Grouping.OPENS, Grouping.JOINS_RUN):
        grouping.gather_at(context, pending, placement.cause, route, incident)
    if placement.grouping is Grouping.JOINS_RUN:
        run_failures.explain_run(context, pending, incident)
    if pending.ended_by:
        failure = context.failures[notification.alert.latest_failure]
        ending.end_failures(context, [(failure, pending.ended_by)])
    return placement, notification.alert.key


def _link(context: Context, pending: PendingAlert, cause: Cause, placements: Sequence[Placement]) -> None:
    # 11. Links to the incidents of other routes.
    opened = [each.incident.key for each in placements if each.grouping is Grouping.OPENS]
    twins.note_twins(context, sorted({each.incident.key for each in placements}), opened)
    for placement in placements:
        if cause.key and grouping.brings_cause(placement, pending.group_key(cause)):
            for key in map(pending.group_key, cause.faults):
                links.link_same_cause(context, placement.incident.key, key, any_route=bool(cause.parts))


def _alert_blocked(context: Context, pending: Iterable[PendingAlert]) -> None:
    for each in pending:
        for warning in forecasts.look_before(context, each):
            _alert(context, warning)
        _alert(context, each)


def _deduplicate(context: Context, report: Report, attempt: Attempt, run: Run | None) -> Recorded | None:
    recorded = deduplication.deduplicate(context, report, attempt, run)
    if recorded and recorded.is_duplicate:
        _alert(context, revisions.revise_failures(context, report, recorded.instance))
        if attempt.bearing:
            explanations.explain_instance(context, report, recorded.instance)
        return None
    return recorded


def _succeeded(context: Context, report: Report, recorded: Recorded, run: Run) -> None:
    recovery.resolve_by_success(context, report, recorded.attempt, recorded.instance.attempts, run)
    if isinstance(report, events.TaskSucceeded) and report.map_index >= 0:
        _finish_mapped_tasks(context, mapped_tasks.whole_with_index(context, report, run), run)
    if context.rules.keep_digests:
        attempts = rounds.round_of(recorded.attempt, recorded.instance.attempts)
        digests.tally_retried_success(context, report, attempts)
    if not context.notes:
        context.notes.append(USUAL_NOTES[Reason.SUCCESS])


def _finish_mapped_tasks(context: Context, tasks: Iterable[mapped_tasks.WholeTask], run: Run) -> None:
    for whole in tasks:
        successes.meet_expectations(context, whole.report, run)
        if not whole.report.imported:
            recovery.resolve_whole_task(context, whole, run)


def _retried(context: Context, report: events.TaskRetrying, recorded: Recorded) -> None:
    _alert(context, early_warnings.see_retry(context, report, recorded.instance))
    if not context.notes:
        context.notes.append(USUAL_NOTES[Reason.RETRY])
    if rounds.newer_outcome(recorded.attempt, recorded.instance.attempts):
        _alert(context, revisions.revise_failures(context, report, recorded.instance))


def _failed(
    context: Context, report: Report, attempts: tuple[Attempt, ...], run: Run, remark: str = ""
) -> None:
    pending = replace(pending_alert(Kind.FAILED, report, attempts), run_order=run.order, remark=remark)
    after = surely_ended_by(attempts[-1])
    has_recovered = task_history.later_run_succeeded(context, report, run, after)
    if has_recovered or mapped_tasks.has_vanished(context, report, run, after):
        pending = replace(pending, ended_by=Ending.LATER_RUN)
    else:
        thresholds.count_failed_run(context, report, run)
    _alert(context, pending)


def _decide_system(context: Context, event: events.SystemEvent | None) -> None:
    if event is None:
        return
    if isinstance(event, events.TocsinBroken) and event.incident_id and event.receiver:
        fallbacks.mark_undelivered(context, event.incident_id, event.receiver)
        fallbacks.fall_back(context, event.incident_id, event.receiver)
        releases.reconsider_pages(context, event.incident_id)
    if isinstance(event, events.AirflowBroken | events.TocsinBroken):
        _alert(context, broken_systems.broken_alert(event))
    else:
        broken_systems.end_broken(context, event)


def _decide_action(context: Context, action: events.Action) -> None:
    incident = None
    if isinstance(action, events.IncidentAction):
        incident = context.notifiable(action.incident_id)
        if incident and (why := why_outside(action.teams, incident)):
            context.note(Reason.OUTSIDE_TEAMS, f"It {why}, so {action.author} may not act on it.")
            return
    match action:
        case events.StateChange() if incident and not incident.resolved:
            _change_state(context, incident, action)
        case events.StateChange():
            context.note(Reason.NO_CHANGE, f"Incident {action.incident_id} is not open.")
        case events.Noted():
            followers = [each.key for each in twins.followers_of(context, incident)] if incident else []
            for incident_id in (action.incident_id, *followers):
                context.note(Reason.NOTE, f"{action.author} noted: {action.comment}", incident_id)
        case events.Rerun():
            context.note(Reason.RERUN, f"{action.author} {action.comment}", action.incident_id)
        case events.Resent():
            text = f"{action.author} had it sent to {action.receiver} again."
            context.note(Reason.RESENT, text, action.incident_id, informed=(action.receiver,))
        case events.ReceiverTested():
            context.note(Reason.TESTED, f"{action.author} tested {action.receiver}. {action.comment}")
        case events.SilenceCreated():
            silences.begin_silence(context, action)
        case events.SilenceEnded():
            if held_by := silences.end_silence(context, action):
                releases.release(context, held_by)
                releases.resume_all(context)


def _change_state(context: Context, incident: Notifiable, action: events.StateChange) -> None:
    match action:
        case _ if stale_views.is_anothers(context, incident, action.author, action.seen):
            stale_views.skip_as_anothers(context, incident, action.author)
        case events.Acknowledged() | events.Snoozed():
            acknowledgements.acknowledge(context, incident, action)
        case events.Unacknowledged():
            taking_back.take_back(context, incident, action)
        case events.Resolved():
            resolutions.resolve(context, incident, action)


def pass_time(context: Context, rules: Rules, until: datetime) -> Iterator[Outcome]:
    """Fire each due timer at its own time, so that a busy engine decides as an idle one would."""
    while timer := context.take_due_timer(until):
        context.begin(rules, timer.due_at, timer.slice)
        if later := timer.slice:
            _JOBS[type(later.job)](context, later.job, later.keys)
        elif end := timer.run_end:
            _decide_run_end(context, replace(end, arrived_at=context.now), context.runs[timer.subject])
        else:
            _TIMERS[timer.kind](context, timer.subject)
        yield replace(_finish(context), put_off=timer.run_end.seq if timer.run_end else None)


def load_rules(context: Context, rules: Rules, now: datetime) -> Outcome:
    """An expectation counts from the moment that it first comes through here."""
    context.begin(rules, now)
    regrouping.regroup_all(context)
    scheduling.follow_rules(context)
    return _finish(context)


def _finish(context: Context, event: Event | None = None) -> Outcome:
    while context.to_follow:
        _alert_blocked(context, downstream.follow(context, [context.to_follow.pop(0)]))
    blocked_dags.end_with_incidents(context)
    forecasts.look_at_stakes(context)
    links.update_linked(context)
    return Outcome(context.now, context.notes, event, None, context.first_success)


def _deadline_passes(context: Context, key: str) -> None:
    found = misses.check_deadline(context, key)
    if isinstance(found, PendingAlert):
        forecasts.end_warnings(context, key, Ending.MISSED)
    if isinstance(found, events.SystemEvent):
        _decide_system(context, found)
    else:
        _alert(context, found)


def _hold_ends(context: Context, held_by: str) -> None:
    catching_up.give_time(context, held_by)
    releases.release(context, held_by)


def _mistakes_lapse(context: Context, deployment: str) -> None:
    for event in deployments.fixed_mistakes(context, deployment):
        broken_systems.end_broken(context, event)


_TIMERS: Mapping[TimerKind, Callable[[Context, str], None]] = {
    TimerKind.EXPIRY: ending.expire,
    TimerKind.RELEASE: _hold_ends,
    TimerKind.SETTLING: ending.settle_down,
    TimerKind.STORM: storms.sum_up_storm,
    TimerKind.ESCALATION: escalation.escalate,
    TimerKind.SNOOZE: snoozes.end_snooze,
    TimerKind.TAKEN_BACK: snoozes.wake_taken_back,
    TimerKind.WARNING: lambda context, key: _alert(context, early_warnings.check_retrying(context, key)),
    TimerKind.PAUSE: lambda context, key: _alert(context, pauses.announcement(context, key)),
    TimerKind.DIGEST: digests.send_digest,
    TimerKind.DEADLINE: _deadline_passes,
    TimerKind.FOLLOW: acknowledgements.follow,
    TimerKind.BLOCKED: releases.end_wait_for_root,
    TimerKind.FORECAST: lambda context, key: _alert(context, forecasts.look(context, key)),
    TimerKind.EXPLANATION: downstream.explain_all,
    TimerKind.MIX_UP: _mistakes_lapse,
}
_JOBS: Mapping[type, Callable[[Context, Any, Sequence[Key]], None]] = {
    timers.End: ending.end_slice,
    timers.Expire: ending.expire_slice,
    timers.Recover: recovery.recover,
    timers.RecoverHistory: lambda context, job, _: recovery.recover_history(context, job),
    timers.SumUp: lambda context, job, _: digests.sum_up(context, job),
    timers.ResolveByHand: resolutions.resolve_failures,
    timers.ResolveBlocked: resolutions.resolve_blocked,
    timers.CoverDags: scheduling.cover_dags,
    timers.ReviewDeadlines: scheduling.review_deadlines,
    timers.CloseFlapping: resolutions.close_flapping,
    timers.Acknowledge: acknowledgements.acknowledge_failures,
    timers.TakeBack: taking_back.take_back_failures,
    timers.Follow: acknowledgements.follow_slice,
    timers.Release: releases.release_slice,
    timers.Resume: releases.resume_slice,
    timers.GiveGrace: inhibition.give_grace,
    timers.UpdateLinked: links.update_slice,
    timers.Spread: lambda context, job, keys: _alert_blocked(context, downstream.go_on(context, job, keys)),
    timers.EndImpact: blocked_dags.end_slice,
    timers.Explain: downstream.explain_slice,
    timers.Reroot: explanations.reroot,
    timers.Reconsider: releases.reconsider_slice,
    timers.Regroup: regrouping.regroup,
}
