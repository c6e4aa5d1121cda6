"""Turns what Airflow hands a callback into events. Only the fields named here ever leave the worker."""

from __future__ import annotations

import logging
import uuid
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timezone
from typing import Any

from tocsin_airflow import declaration, due, errors, failed_tasks, links, retrying, runtime, settings, states
from tocsin_airflow.blockers import LateRun
from tocsin_airflow.callback import FAILURE_SLOT, SUCCESS_SLOT, holds_ours
from tocsin_airflow.expectations import Expectation
from tocsin_airflow.fields import field, moment, number, text
from tocsin_airflow.options import SEVERITIES, Options, team_and_severity
from tocsin_airflow.redaction import redact, redact_link

log = logging.getLogger(__name__)

Event = dict[str, Any]

MAX_TEXT = 2000
MAX_LABELS = 50
BY_HAND = "marked_by_hand"


def of_outcome(slot: str, context: Mapping[str, object], options: Options) -> list[Event]:
    """The event for a failure, retry or success callback of a task or a DAG; none for a skipped task."""
    dag, instance = field(context, "dag"), field(context, "task_instance", "ti")
    if _is_about_the_run(context):
        options = options.over(declaration.options_of_run(dag))
        return _of_ended_run(slot == SUCCESS_SLOT, context, instance, options)
    options = options.over(declaration.options_of_dag(dag))
    if slot == SUCCESS_SLOT:
        # Airflow 2 also calls the success callback of a task that skips itself.
        is_skipped = text(instance, "state") == "skipped"
        return [] if is_skipped else [_of_task("task.succeeded", context, instance, options)]
    if slot != FAILURE_SLOT or retrying.will_retry(context, instance):
        return [_of_task("task.retrying", context, instance, options)]
    reason = "stuck_in_queue" if retrying.never_left_the_queue(context, instance) else ""
    return [_of_task("task.failed", context, instance, options, reason)]


def of_start(context: Mapping[str, object], options: Options) -> list[Event]:
    """Each of a run's first tasks makes the same event, down to its id. A mapped task makes it only once."""
    instance = field(context, "task_instance", "ti")
    started = moment(field(context, "dag_run"), "start_date")
    if started is None or (number(instance, "map_index") or 0) > 0:
        return []
    expect = declaration.expectations(field(context, "dag"))
    return [_with_shared_id(_of_run("run.started", context, instance, options, expect, at=started))]


def of_run_in_scheduler(kind: str, run: Any, stored: declaration.Stored, reason: str) -> Event:
    context = {"dag": run.dag, "dag_run": run}
    at = moment(run, "end_date")
    event = _of_run(kind, context, None, stored.options_of_run, stored.expectations, at=at, reason=reason)
    return _with_shared_id(event) | _failed_tasks(run.dag, states.failed_in_database(run), stored.options)


def of_marked_task(kind: str, instance: object, dag: object, options: Options) -> Event:
    task = field(field(dag, "task_dict"), text(instance, "task_id"))
    context = {"dag": dag, "dag_run": field(instance, "dag_run"), "task": task}
    # Marking a task that has ended leaves its end date as it was.
    now = datetime.now(timezone.utc).isoformat()
    return _of_task(kind, context, instance, options, BY_HAND) | {"at": now}


def of_marked_run(kind: str, run: object, dag: object, stored: declaration.Stored) -> Event:
    context = {"dag": dag, "dag_run": run}
    return _of_run(kind, context, None, stored.options_of_run, stored.expectations, reason=BY_HAND)


def of_sla_misses(misses: Iterable[object], dag: object, options: Options) -> list[Event]:
    defaults = options.over(declaration.options_of_dag(dag))
    of_dag = _ownership(dag, None, options.over(declaration.options_of_run(dag)))["severity"]
    late_runs: dict[datetime | None, LateRun] = {}
    events = []
    for miss in misses:
        # Airflow files a miss under the logical date of the run after the late one, which is the end of
        # the late run's interval: the very time at which that run was due.
        run_at = moment(miss, "execution_date")
        late = late_runs[run_at] = late_runs.get(run_at) or LateRun(miss)
        run = _run_fields({"dag": dag, "dag_run": late.run}, instance=None)
        run["run_at"] = run_at
        task = field(field(dag, "task_dict"), text(miss, "task_id"))
        page = (
            links.run_page(run["dag_id"], run["run_id"], None) if late.run else links.dag_page(run["dag_id"])
        )
        event = _event(
            "sla.missed",
            declaration.options_of_task(task).over(defaults),
            dag=dag,
            task=task,
            task_id=text(miss, "task_id"),
            reason="sla",
            blocked_by=late.blocking(task),
            log_url=page,
            **run,
        )
        # A task may make its miss more severe than its DAG, and never less.
        if SEVERITIES.index(event.get("severity", "error")) < SEVERITIES.index(of_dag or "error"):
            event["severity"] = of_dag or "error"
        events.append(event)
    return events


def of_deadline(context: Mapping[str, object], dag: object, options: Options) -> Event:
    run = _run_fields(context, instance=None)
    due_at = moment(field(context, "deadline"), "deadline_time")
    return _event(
        "sla.missed",
        options,
        dag=dag,
        at=due_at,
        due_at=due_at,
        reason="deadline",
        log_url=links.run_page(run["dag_id"], run["run_id"], instance=None),
        **run,
    )


def _is_about_the_run(context: Mapping[str, object]) -> bool:
    """A DAG's callback is given a `reason`, and some task instance that must not be taken for the culprit."""
    if field(context, "task_instance", "ti", "task") is None:
        return True
    # A Python task merges its own arguments, which may include a `reason`, into the context. It adds
    # `templates_dict` as it does so.
    return field(context, "reason") is not None and "templates_dict" not in context


def _of_task(
    kind: str, context: Mapping[str, object], instance: object, options: Options, reason: str = ""
) -> Event:
    task = field(instance, "task") or field(context, "task")
    attempt = states.try_number(instance)
    retries = _retries(context, instance, task)
    return _event(
        kind,
        options,
        at=moment(instance, "end_date"),
        task_id=text(instance, "task_id") or text(task, "task_id"),
        map_index=number(instance, "map_index"),
        map_count=_map_count(kind, context, instance),
        try_number=attempt,
        max_attempts=None if retries is None else max(retries + 1, attempt or 1),
        started_at=moment(instance, "start_date"),
        error=None if kind == "task.succeeded" else errors.describe(field(context, "exception")),
        reason=reason,
        log_url=links.attempt_log(instance, attempt, is_latest=kind != "task.retrying"),
        dag=field(context, "dag"),
        task=task,
        **_run_fields(context, instance),
    )


def _map_count(kind: str, context: Mapping[str, object], instance: object) -> int | None:
    if number(instance, "map_index") in (None, -1):
        return None
    # Airflow 3 has to be asked. Only a success can meet a deadline, so no failure waits for that.
    given = number(context, "expanded_ti_count")
    return given or (states.map_count(instance) if kind == "task.succeeded" else None)


def _of_ended_run(
    succeeded: bool, context: Mapping[str, object], instance: object, options: Options
) -> list[Event]:
    dag, dag_run = field(context, "dag"), field(context, "dag_run")
    # Airflow 2 loads the run when the callback's turn comes, and it may have been cleared by then.
    state = text(dag_run, "state")
    if runtime.is_airflow_2() and state in ("queued", "running"):
        return []  # Dated now, this would be taken for the end of the new attempt.
    # If it has ended the other way, this outcome came before its new start.
    superseded = state == ("failed" if succeeded else "success")
    event = _of_run(
        "run.succeeded" if succeeded else "run.failed",
        context,
        instance,
        options,
        declaration.expectations(dag),
        at=moment(dag_run, "start_date" if superseded else "end_date"),
        reason=redact(text(context, "reason"), MAX_TEXT),
    )
    tasks = field(dag, "task_dict") or {}
    if superseded or not any(holds_ours(task, FAILURE_SLOT) for task in tasks.values()):
        failed = []
    elif runtime.is_airflow_2():
        failed = states.failed_in_database(dag_run)
    else:
        failed = states.failed_by_api(dag, event["run_id"], instance)

    def options_of(task_id: str) -> Options | None:
        if not holds_ours(task := tasks.get(task_id), FAILURE_SLOT):
            return None
        return declaration.options_of_task(task).over(declaration.options_of_dag(dag))

    return [_with_shared_id(event) | _failed_tasks(dag, failed, options_of)]


def _failed_tasks(
    dag: Any, failed: list[states.FailedInstance], options_of: Callable[[str], Options | None]
) -> Event:
    def ownership_of(task_id: str) -> dict[str, Any] | None:
        task, options = dag.task_dict.get(task_id), options_of(task_id)
        return _ownership(dag, task, options) if task and options else None

    entries = failed_tasks.listed(failed, ownership_of)
    return {"failed_tasks": entries} if entries else {}


def _with_shared_id(event: Event) -> Event:
    """For a fact that several processes may report, so that Tocsin stores it once."""
    same = "\n".join(event[name] for name in ("type", "deployment", "dag_id", "run_id", "at"))
    return event | {"id": str(uuid.uuid5(uuid.NAMESPACE_OID, same))}


def _of_run(
    kind: str,
    context: Mapping[str, object],
    instance: object,
    options: Options,
    expect: list[Expectation],
    *,
    at: datetime | None = None,
    reason: str = "",
) -> Event:
    run = _run_fields(context, instance)
    page = links.run_page(run["dag_id"], run["run_id"], instance)
    event = _event(kind, options, dag=field(context, "dag"), at=at, reason=reason, log_url=page, **run)
    return event | {"expect": list(map(_without_secrets, expect))}  # Even if empty, which withdraws the old.


def _without_secrets(expectation: Expectation) -> Expectation:
    runbook = expectation.get("runbook")
    return expectation | {"runbook": redact(runbook, MAX_TEXT)} if isinstance(runbook, str) else expectation


def _retries(context: Mapping[str, object], instance: object, task: object) -> int | None:
    """The instance's count also covers the tries before it was cleared, so it comes before the task's."""
    counts = [number(instance, "max_tries"), number(task, "retries")]
    if counts[0] == 0 and field(context, "dag_run") is None:
        counts.reverse()  # When a trigger ends a task, Airflow 3 gives no run, and 0 whatever the count.
    return next((count for count in counts if count is not None), None)


def _run_fields(context: Mapping[str, object], instance: object) -> dict[str, Any]:
    run = field(context, "dag_run")
    return {
        "dag_id": text(instance, "dag_id") or text(run, "dag_id") or text(field(context, "dag"), "dag_id"),
        "run_id": text(instance, "run_id") or text(run, "run_id", "dag_run_id") or text(context, "run_id"),
        "run_type": text(run, "run_type"),
        "run_at": due.run_at(run),
        "run_started_at": moment(run, "start_date"),
    }


def _ownership(dag: object, task: object, options: Options) -> dict[str, Any]:
    owner = text(task, "owner") or declaration.owner_of(dag)
    tags = sorted(str(tag) for tag in field(dag, "tags") or ())
    team, severity = team_and_severity(tags, owner.split(",") if settings.covers_all_dags() else ())
    return {
        "owner": owner,
        "tags": [redact_link(tag) for tag in tags],
        "team": (options.team or team or "")[:MAX_TEXT],
        "severity": options.severity or severity,
    }


def _event(
    kind: str,
    options: Options,
    *,
    log_url: str,
    dag: object = None,
    task: object = None,
    at: datetime | None = None,
    **facts: object,
) -> Event:
    for mistake in options.mistakes:
        log.warning("Tocsin ignores an argument of this callback: %s.", mistake)
    labels = list(options.labels.items())[:MAX_LABELS]
    event = {
        "id": str(uuid.uuid4()),
        "type": kind,
        "at": at or datetime.now(timezone.utc),
        "deployment": settings.deployment(),
        **facts,
        "log_url": redact_link(log_url),
        **_ownership(dag, task, options),
        "runbook": redact(options.runbook, MAX_TEXT),
        "labels": {name: redact(value, MAX_TEXT, name=name) for name, value in labels},
    }
    return {
        name: value.astimezone(timezone.utc).isoformat() if isinstance(value, datetime) else value
        for name, value in event.items()
        if value not in (None, "", [], {})
    }
