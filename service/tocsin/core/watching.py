"""Which expectations are being watched: those of the rules, and those that DAGs declare."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from tocsin.core.ending import end_all
from tocsin.core.events import Error, Event, EventType
from tocsin.core.expectations import Declaration, Expectation
from tocsin.core.faults import end_fault, take_fault
from tocsin.core.keys import key_of
from tocsin.core.ordering import has_come
from tocsin.core.records import Dag, Ending, TimerKind, Watch
from tocsin.core.subject import Kind
from tocsin.core.turn import Turn

IN_RULES = 1
SPOOLS_DRAIN_IN = timedelta(minutes=5)


def watch_key(expectation: Expectation, in_rules: int | None, run: str | None = None) -> str:
    return key_of(in_rules, run, *expectation.terms)


def follow_rules(turn: Turn) -> None:
    _follow(turn, turn.rules.expectations, turn.state.watches.find("in_rules", IN_RULES), IN_RULES)


def take_declaration(turn: Turn, dag: Dag, declared: Declaration, ending: Ending = Ending.WITHDRAWN) -> None:
    if declared == dag.declared:
        return
    problem_before = dag.declared.problem
    dag = turn.state.dags.put(replace(dag, declared=declared))
    watches = [watch for watch in turn.state.watches.find("dag", dag.key) if not watch.in_rules]
    _follow(turn, declared_by(dag), watches, None, ending)
    if declared.problem != problem_before:
        _report(turn, dag, declared.problem)


def declared_by(dag: Dag) -> list[Expectation]:
    return [replace(each, deployment=dag.deployment, dag_id=dag.dag_id) for each in dag.declared.expectations]


def name_of_declaration(dag_id: str) -> str:
    return f"The expect of {dag_id}"


def _report(turn: Turn, dag: Dag, problem: str) -> None:
    fault = Event(
        type=EventType.AIRFLOW_BROKEN,
        at=turn.now,
        arrived_at=turn.now,
        deployment=dag.deployment,
        dag_id=dag.dag_id,
        task_id=name_of_declaration(dag.dag_id),
        error=Error(message=problem),
        team=dag.team,
        owner=dag.owner,
        tags=dag.tags,
    )
    if problem:
        take_fault(turn, fault)
    else:
        end_fault(turn, fault)


def _follow(
    turn: Turn,
    wanted: Sequence[Expectation],
    watches: Iterable[Watch],
    in_rules: int | None,
    ending: Ending = Ending.WITHDRAWN,
) -> None:
    by_terms = {expectation.terms: expectation for expectation in wanted}
    for watch in watches:
        if (expectation := by_terms.get(watch.expectation.terms)) is None:
            stop_watching(turn, watch)
            end_misses(turn, watch, ending)
        elif expectation != watch.expectation:
            turn.state.watches.put(replace(watch, expectation=expectation))
    for expectation in by_terms.values():
        if not expectation.is_of_each_run and not turn.state.watches.get(watch_key(expectation, in_rules)):
            keep_watching(turn, _begin(turn, expectation, in_rules))


def _begin(turn: Turn, expectation: Expectation, in_rules: int | None) -> Watch:
    """It counts from now, and knows of the run that has just succeeded."""
    lane = turn.state.lanes.get(_lane_of(expectation))
    successes = lane.successes if lane and expectation.cron else ()
    last = next((each for each in successes if has_come(each.run_order, turn.now)), None)
    return Watch(
        key=watch_key(expectation, in_rules),
        dag=key_of(expectation.deployment, expectation.dag_id),
        expectation=expectation,
        in_rules=in_rules,
        since=turn.now,
        due_at=turn.now + expectation.every if expectation.every else expectation.next_deadline(turn.now),
        met_at=last and min(last.at, last.run_order.due),
        last_run=last and last.run_order,
    )


def keep_watching(turn: Turn, watch: Watch, look_at: datetime | None = None) -> None:
    turn.state.watches.put(watch)
    turn.state.set_timer(TimerKind.DEADLINE, watch.key, look_at or watch.due_at)


def stop_watching(turn: Turn, watch: Watch) -> None:
    turn.state.watches.drop(watch.key)
    turn.state.cancel_timer(TimerKind.DEADLINE, watch.key)


def end_misses(turn: Turn, watch: Watch, ending: Ending) -> None:
    work = watch.expectation
    alerts = turn.state.alerts.find("open_task", key_of(work.deployment, work.dag_id, work.task_id or ""))
    end_all(turn, [alert for alert in alerts if alert.kind is Kind.LATE], ending, watch.key)


def _lane_of(expectation: Expectation) -> str:
    return key_of(expectation.deployment, expectation.dag_id, expectation.task_id or "", -1)


def wait_for_spools(turn: Turn, watches: Iterable[Watch]) -> None:
    """After an outage of Tocsin, word of a success may still be on its way."""
    until = turn.now + SPOOLS_DRAIN_IN
    for watch in watches:
        if watch.due_at < until:
            turn.state.set_timer(TimerKind.DEADLINE, watch.key, until)
