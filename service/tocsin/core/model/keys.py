"""The keys under which the core finds its records."""

from datetime import datetime
from functools import lru_cache
from hashlib import blake2b

from tocsin.core.model.events import RoutedEvent, SlaMissed, WorkEvent


def key_of(*parts: object) -> str:
    # Hashed, because Airflow's ids together can outgrow an index entry. No stored text holds a NUL.
    return blake2b("\0".join(map(str, parts)).encode(), digest_size=12).hexdigest()


key_of_names = lru_cache(maxsize=8_192)(key_of)
"""The same, for the keys that each event is asked for many times."""


def dag_key(event: RoutedEvent) -> str:
    return key_of_names(event.deployment, event.dag_id)


def run_key(event: WorkEvent) -> str:
    return key_of_names(event.deployment, event.dag_id, event.run_id or event.run_at)


def task_key(event: WorkEvent) -> str:
    """Names a task across its runs or, for an event of no task, the DAG's runs as such."""
    return key_of_names(event.deployment, event.dag_id, event.task_id or "")


def history_key(event: WorkEvent) -> str:
    return key_of_names(event.deployment, event.dag_id, event.task_id or "", event.map_index)


def instance_key(event: WorkEvent) -> str:
    """Begins with its run's, so that a run's instances are stored side by side."""
    return run_key(event) + history_key(event)[:16] + "m" * isinstance(event, SlaMissed)


def instance_key_in(run: str, deployment: str, dag_id: str, task_id: str | None, map_index: int = -1) -> str:
    """With no task, of the run itself."""
    return run + key_of_names(deployment, dag_id, task_id or "", map_index)[:16]


def date_key(dag: str, date: datetime) -> str:
    return key_of(dag, date.timestamp())


def failure_key(alert: str, run: str, map_index: int) -> str:
    return key_of(alert, run, map_index)


def alert_key(incident_id: int, route: str, kind: str, dag_id: str, name: str | None, cause: str) -> str:
    """`name` is the task's, or the broken part's."""
    return key_of(incident_id, route, kind, dag_id, name or "", cause)


def incident_dag_key(incident_id: int, dag_id: str) -> str:
    return key_of(incident_id, dag_id)


def asset_key(deployment: str, uri: str) -> str:
    """Airflow adds a slash to some URIs, so a rule may be typed with or without."""
    return key_of(deployment, "", uri.rstrip("/"))
