"""Hands a DAG's options, tags and owner to our Deadline Alert callbacks, which Airflow gives no DAG."""

from __future__ import annotations

import copy
import json
from typing import Any

from tocsin_airflow import declaration
from tocsin_airflow.callback import listed
from tocsin_airflow.fields import field, text
from tocsin_airflow.options import Options

ARGUMENT = "tocsin_dag"


def has_ours(dag: object) -> bool:
    return any(map(_is_ours, listed(field(dag, "deadline"))))


def complete(dag: Any) -> None:
    described = {
        "options": declaration.options_of_run(dag).arguments(),
        "tags": sorted(dag.tags or ()),
        "owner": declaration.owner_of(dag),
    }
    value = json.dumps(described, sort_keys=True)  # Airflow hashes the arguments, which a dict would break.
    dag.deadline = [_with_argument(each, value) if _is_ours(each) else each for each in listed(dag.deadline)]


def read(arguments: dict[str, Any]) -> tuple[object, Options]:
    """What `complete` left of the DAG, and its options under those of the callback itself."""
    own = dict(arguments)
    dag = json.loads(own.pop(ARGUMENT, "{}"))
    return dag, Options(**own).over(Options(**dag.get("options", {})))


def _is_ours(alert: object) -> bool:
    return text(field(alert, "callback"), "path").startswith(f"{__package__}.")


def _with_argument(shared: Any, value: str) -> object:
    """A copy, since one alert may serve several DAGs."""
    alert = copy.copy(shared)
    alert.callback = copy.copy(shared.callback)
    alert.callback.kwargs = {**(field(shared.callback, "kwargs") or {}), ARGUMENT: value}
    return alert
