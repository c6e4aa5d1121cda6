"""Good news is most of the history, and is stored deflated. That takes a third of the room."""

import zlib

from msgspec import DecodeError

from tocsin.core.model.events import EventType

GOOD_NEWS = (EventType.TASK_SUCCEEDED, EventType.RUN_SUCCEEDED, EventType.RUN_STARTED)

# What such events are likely to hold. Stored ones refer to these very bytes, so they must never change.
_DICTIONARY = (
    b'{"type":"run.started"{"type":"run.succeeded","tasks_may_follow":true,"source":"airflow","imported":true,'
    b'"runbook":"https://","labels":{"},"map_index":,"map_count":,"version_url":"https://github.com/commit/'
    b'"expect":{},"waits_for":[],"produces":["s3://"],"consumes":[],"paused":false,"severity":"critical",'
    b'"schedule":{"cron":["0 * * * *"],"timezone":"Europe/","every":"P"},"warning"manual__asset_triggered__'
    b"http://localhost:8080/grid?dag_run_id=&task_id=&base_date=%2B0000&tab=logs&map_index=/mapped/"
    b'"BashOperator"_PythonDecoratedOperator"KubernetesPodOperator"SQLExecuteQueryOperator"Sensor"'
    b'"BigQueryInsertJobOperator"Databricks_daily_hourly_weekly_extract_transform_load_table_engineering"'
    b'{"type":"task.succeeded","at":"20Z","arrived_at":"20Z","id":"","deployment":"prod","dag_id":"",'
    b'"owner":"airflow","tags":["data"],"team":"","task_id":"","run_id":"scheduled__20:00:00+00:00",'
    b'"run_at":"20:00:00Z","run_type":"scheduled","run_started_at":"20Z","started_at":"20Z",'
    b'"log_url":"https://airflow.example.com/dags//runs/%3A00%3A00%2B00%3A00/tasks/?try_number=1",'
    b'"version":"","logical_date":"20Z","try_number":1,"max_attempts":3,"operator":"PythonOperator"}'
)
# No header, and 2 kB. Setting up a larger window would cost more than the work itself.
_WINDOW = -11
_PRIMED = zlib.compressobj(level=3, wbits=_WINDOW, memLevel=3, zdict=_DICTIONARY)


def pack(body: bytes) -> bytes:
    packer = _PRIMED.copy()
    return packer.compress(body) + packer.flush()


def unpack(packed: bytes) -> bytes:
    try:
        return zlib.decompressobj(_WINDOW, _DICTIONARY).decompress(packed)
    except zlib.error as error:
        raise DecodeError(str(error)) from None
