"""What the client makes of a callback that says too little. The tests in tests/airflow use real Airflows."""

import sys
import threading
from types import SimpleNamespace

import pytest

import tocsin_airflow as tocsin
from tests.client.contexts import RUN_ID, add_task, make_dag, march, run_context, task_context
from tocsin_airflow import declaration, events, states
from tocsin_airflow.completion import complete_dag, complete_task

pytestmark = pytest.mark.usefixtures("patient")

FINANCE = tocsin.callbacks(team="finance", severity="critical")


@pytest.fixture
def airflow_3(airflow, monkeypatch):
    def load(version="3.1.8"):
        airflow(version)
        for masker in ("airflow.sdk.log", "airflow.sdk.execution_time.secrets_masker"):
            monkeypatch.setitem(sys.modules, masker, SimpleNamespace(redact=str))

    return load


def answering(*instances):
    """Airflow 3's `get_task_states`, for a run with these task ids, map indexes and states."""

    def get_task_states(dag_id, run_ids, task_ids):
        asked = (each for each in instances if not task_ids or each[0] in task_ids)
        return {RUN_ID: {task if index < 0 else f"{task}_{index}": state for task, index, state in asked}}

    return get_task_states


def completed(dag):
    complete_dag(dag)
    for task in dag.tasks:
        complete_task(task)
    return dag


def end_run(dag, *instances, ask=None):
    context = run_context("success") | {"dag": dag}
    context["ti"].get_task_states = ask or answering(*instances)
    tocsin.on_success(context)


@pytest.mark.parametrize(
    ("state", "attempt", "hostname", "expected"),
    [
        ("up_for_retry", 1, "worker", ("task.retrying", None)),
        ("running", 3, "worker", ("task.retrying", None)),
        ("success", 1, "worker", ("task.retrying", None)),
        ("up_for_retry", 1, "", ("task.retrying", None)),
        (None, 4, "worker", ("task.retrying", None)),
        ("running", 4, "worker", ("task.failed", None)),
        ("failed", 4, "worker", ("task.failed", None)),
        ("failed", 2, "worker", ("task.failed", None)),
        ("failed", 1, "", ("task.failed", "stuck_in_queue")),
        ("queued", 1, "", ("task.failed", "stuck_in_queue")),
    ],
)
def test_a_bare_failure_callback_is_final_only_if_airflow_will_not_retry(
    ingest, airflow_3, state, attempt, hostname, expected
):
    airflow_3()
    ask = answering(("load", 2, state), ("load", 3, "failed"))
    instance = {"map_index": 2, "try_number": attempt, "max_tries": 3, "hostname": hostname}
    tocsin.on_failure(task_context(get_task_states=ask, **instance))
    assert [(event["type"], event.get("reason")) for event in ingest.events] == [expected]


@pytest.mark.parametrize("version", ["3.0.4", "3.1.0"])
@pytest.mark.parametrize(
    ("attempt", "hostname", "event_type"),
    [(3, "worker", "task.retrying"), (4, "worker", "task.failed"), (1, "", "task.failed")],
)
def test_an_airflow_that_would_never_answer_is_not_asked(
    ingest, airflow_3, version, attempt, hostname, event_type
):
    airflow_3(version)
    questions = []
    instance = {"try_number": attempt, "max_tries": 3, "hostname": hostname}
    tocsin.on_failure(task_context(get_task_states=lambda **asked: questions.append(asked), **instance))
    assert ([event["type"] for event in ingest.events], questions) == ([event_type], [])


def test_a_run_names_its_failed_tasks_as_their_own_callbacks_would(ingest):
    dag = make_dag(FINANCE)
    add_task(dag, "train", **tocsin.callbacks(team="ml", severity="info"))
    add_task(dag, "load", get_needs_expansion=lambda: True), add_task(dag, "load_1"), add_task(dag, "report")
    end_run(
        completed(dag),
        *(("train", -1, "failed"), ("report", -1, "upstream_failed"), ("gone", -1, "failed")),
        *(("load", 0, "success"), ("load", 1, "failed"), ("load_1", -1, "success")),
    )
    (event,) = ingest.events
    assert (event["team"], event["severity"]) == ("finance", "critical")
    assert event["failed_tasks"] == [
        {"task_id": "load", "map_index": 1, "team": "finance", "severity": "critical"},
        {"task_id": "train", "map_index": -1, "team": "ml", "severity": "info"},
    ]


def test_a_large_mapped_task_crowds_no_other_out_of_the_hundred(ingest):
    dag = make_dag(FINANCE)
    add_task(dag, "load"), add_task(dag, "train", **tocsin.callbacks(severity="info"))
    end_run(completed(dag), *(("load", index, "failed") for index in range(500)), ("train", -1, "failed"))
    names = [each["task_id"] for each in ingest.events[0]["failed_tasks"]]
    assert (len(names), names.count("train")) == (100, 1)


def test_a_task_that_does_not_report_is_not_named_since_nothing_would_resolve_it(ingest):
    dag = make_dag(**tocsin.dag_callbacks())
    add_task(dag, "load", **FINANCE), add_task(dag, "silent")
    end_run(completed(dag), ("load", -1, "failed"), ("silent", -1, "failed"))
    assert [each["task_id"] for each in ingest.events[0]["failed_tasks"]] == ["load"]
    stored = declaration.stored_in(dag)
    assert (stored.options("load").team, stored.options("silent")) == ("finance", None)


def test_a_runs_end_is_sent_although_airflow_fails_or_hangs(ingest, monkeypatch):
    monkeypatch.setattr(states, "ANSWER_LIMIT", 0.05)
    dag = make_dag(FINANCE)
    add_task(dag)
    over = threading.Event()
    end_run(completed(dag), ask=lambda **_: 1 / 0)
    end_run(dag, ask=lambda **_: over.wait() and {})
    over.set()
    assert [(event["type"], "failed_tasks" in event) for event in ingest.events] == [
        ("run.succeeded", False)
    ] * 2


def test_airflow_2s_scheduler_and_its_callback_make_the_same_event(airflow, monkeypatch):
    airflow()
    monkeypatch.setattr(sys.modules["airflow"], "settings", SimpleNamespace(Session=object), raising=False)
    dag = make_dag(FINANCE, **tocsin.dag_callbacks(team="audit"))
    add_task(dag, "train", **tocsin.callbacks(severity="info"))
    rows = [SimpleNamespace(task_id="train", map_index=-1, try_number=2, state="failed")]
    run = {
        "run_id": RUN_ID,
        "end_date": march(9),
        "dag": completed(dag),
        "get_task_instances": lambda **_: rows,
    }
    context = run_context("timed_out", state="failed", **run) | {"dag": dag}

    (of_callback,) = events.of_outcome("on_failure_callback", context, dag.on_failure_callback.options)
    stored = declaration.stored_in(dag)
    assert events.of_run_in_scheduler("run.failed", context["dag_run"], stored, "timed_out") == of_callback
    assert of_callback["team"] == "audit"
    assert of_callback["failed_tasks"] == [
        {"task_id": "train", "map_index": -1, "try_number": 2, "team": "finance", "severity": "info"}
    ]


def test_the_failure_of_a_run_that_is_running_again_is_not_taken_for_a_new_one(ingest, airflow):
    airflow()
    tocsin.on_failure(run_context("task_failure", state="running", start_date=march(9, 2)))
    assert ingest.requests == []


def test_a_mapped_task_says_how_many_indexes_it_has(ingest):
    tocsin.on_failure(task_context(ValueError(), map_index=0) | {"expanded_ti_count": 4})
    tocsin.on_success(task_context(map_index=0, get_ti_count=lambda dag_id, run_ids, task_ids: 5))
    tocsin.on_success(task_context(get_ti_count=lambda **_: 1))
    assert [event.get("map_count") for event in ingest.events] == [4, 5, None]


def test_a_runs_start_and_end_agree_on_the_dags_own_word(ingest):
    dag = make_dag(tocsin.callbacks(team="etl", severity="info"), **tocsin.dag_callbacks(severity="critical"))
    first = add_task(dag, **tocsin.callbacks(team="ml", severity="warning"))
    completed(dag)
    (on_start,) = first.on_execute_callback
    on_start(task_context(run={"start_date": march(9)}) | {"dag": dag})
    dag.on_failure_callback(run_context("task_failure") | {"dag": dag})
    assert [(event["team"], event["severity"]) for event in ingest.events] == [("etl", "critical")] * 2


def test_a_deadline_that_dags_share_carries_each_ones_team_and_severity(ingest):
    callback = SimpleNamespace(path="tocsin_airflow.callback.on_deadline", kwargs={"labels": {"tier": 1}})
    shared = [SimpleNamespace(callback=callback)]
    dags = make_dag(FINANCE, deadline=shared), make_dag(tags=["team:ml"], deadline=shared)
    for dag in [*map(completed, dags)]:
        tocsin.on_deadline({"dag_run": {"dag_id": "orders"}}, **dag.deadline[0].callback.kwargs)
    assert [(event["team"], event.get("severity"), event["labels"]) for event in ingest.events] == [
        ("finance", "critical", {"tier": "1"}),
        ("ml", None, {"tier": "1"}),
    ]


@pytest.mark.parametrize(("of_task", "expected"), [("info", "error"), ("critical", "critical")])
def test_a_task_does_not_make_its_sla_miss_less_severe_than_its_dag(ingest, airflow, of_task, expected):
    airflow()
    dag = make_dag(tocsin.callbacks())
    add_task(dag, **tocsin.callbacks(severity=of_task))
    tocsin.on_sla_miss(dag, "", "", [SimpleNamespace(task_id="load", execution_date=march(9))])
    assert ingest.events[0]["severity"] == expected
