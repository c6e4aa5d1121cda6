"""Tells whether Airflow will retry a task whose failure callback it has called."""

from __future__ import annotations

from collections.abc import Mapping

from tocsin_airflow import states
from tocsin_airflow.fields import field, number, text

# Not known, or that of an attempt whose end the scheduler may not have stored yet.
_UNSETTLED = (None, "queued", "running")


def will_retry(context: Mapping[str, object], instance: object) -> bool:
    if not _was_ended_by_scheduler(context, instance):
        # Tries are not counted here: some errors are final with retries left.
        return text(instance, "state") == "up_for_retry"
    # Up to Airflow 3.3.0, a lost worker, which is retried, and a task stuck in the queue, which is not,
    # make the same call.
    state = states.present_state(instance)
    if state not in _UNSETTLED:
        return state != "failed"
    has_tries_left = (number(instance, "try_number") or 1) <= (number(instance, "max_tries") or 0)
    return has_tries_left and bool(text(instance, "hostname"))


def never_left_the_queue(context: Mapping[str, object], instance: object) -> bool:
    """A task instance gets a host when its first try starts, and keeps it."""
    return _was_ended_by_scheduler(context, instance) and field(instance, "hostname") == ""


def _was_ended_by_scheduler(context: Mapping[str, object], instance: object) -> bool:
    """On Airflow 3. A worker gives a state, and a trigger gives no run."""
    is_bare = field(instance, "state") is None and field(context, "exception") is None
    return is_bare and field(context, "dag_run") is not None
