"""A deferred task whose trigger ends it, with retries left, in a run that succeeds all the same."""

from datetime import UTC, datetime, timedelta

from airflow_names import AIRFLOW_2, DAG
from failing_trigger import FailingTrigger

import tocsin_airflow as tocsin

if AIRFLOW_2:
    from airflow.models import BaseOperator
    from airflow.operators.empty import EmptyOperator
else:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import BaseOperator


class RemoteJob(BaseOperator):
    def execute(self, context):
        self.defer(trigger=FailingTrigger(), method_name="finish")

    def finish(self, context, event):
        raise RuntimeError(event)


with DAG(
    "deferred",
    schedule="@once",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    default_args={"retries": 1, "retry_delay": timedelta(seconds=1), **tocsin.callbacks()},
):
    RemoteJob(task_id="remote_job") >> EmptyOperator(task_id="clean_up", trigger_rule="all_done")
