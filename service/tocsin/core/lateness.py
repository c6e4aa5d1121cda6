"""Misses: those that Airflow reports, and those of expectations whose time has come."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from tocsin.core.events import SUCCESSES, Event, EventType
from tocsin.core.expectations import NOTHING_DECLARED
from tocsin.core.facts import fact_of
from tocsin.core.inheriting import severity_of
from tocsin.core.mapped_tasks import has_succeeded_whole
from tocsin.core.mending import has_finished
from tocsin.core.progress import Progress, progress_of_dag, progress_of_run
from tocsin.core.raising import raise_alerts
from tocsin.core.records import LONG_AGO, Dag, Ending, Fact, Run, RunOrder, Watch
from tocsin.core.run_times import usual_time
from tocsin.core.runs import see_run
from tocsin.core.severity import Severity
from tocsin.core.subject import Kind
from tocsin.core.trouble import Trouble
from tocsin.core.turn import Turn
from tocsin.core.watching import keep_watching, stop_watching, take_declaration
from tocsin.core.windows import DAY
from tocsin.core.wording import clock_time, span

# A DAG that was deleted cannot take back what it declared.
LAPSES_AFTER = timedelta(days=30)
LAPSES_AFTER_MISSES = 3
SOURCES_LAG = timedelta(minutes=1)


def take_miss(turn: Turn, event: Event, fact: Fact) -> None:
    order: RunOrder | None = None
    if event.run_id:
        order = see_run(turn, event).order
    elif event.run_at:
        # Just ahead of any run that was due at that time.
        order = RunOrder(event.run_at, 0)
    limit = {"sla": "its SLA", "deadline": "its deadline"}.get(event.reason or "", "its SLA or deadline")
    due = f", {clock_time(event.due_at, turn.now)}" if event.due_at else ""
    _raise_for_run(turn, event, fact, order, f"It missed {limit}{due}.")


def check_deadline(turn: Turn, key: str) -> None:
    watch = turn.state.watches[key]
    dag = turn.state.dags.get(watch.dag)
    if watch.read and watch.due_at <= turn.now < watch.due_at + SOURCES_LAG:
        keep_watching(turn, watch, watch.due_at + SOURCES_LAG)
    elif dag and watch.run:
        stop_watching(turn, watch)
        _check_run(turn, watch, dag, turn.state.runs[watch.run])
    elif dag and _has_lapsed(watch, dag, turn.now):
        take_declaration(turn, dag, NOTHING_DECLARED)
    elif watch.expectation.every:
        _check_interval(turn, watch, dag, watch.expectation.every)
    else:
        _check_clock(turn, watch, dag)


def _has_lapsed(watch: Watch, dag: Dag, now: datetime) -> bool:
    return not watch.in_rules and watch.misses >= LAPSES_AFTER_MISSES and now - dag.heard_at > LAPSES_AFTER


def _check_interval(turn: Turn, watch: Watch, dag: Dag | None, every: timedelta) -> None:
    if watch.due_at > turn.now:
        keep_watching(turn, watch)
        return
    keep_watching(turn, replace(watch, due_at=turn.now + max(every, DAY), misses=watch.misses + 1))
    last = f"the last was at {clock_time(watch.met_at, turn.now)}" if watch.met_at else "none has come"
    text = f"A success is expected every {span(every)}, and {last}."
    _raise_for_dag(turn, watch, _miss(turn, watch, dag), text, since=watch.met_at or watch.since)


def _check_clock(turn: Turn, watch: Watch, dag: Dag | None) -> None:
    """Of the deadlines that passed while Tocsin was down, only the last still matters."""
    expectation = watch.expectation
    deadline = expectation.last_deadline(turn.now)
    counts_from = expectation.counts_from(deadline)
    is_met = (watch.met_at or LONG_AGO) > counts_from
    misses = 0 if is_met else watch.misses + 1
    keep_watching(turn, replace(watch, due_at=expectation.next_deadline(turn.now), misses=misses))
    if not is_met:
        zone = ZoneInfo(expectation.timezone)
        day = "" if deadline.astimezone(zone).date() == turn.now.astimezone(zone).date() else "%Y-%m-%d "
        text = f"It was due by {deadline.astimezone(zone):{day}%H:%M} {expectation.timezone}."
        miss = replace(_miss(turn, watch, dag), run_at=deadline)
        _raise_for_dag(turn, watch, miss, text, since=counts_from)


def _check_run(turn: Turn, watch: Watch, dag: Dag, run: Run) -> None:
    expectation = watch.expectation
    instances = turn.state.instances.find("run", run.key)
    last = [
        each.facts[-1].type
        for each in instances
        if (each.task_id, each.map_index) == (expectation.task_id, -1)
    ]
    if set(last) & set(SUCCESSES) or (expectation.slower_than_usual and EventType.RUN_FAILED in last):
        return
    miss = replace(_miss(turn, watch, dag), run_id=run.run_id, run_at=run.order.due, run_type=run.run_type)
    if has_succeeded_whole(turn, miss, run):
        return
    if expectation.within:
        text = f"It was due within {span(expectation.within)} of its run's start."
    else:
        took = span(turn.now - (run.started_at or turn.now))
        text = f"It usually takes {span(usual_time(dag))}, and this run has taken {took} so far."
        miss = replace(miss, severity=expectation.severity or Severity.WARNING)
    _raise_for_run(turn, miss, fact_of(miss), run.order, text)


def _miss(turn: Turn, watch: Watch, dag: Dag | None) -> Event:
    """It is routed as its DAG's failures are, unless the expectation says otherwise."""
    expectation = watch.expectation
    dag = dag or Dag(
        key=watch.dag, deployment=expectation.deployment, dag_id=expectation.dag_id, heard_at=LONG_AGO
    )
    return Event(
        type=EventType.SLA_MISSED,
        at=turn.now,
        arrived_at=turn.now,
        deployment=dag.deployment,
        dag_id=dag.dag_id,
        task_id=expectation.task_id,
        owner=dag.owner,
        tags=dag.tags,
        team=expectation.team or dag.team,
        severity=expectation.severity or severity_of(dag),
        runbook=expectation.runbook or dag.runbook,
        labels={**dag.labels, **expectation.labels},
    )


def _raise_for_dag(turn: Turn, watch: Watch, miss: Event, text: str, since: datetime) -> None:
    trouble = _trouble(miss, fact_of(miss), text, progress_of_dag(turn, miss, since))
    raise_alerts(turn, replace(trouble, watch=watch.key))


def _raise_for_run(turn: Turn, miss: Event, fact: Fact, order: RunOrder | None, text: str) -> None:
    is_over = order is not None and has_finished(turn, miss, order)
    trouble = _trouble(miss, fact, text, Progress("") if is_over else progress_of_run(turn, miss))
    raise_alerts(turn, replace(trouble, run_order=order, mended_by=Ending.FINISHED if is_over else None))


def _trouble(miss: Event, fact: Fact, text: str, progress: Progress) -> Trouble:
    remark = f"{text} {progress.text}".strip()
    return Trouble(kind=Kind.LATE, event=miss, attempts=(fact,), remark=remark, related=progress.related)
