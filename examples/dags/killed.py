"""Is killed on both tries, as when it runs out of memory.

Airflow 3 calls no task callback after the last one. The run's callback names the task instead.
"""

import os
import signal
from datetime import datetime, timedelta, timezone

from airflow_names import DAG, task

import tocsin_airflow as tocsin

with DAG(
    "killed",
    doc_md=__doc__,
    schedule="@once",
    start_date=datetime(2025, 1, 1, tzinfo=timezone.utc),
    default_args={"retries": 1, "retry_delay": timedelta(seconds=1), **tocsin.callbacks(team="ml")},
):

    @task
    def train_model():
        os.kill(os.getpid(), signal.SIGKILL)

    train_model()
