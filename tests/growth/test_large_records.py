"""What is read or stored in parts comes to the same as the whole."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select

from tests.timeline import Night
from tocsin.channels.compose import compose
from tocsin.core import context, slices
from tocsin.core.attempts import runs
from tocsin.core.deadlines import progress
from tocsin.core.dependencies import roots
from tocsin.core.model.alerts import Ending
from tocsin.core.model.incidents import Digest, Incident
from tocsin.core.model.record import replace
from tocsin.core.state import State
from tocsin.engine import batch
from tocsin.history.incidents import find_incident
from tocsin.history.reports import report_on
from tocsin.store import tables
from tocsin.store.records import RecordStore

LOG = {"type": "log"}
DOWN = 'OperationalError: could not connect to server "db.example.com", port 5432: Connection refused'


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(slices, "SLICE", 8)
    monkeypatch.setattr(context, "MOST_DAGS", 3)
    for module in (runs, progress, roots):
        monkeypatch.setattr(module, "SAMPLE", 6)


def test_an_incident_counts_each_dag_once_and_lists_them_all(rig):
    rig.follow(log=LOG)
    for dag, task in zip("abcdeed", "1111122", strict=True):
        rig.fails(task, DOWN, dag=dag)
    [listed], detail = rig.incidents, rig.detail()
    assert (listed.headline, listed.dag_count) == ("7 tasks in 5 DAGs failed", 5)
    assert listed.dag_ids == detail.dag_ids == [*"abcde"]
    with rig.database.read() as connection:
        assert '"dag_ids":["a","b","c"]' in connection.scalar(select(tables.incidents.c.body))


def test_a_large_incident_names_its_paused_dags_and_no_other(rig):
    rig.follow(log=LOG)
    for dag in "abcde":
        rig.fails(error=DOWN, dag=dag)
    for dag in "bez":
        rig.reports("dag.described", dag, run=None, paused=True)
    rig.reports("dag.described", "c", run=None, tags=['"paused":true'], labels={"paused": True})
    assert rig.detail().paused == ["b", "e"]
    with rig.database.read() as connection:
        assert report_on(connection, find_incident(connection, 1), "", 1).paused == ["b"]


def test_what_is_resolved_by_hand_shows_no_open_alert_while_its_slices_wait(rig):
    rig.follow(log=LOG)
    for number in range(20):
        rig.fails(error=DOWN, dag=f"dag_{number}")
    rig.acknowledges()
    rig.after("5s").takes_back()
    assert "taken back" in rig.after("5m").detail().news
    rig.resolves()
    with rig.database.read() as connection:
        assert RecordStore(connection).get(Incident, 1).open_alerts == 12
    shown = rig.detail()
    assert (shown.state, shown.open_alerts, shown.news) == ("resolved", 0, "")
    assert {(each.ending, each.open_failures) for each in shown.alerts} == {(Ending.BY_HAND, 0)}


def test_a_message_of_many_alerts_says_how_many_are_still_open(rig):
    rig.follow(log=LOG)
    for number in range(12):
        rig.fails(error=DOWN, dag=f"dag_{number}")
    assert "Still open" not in compose(rig.detail()).diagnosis
    for number in range(3):
        rig.succeeds(dag=f"dag_{number}", attempt=2)
    assert compose(rig.detail()).diagnosis.startswith("Still open: 9 of its 12 alerts. ")


def test_a_batch_of_large_events_ends_early_and_none_is_lost(rig, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_BYTES", 100_000)
    monkeypatch.setattr(batch, "LONGEST_BATCH_SECONDS", 60)
    rig.follow(log=LOG).running = False
    error = {"type": "ValueError", "message": "no", "traceback": "  at line 1\n" * 500}
    for number in range(120):
        rig.retries(error=error, dag=f"dag_{number}")
    assert [(rig.engine.run_once(), rig.engine.has_left_work) for _ in range(4)] == [
        *[(50, True)] * 2,
        (20, True),
        (0, False),
    ]


def test_open_failures_come_oldest_first_whether_stored_or_in_hand(rig):
    rig.follow(log=LOG)
    for dag in "dbeac":
        rig.after("1s").fails(error=DOWN, dag=dag)
    with rig.database.read() as connection:
        state = State(RecordStore(connection))
        alerts = state.alerts.keys("open_incident", 1)
        stored = state.failures.open_in(*alerts)
        first, second, *_ = failures = list(state.failures.each(stored))
        assert "".join(each.dag_id for each in failures) == "dbeac"
        state.failures.put(replace(first, arrived_at=rig.now + timedelta(seconds=1)))
        state.failures.put(replace(second, ending=Ending.BY_HAND))
        assert state.failures.open_in(*alerts) == [*stored[2:], first.key]


def test_a_message_has_the_first_open_alerts_and_then_those_that_have_ended(rig):
    rig.follow(log=LOG)
    for dag in "dcba":
        rig.after("1s").fails(error=DOWN, dag=dag)
    rig.succeeds(dag="d", attempt=2)
    with rig.database.read() as connection:
        reports = [report_on(connection, find_incident(connection, 1), "", most) for most in (2, 4)]
    assert ["".join(alert.dag_id for alert in each.alerts) for each in reports] == ["cb", "cbad"]


def test_a_success_resolves_a_long_history_in_slices_and_leaves_later_runs(rig):
    rig.follow(log=LOG).running = False
    for day in range(1, 29):
        rig.fails(run=f"2026-02-{day:02}")
    rig.decide()
    rig.after("1s").succeeds(run="2026-02-05", attempt=2)
    rig.succeeds(run="2026-02-26T12:00:00")
    still_open = select(func.count()).where(tables.failures.c.ending.is_(None))
    for wait, left in (("0s", 15), ("1s", 2)):
        rig.after(wait).decide()
        with rig.database.read() as connection:
            assert connection.scalar(still_open) == left


def test_a_digest_of_many_tasks_has_the_worst_and_the_totals_of_all(rig):
    route = {"name": "all", "to": ["log"], "after_failures": 9, "digest": {"at": "00:01", "timezone": "UTC"}}
    rig.follow([route], log=LOG).running = False
    for number in range(20):
        for run in range(1 + (number == 13)):
            rig.fails(dag=f"dag_{number:02}", run=f"2026-03-0{run + 1}")
    rig.decide()
    rig.after("90s").decide()
    with rig.database.read() as connection:
        [digest] = RecordStore(connection).all(Digest)
    assert digest.totals == "21 failures stayed quiet."
    assert [line.split()[0] for line in digest.lines[:3]] == ["dag_13.load", "dag_00.load", "dag_01.load"]
    assert digest.lines[-1] == "and 14 more tasks with quiet failures"


def test_a_miss_among_many_failed_tasks_names_some_and_knows_its_own(rig):
    rig.follow(log=LOG).running = False
    for number in range(12):
        rig.fails(f"task_{number}", DOWN)
    rig.decide()
    for task in ("report", *(f"task_{number}" for number in range(12))):
        rig.misses(task)
    rig.decide()
    with rig.database.read() as connection:
        bodies = "".join(connection.scalars(select(tables.failures.c.body)))
    assert bodies.count(" and others, which failed (incident 1).") == 1
    assert bodies.count("It has failed (incident 1).") == 12


def test_a_sensor_finds_its_task_among_many_that_have_failed():
    night = Night()
    for number in range(20):
        night.fails(f"task_{number}", DOWN, dag="ingest", blocked_tasks=[])
    for number in range(20):
        night.fails(
            "wait", dag=f"dag_{number}", waits_for=[{"dag_id": "ingest", "task_id": f"task_{number}"}]
        )
    found = [[root.name for root in each.roots] for each in night.failures if each.task_id == "wait"]
    assert found == [[f"ingest.task_{number}"] for number in range(20)]


def test_each_of_many_teams_keeps_one_incident_in_an_outage():
    teams = [f"team_{number}" for number in range(30)]
    night = Night("  - {name: all, to: [chat]}\nteams:\n" + "".join(f"  {team}: {{}}\n" for team in teams))
    for task in ("extract", "load"):
        for team in teams:
            night.fails(task, DOWN, dag=team, team=team)
    assert [each.alert_count for each in night.incidents] == [2] * 30
    assert max(len(group.incidents) for group in night.state.groups.changes.values()) == 20
