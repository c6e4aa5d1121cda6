"""Most events are successes that are news to nothing but their own run and task."""

from tocsin.core.context import Context
from tocsin.core.model.events import TaskSucceeded
from tocsin.core.model.keys import dag_key, instance_key, task_key
from tocsin.core.model.runs import Dag


def is_plain(context: Context, success: TaskSucceeded) -> bool:
    """Whether it is the first word of its task instance, resolves nothing, and bears on no other work."""
    dag = context.dags.get(dag_key(success))
    if dag is None or success.source or success.imported or success.map_index >= 0:
        return False
    return not (
        dag.has_edges
        or success.waits_for
        or success.consumes
        or success.produces
        or _bears_on_schedule(context, success, dag)
        or context.instances.get(instance_key(success))
        or context.alerts.find("open_task", task_key(success))
    )


def _bears_on_schedule(context: Context, success: TaskSucceeded, dag: Dag) -> bool:
    is_new_run = success.run_type and success.run_at and success.run_at != dag.last_scheduled
    return bool(
        is_new_run
        or success.paused is not None
        or success.paused_after
        or success.schedule not in (None, dag.schedule)
        or success.expect not in (None, dag.declared)
        or dag.removed_at
        or dag.deployment in context.rules.expected.deployments
    )
