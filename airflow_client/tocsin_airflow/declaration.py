"""All that a DAG says to Tocsin, through the callbacks in its `default_args`, on itself and on its tasks."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from tocsin_airflow.callback import (
    FAILURE_SLOT,
    RUN_SLOTS,
    SLA_SLOT,
    TASK_SLOTS,
    Callback,
    holds_ours,
    listed,
)
from tocsin_airflow.expectations import Expectation, zone_name
from tocsin_airflow.fields import field, text
from tocsin_airflow.options import Options

# Airflow stores a DAG without its callbacks, but with its `default_args`.
STORED_AS = "tocsin_options"


def options_in_default_args(dag: object) -> Options | None:
    return next(iter(_options_in(field(dag, "default_args"), TASK_SLOTS)), None)


def options_of_dag(dag: object) -> Options:
    """What its tasks start from."""
    return _merged(_all_options_of_dag(dag))


def options_of_run(dag: object) -> Options:
    """For its runs and deadlines, what the DAG says of itself wins over its tasks' defaults."""
    return _merged(_options_in(dag, RUN_SLOTS)).over(options_of_dag(dag))


def owner_of(dag: object) -> str:
    """Airflow lists the owners of a DAG's tasks in no order."""
    return text(field(dag, "default_args"), "owner") or ", ".join(sorted(text(dag, "owner").split(", ")))


def options_of_task(task: object) -> Options:
    """The task's own, without those of its DAG."""
    return next(iter(_options_in(task, TASK_SLOTS)), Options())


def expectations(dag: object) -> list[Expectation]:
    """One that is given to a single task is about that task."""
    of_dag = [entry for options in _all_options_of_dag(dag) for entry in options.expect]
    of_tasks = [
        {"task": task.task_id, **entry}
        for task in field(dag, "tasks") or ()
        for entry in options_of_task(task).expect
        if entry not in of_dag
    ]
    entries = (_in_zone_of(dag, entry) for entry in of_dag + of_tasks)
    return list({json.dumps(entry, sort_keys=True): entry for entry in entries}.values())


def store(dag: Any, *, is_covered: bool) -> None:
    """Leave the declaration where the scheduler and the API server, which read no DAG file, can find it."""
    defaults = options_of_dag(dag)
    of_tasks = {
        task.task_id: options_of_task(task).over(defaults).arguments()
        if is_covered or holds_ours(task, FAILURE_SLOT)
        else None
        for task in dag.tasks
    }
    usual = defaults.arguments() if is_covered else None
    stored = {
        "run": options_of_run(dag).arguments(),
        "dag": usual,
        "tasks": {task_id: arguments for task_id, arguments in of_tasks.items() if arguments != usual},
        "expect": expectations(dag),
    }
    dag.default_args = {**dag.default_args, STORED_AS: json.dumps(stored, sort_keys=True)}


class Stored:
    """What `store` left in a DAG."""

    def __init__(self, text: str) -> None:
        self._stored = json.loads(text)
        self.expectations: list[Expectation] = self._stored["expect"]
        # An earlier client stored none of its own for the run, until the DAG is parsed again.
        self.options_of_run = Options(**self._stored.get("run", self._stored["dag"]))

    def options(self, task_id: str) -> Options | None:
        """None for a task that does not report to Tocsin."""
        arguments = self._stored["tasks"].get(task_id, self._stored["dag"])
        return None if arguments is None else Options(**arguments)


def stored_in(dag: object) -> Stored | None:
    stored = text(field(dag, "default_args"), STORED_AS)
    return Stored(stored) if stored else None


def _merged(all_options: Iterable[Options]) -> Options:
    options = Options()
    for each in all_options:
        options = options.over(each)
    return options


def _all_options_of_dag(dag: object) -> list[Options]:
    return _options_in(field(dag, "default_args"), TASK_SLOTS) + _options_in(dag, (*RUN_SLOTS, SLA_SLOT))


def _options_in(owner: object, slots: Iterable[str]) -> list[Options]:
    callbacks = (each for slot in slots for each in listed(field(owner, slot)))
    return [each.options for each in callbacks if isinstance(each, Callback)]


def _in_zone_of(dag: object, entry: Expectation) -> Expectation:
    zone = field(dag, "timezone")
    return {"timezone": zone_name(zone), **entry} if zone and entry.keys() & {"by", "cron"} else entry
