"""A DAG's runs: their order, and what is known of their tasks."""

from datetime import datetime

from msgspec.structs import replace

from tocsin.core.events import Event, EventType
from tocsin.core.keys import run_key
from tocsin.core.ordering import has_come
from tocsin.core.records import Failure, Instance, Run, RunOrder
from tocsin.core.subject import Kind
from tocsin.core.turn import Turn

_SIGNS_OF_WORK = (EventType.TASK_SUCCEEDED, EventType.TASK_RETRYING)


def see_run(turn: Turn, event: Event) -> Run:
    key = run_key(event)
    run = turn.state.runs.get(key)
    if run is None:
        order = RunOrder(event.run_at or event.arrived_at, event.seq)
        dated = event.run_at is not None
        return turn.state.runs.put(
            Run(key=key, order=order, dated=dated, run_id=event.run_id, run_type=event.run_type)
        )
    # A backfill takes over the runs that exist.
    if event.run_type and event.run_type != run.run_type and not run.is_backfill:
        run = turn.state.runs.put(replace(run, run_type=event.run_type))
    if event.run_at and not run.dated:
        run = turn.state.runs.put(replace(run, order=run.order._replace(due=event.run_at), dated=True))
        for failure in turn.state.failures.find("open_run", key):
            turn.state.failures.put(replace(failure, run_order=run.order))
        for instance in turn.state.instances.find("run", key):
            turn.state.instances.put(replace(instance, run_due=instance.run_due and event.run_at))
    return run


def is_ahead_of_its_date(run: Run, now: datetime) -> bool:
    """Such a run speaks for no other. Only a person starts one: a scheduled run is never early."""
    return (run.run_type or "scheduled").lower() != "scheduled" and not has_come(run.order, now)


def stands_alone(run: Run, now: datetime) -> bool:
    return run.is_backfill or is_ahead_of_its_date(run, now)


def tasks_of(turn: Turn, run: str) -> list[Instance]:
    return [instance for instance in turn.state.instances.find("run", run) if instance.task]


def failed_tasks_of(turn: Turn, run: str) -> list[Failure]:
    """The open failures of its tasks."""
    failures = turn.state.failures.find("open_run", run)
    return [failure for failure in failures if failure.kind is Kind.FAILED and failure.task_id]


def was_rerun(turn: Turn, event: Event, since: datetime) -> bool:
    """Whether a task has been at work since the run last ended, so that this is another end and no copy."""
    facts = (fact for task in tasks_of(turn, run_key(event)) for fact in task.facts)
    return any(since < fact.at <= event.at and fact.type in _SIGNS_OF_WORK for fact in facts)
