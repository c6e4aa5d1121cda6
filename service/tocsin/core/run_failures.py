"""Whether a run's failure is news, beside what its tasks have reported."""

from collections.abc import Sequence

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.events import MARKED_BY_HAND, TIMED_OUT, Event, EventType
from tocsin.core.facts import before, newer_outcome
from tocsin.core.mending import later_run_has_mended
from tocsin.core.ordering import is_after_restart
from tocsin.core.pings import is_acknowledged
from tocsin.core.records import Alert, Fact, Instance, Run
from tocsin.core.runs import failed_tasks_of, tasks_of
from tocsin.core.severity import Severity, gravest
from tocsin.core.storms import storm_of
from tocsin.core.subject import Kind, Subject
from tocsin.core.turn import Turn
from tocsin.core.wording import listed, one_line


def add_to_failed_tasks(turn: Turn, event: Event, run: Run, fact: Fact, facts: Sequence[Fact]) -> bool:
    """Say whether the run's failed tasks account for its failure, and tell their alerts if so."""
    failures = failed_tasks_of(turn, run.key)
    if not failures:
        is_over = _is_over(turn, event, run, fact, facts)
        if is_over:
            turn.note(Reason.RUN_ADDED, "The run failed because of a task whose alert has already ended.")
        return is_over
    if not _reach_the_runs_people(turn, event, _alerts(turn, run)):
        return False
    remark = _remark(turn, event, run)
    for failure in failures:
        turn.state.failures.put(replace(failure, remark=remark))
    for incident_id in sorted({failure.incident_id for failure in failures}):
        turn.touch(incident_id)
        turn.note(Reason.RUN_ADDED, f"{remark} Added that to incident {incident_id}.", incident_id)
    return True


def _alerts(turn: Turn, run: Run) -> list[Alert]:
    keys = sorted({failure.alert for failure in failed_tasks_of(turn, run.key)})
    return sorted(turn.state.alerts.each(keys), key=lambda alert: (alert.opened_at, alert.name))


def _reach_the_runs_people(turn: Turn, event: Event, alerts: Sequence[Alert]) -> bool:
    severities = [alert.subject.severity for alert in alerts]
    # A pager may wake nobody for less than an error, and an acknowledgement covers no higher severity.
    may_sleep = gravest(*severities).rank < Severity.ERROR.rank or any(
        is_acknowledged(turn.state.incidents[alert.incident_id], turn.now) for alert in alerts
    )
    if may_sleep and _is_graver(event, severities):
        return False
    is_own_doing = event.reason in (TIMED_OUT, MARKED_BY_HAND)
    # A task that is held may recover, and then nobody would hear of what it did not cause.
    counted = [alert for alert in alerts if not (is_own_doing and alert.hold)]
    reached = {name for alert in counted for name in _reached_by(turn, alert)}
    if is_own_doing or not event.failed_tasks:
        own = Subject.of(Kind.FAILED, event, [event.error])
        return bool(counted) and turn.rules.reach(own, turn.now) <= reached
    # These tasks are all that failed, so a route for their names or errors holds for their run too.
    of_run = {
        "severity": ((event.severity or Severity.ERROR).value,),
        "team": (event.team,) if event.team else (),
    }
    return any(
        turn.rules.reach(Subject({**alert.subject.fields, **of_run}), turn.now) <= reached for alert in alerts
    )


def _reached_by(turn: Turn, alert: Alert) -> set[str]:
    """Who has been pinged for it, or will be."""
    incident, route = turn.state.incidents[alert.incident_id], turn.rules.by_name.get(alert.route)
    if alert.guest or route is None:
        return turn.rules.reach(alert.subject, turn.now)
    storm = storm_of(turn, incident)
    return {
        *incident.audience,
        *(storm.audience if storm else ()),
        *(route.to if alert.hold or is_acknowledged(incident, turn.now) else ()),
        *(name for step in route.escalate for name in step.to),
    }


def _is_graver(event: Event, severities: Sequence[Severity]) -> bool:
    return event.severity is not None and event.severity.rank > gravest(*severities).rank


def _is_over(turn: Turn, event: Event, run: Run, fact: Fact, facts: Sequence[Fact]) -> bool:
    """Whether tasks that are no longer failing are known to be all that was wrong with it."""
    previous = next(reversed(before(fact, facts)), None)
    failed = [
        (task, outcome)
        for task in tasks_of(turn, run.key)
        if (outcome := _outcome_in(task, fact, previous)) and outcome.type is EventType.TASK_FAILED
    ]
    if not failed:
        return False
    if any(newer_outcome(outcome, task.facts) for task, outcome in failed):
        return True  # It has been rerun, and will end again.
    if _is_graver(event, [outcome.severity or Severity.ERROR for _, outcome in failed]):
        return False
    # The report is merely late if their alerts were still open when the run failed.
    incidents = turn.state.incidents.each(run.incidents)
    if any(each.resolved_by and each.resolved_at and each.resolved_at > event.at for each in incidents):
        return True
    if event.reason in (TIMED_OUT, MARKED_BY_HAND):
        return False
    known = {(task.task_id, task.map_index) for task, _ in failed}
    if event.failed_tasks:
        return all((each.task_id, each.map_index) in known for each in event.failed_tasks)
    return all(
        later_run_has_mended(turn, replace(event, task_id=task_id, map_index=index), run, event.at)
        for task_id, index in known
    )


def _outcome_in(task: Instance, end: Fact, previous_end: Fact | None) -> Fact | None:
    """The task's last, in the attempt of the run that has this end."""

    def belongs(fact: Fact) -> bool:
        if fact.run_started_at and end.run_started_at:
            return fact.run_started_at == end.run_started_at
        is_after_previous = previous_end is None or fact.at > previous_end.at
        return is_after_previous and fact.at <= end.at and not is_after_restart(end, fact)

    return next((fact for fact in reversed(task.facts) if fact.final and belongs(fact)), None)


def remark_on(turn: Turn, event: Event, run: Run) -> str:
    """For the run's own alert: how it failed, and what its tasks have said."""
    if alerts := _alerts(turn, run):
        names = listed(list(dict.fromkeys(alert.task_id or "" for alert in alerts)))
        why = f": {one_line(alerts[0].title)}" if alerts[0].title else "."
        return f"{_remark(turn, event, run)} In it, {names} failed{why}"
    has_failed = any(task.facts[-1].type is EventType.TASK_FAILED for task in tasks_of(turn, run.key))
    return _remark(turn, event, run, is_explained=has_failed or event.error is not None)


def _remark(turn: Turn, event: Event, run: Run, is_explained: bool = True) -> str:
    if event.reason == MARKED_BY_HAND:
        return "Somebody marked the run as failed."
    if event.reason == TIMED_OUT:
        how = "The run timed out."
    else:
        how = "The run failed." if is_explained else "The run failed. No task reported why."
    retrying = sorted({task.task_id or "" for task in tasks_of(turn, run.key) if not task.facts[-1].final})
    return f"{how} Last heard retrying: {listed(retrying)}." if retrying else how
