"""All that a DAG declares, through the callbacks in its `default_args`, on itself and on its tasks.

The scheduler, the API server and a Deadline Alert's callback read no DAG file. For them it is also stored in
the serialized DAG, as JSON text with sorted keys, which keeps the DAG's hash the same at every parse.
"""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Iterable
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from tocsin_airflow import slots
from tocsin_airflow.compat.fields import field, text
from tocsin_airflow.expectations import Expectation, zone_name
from tocsin_airflow.guard import NeverRaises
from tocsin_airflow.options import NO_OPTIONS, Options

if TYPE_CHECKING:
    from tocsin_airflow.compat.targets import Targets

# Airflow serializes a DAG without its callbacks, but with its `default_args`.
DEFAULT_ARGUMENT = "tocsin_options"
DEADLINE_ARGUMENT = "tocsin_dag"


class Declaration(NamedTuple):
    of_run: Options
    of_task: Callable[[str], Options | None]
    """By task id. None for a task that does not report to Tocsin."""
    expectations: list[Expectation]
    targets: Targets | None
    """Of its sensors and triggers, whose arguments Airflow does not serialize. None if not known."""


def of(dag: object, *, is_covered: bool = False) -> Declaration:
    """In a DAG that `is_covered`, the tasks that have no callback of ours yet will get one."""
    defaults = options_of_dag(dag)

    def of_task(task_id: str) -> Options | None:
        task = field(field(dag, "task_dict"), task_id)
        reports = is_covered or slots.holds_ours(task, slots.FAILURE)
        return options_of_task(task).over(defaults) if reports else None

    return Declaration(options_of_run(dag), of_task, expectations(dag), _targets(dag))


def is_in_default_args(dag: object) -> bool:
    return bool(_options_in(field(dag, "default_args"), slots.OF_TASK))


def options_of_dag(dag: object) -> Options:
    """What its tasks start from."""
    return reduce(Options.over, _all_options_of_dag(dag), NO_OPTIONS)


def options_of_run(dag: object) -> Options:
    """For its runs and deadlines, what the DAG says of itself wins over its tasks' defaults."""
    return reduce(Options.over, _options_in(dag, slots.OF_RUN) + _all_options_of_dag(dag), NO_OPTIONS)


def options_of_task(task: object) -> Options:
    """The task's own, without those of its DAG."""
    return next(iter(_options_in(task, slots.OF_TASK)), NO_OPTIONS)


def owner_of(dag: object) -> str:
    """Airflow lists the owners of a DAG's tasks in no order."""
    return text(field(dag, "default_args"), "owner") or ", ".join(sorted(text(dag, "owner").split(", ")))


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
    declared = of(dag, is_covered=is_covered)
    usual = options_of_dag(dag).arguments() if is_covered else None
    of_tasks = {name: (options := declared.of_task(name)) and options.arguments() for name in dag.task_dict}
    stored = {
        "run": declared.of_run.arguments(),
        "dag": usual,
        "tasks": {task_id: arguments for task_id, arguments in of_tasks.items() if arguments != usual},
        "expect": declared.expectations,
        "targets": declared.targets,
    }
    dag.default_args = {**dag.default_args, DEFAULT_ARGUMENT: json.dumps(stored, sort_keys=True)}


def stored_in(dag: object) -> Declaration | None:
    if not (stored := json.loads(text(field(dag, "default_args"), DEFAULT_ARGUMENT) or "{}")):
        return None

    def of_task(task_id: str) -> Options | None:
        arguments = stored["tasks"].get(task_id, stored["dag"])
        return None if arguments is None else Options(**arguments)

    # An earlier client stored none of its own for the run, until the DAG is parsed again.
    return Declaration(
        Options(**stored.get("run", stored["dag"])), of_task, stored["expect"], _stored_targets(stored)
    )


def with_dag(shared_alert: Any, dag: Any) -> object:
    """A Deadline Alert whose callback gets the DAG's options. A copy, since one alert may serve many DAGs."""
    stored = {
        "options": options_of_run(dag).arguments(),
        "tags": sorted(dag.tags or ()),
        "owner": owner_of(dag),
    }
    alert = copy.copy(shared_alert)
    alert.callback = copy.copy(alert.callback)
    own = field(alert.callback, "kwargs") or {}
    alert.callback.kwargs = {**own, DEADLINE_ARGUMENT: json.dumps(stored, sort_keys=True)}
    return alert


def stored_in_deadline(arguments: dict[str, Any]) -> tuple[object, Options]:
    """What `with_dag` left of the DAG, and its options under those of the callback itself."""
    own = dict(arguments)
    dag = json.loads(own.pop(DEADLINE_ARGUMENT, "{}"))
    return dag, Options(**own).over(Options(**dag.get("options", {})))


def _targets(dag: object) -> Targets | None:
    from tocsin_airflow.compat import targets  # A task's success does not need it.

    with NeverRaises("read this DAG's sensors and triggers"):
        return targets.of_dag(dag)
    return None


def _stored_targets(stored: dict[str, Any]) -> Targets | None:
    from tocsin_airflow.compat.targets import Target, Targets

    if not stored.get("targets"):
        return None
    known, is_whole = stored["targets"]
    return Targets([Target(*each) for each in known], is_whole)


def _all_options_of_dag(dag: object) -> list[Options]:
    of_tasks = _options_in(field(dag, "default_args"), slots.OF_TASK)
    return of_tasks + _options_in(dag, (*slots.OF_RUN, slots.SLA))


def _options_in(owner: object, names: Iterable[str]) -> list[Options]:
    return [each.options for slot in names for each in slots.ours_in(field(owner, slot))]


def _in_zone_of(dag: object, entry: Expectation) -> Expectation:
    zone = field(dag, "timezone")
    needs_zone = entry.keys() & {"by", "cron", "except", "holidays"}
    return {"timezone": zone_name(zone), **entry} if zone and needs_zone else entry
