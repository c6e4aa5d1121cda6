"""What is remembered of a DAG, for events that name no team or severity and for misses that have no event.

A run's events speak for the DAG. A task speaks for itself, and for the DAG only in what that leaves unsaid.
"""

from datetime import datetime, timedelta

from msgspec.structs import replace

from tocsin.core.events import TASK_TYPES, Event, EventType
from tocsin.core.keys import dag_key, run_key
from tocsin.core.records import Dag
from tocsin.core.runs import failed_tasks_of
from tocsin.core.severity import Severity, gravest
from tocsin.core.turn import Turn

# Tasks that have not borne a name out for this long show that the DAG no longer has it.
FORGET_AFTER = timedelta(days=7)
# Longer, or a weekly or monthly DAG's first task could lower its severity at each run.
LOWER_AFTER = timedelta(days=35)
# Times in the record are this coarse, so that most events need not write it.
_GRAIN = timedelta(hours=1)
_FIELDS = ("team", "owner", "tags", "runbook", "labels")


def with_inherited(turn: Turn, event: Event) -> Event:
    dag = _see_dag(turn, event)
    if event.type in TASK_TYPES and not event.source:
        return event
    team, severity = dag.team, severity_of(dag)
    if event.type is EventType.RUN_FAILED and (failures := failed_tasks_of(turn, run_key(event))):
        # What some other task has named must not make a page of a failure that is already explained.
        if "team" not in dag.own:
            team = turn.state.alerts[failures[0].alert].subject.text("team")
        if _has_unnamed_tasks(dag):
            severity = None
    return replace(event, team=event.team or team, severity=event.severity or severity)


def severity_of(dag: Dag) -> Severity | None:
    """Its own, or else the highest of its tasks'."""
    if dag.severity and "severity" not in dag.own and _has_unnamed_tasks(dag):
        return gravest(dag.severity, Severity.ERROR)
    return dag.severity


def _has_unnamed_tasks(dag: Dag) -> bool:
    # By the DAG's last report and not by today, or a monthly DAG would forget between its runs.
    return dag.heard_at - dag.unnamed_at <= FORGET_AFTER


def _see_dag(turn: Turn, event: Event) -> Dag:
    key = dag_key(event)
    dag = known = turn.state.dags.get(key)
    if dag is None:
        dag = Dag(key=key, deployment=event.deployment, dag_id=event.dag_id, heard_at=turn.now)
    elif turn.now - dag.heard_at > _GRAIN:
        dag = replace(dag, heard_at=turn.now)
    if event.type in TASK_TYPES and not event.source:
        dag = _as_a_task_shows(dag, event, turn.now)

    is_own_word = event.task_id is None and not event.source
    for name in (*_FIELDS, "severity"):
        if not (value := getattr(event, name)):
            continue
        if is_own_word and name not in dag.own:
            dag = replace(dag, own=(*dag.own, name))
        is_lower = name == "severity" and dag.severity and value.rank < dag.severity.rank
        if value != getattr(dag, name) and (is_own_word or not (name in dag.own or is_lower)):
            dag = replace(dag, **{name: value})
    if _bears_out(event, dag) and turn.now - dag.named_at > _GRAIN:
        dag = replace(dag, named_at=turn.now)
    return dag if dag is known else turn.state.dags.put(dag)


def _as_a_task_shows(dag: Dag, event: Event, now: datetime) -> Dag:
    if not event.severity and now - dag.unnamed_at > _GRAIN:
        dag = replace(dag, unnamed_at=now)
    patience = LOWER_AFTER if event.severity else FORGET_AFTER
    if (dag.team or dag.severity) and now - dag.named_at > patience and not _bears_out(event, dag):
        return replace(dag, team=None, severity=None, own=())
    return dag


def _bears_out(event: Event, dag: Dag) -> bool:
    return event.severity == dag.severity if dag.severity else bool(event.team) and event.team == dag.team
