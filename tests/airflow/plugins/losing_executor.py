"""An executor whose queue loses some tasks, as Celery's can. `LocalExecutor` itself has none get stuck."""

from airflow.executors.local_executor import LocalExecutor


def _is_lost(instance):
    return instance.task_id == f"stuck_on_try_{instance.try_number}"


class LosingExecutor(LocalExecutor):
    def queue_command(self, task_instance, *arguments, **keywords):  # Airflow 2
        if not _is_lost(task_instance):
            super().queue_command(task_instance, *arguments, **keywords)

    def queue_workload(self, workload, *arguments, **keywords):  # Airflow 3
        if not (hasattr(workload, "ti") and _is_lost(workload.ti)):
            super().queue_workload(workload, *arguments, **keywords)

    def revoke_task(self, *, ti):
        """Nothing holds it."""
