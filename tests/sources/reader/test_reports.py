"""Failures and recoveries that no callback reported."""

import random
from datetime import timedelta

import pytest

from tests.timeline import MIDNIGHT
from tocsin.core.model.events import FailedTask
from tocsin.sources.api import client, pagination
from tocsin.sources.api.rows import TaskInstanceRow


def test_a_failure_with_no_callback_notifies_once_and_ends_with_its_rerun(night, airflow):
    airflow.task("failed")
    airflow.run("failed")
    night.polls(25)
    assert night.states == [("open", 1)]
    assert [event.type for event in night.found()] == ["task.failed", "run.failed", "task.inspected"]

    airflow.task("success", attempt=2)
    night.polls()
    assert night.states == [("resolved", 1)]


def test_an_event_is_shaped_as_the_client_shapes_it(unread, airflow):
    night = unread.read(airflow, public_url="https://airflow.example.com", deployment="eu")
    airflow.add_dag("orders", tags=["team:sales", "severity:critical"], owner="ada")
    airflow.task("failed", index=4, attempt=3)
    ended = night.now
    (event,) = night.polls().found("task.failed")
    assert (event.at, event.run_at, event.run_type) == (ended, MIDNIGHT, "scheduled")
    assert (event.deployment, event.map_index, event.try_number, event.max_attempts) == ("eu", 4, 3, 3)
    assert (event.team, event.severity, event.owner) == ("sales", "critical", "ada")
    assert event.log_url == "https://airflow.example.com/dags/orders/" + (
        "grid?dag_run_id=2026-03-09&task_id=load&map_index=4&tab=logs&try_number=3"
        if airflow.is_2
        else "runs/2026-03-09/tasks/load/mapped/4?try_number=3"
    )


def test_history_is_left_alone_at_first_contact_even_if_its_rows_are_touched(unread, airflow):
    airflow.task("failed")
    airflow.run("failed")
    night = unread.read(airflow)
    airflow.mark("failed")
    assert night.polls(25).found() == []


def test_a_callback_gets_time_to_come_first_and_is_not_repeated(night, airflow):
    night.after("25s")
    airflow.task("failed")
    night.after("5s").reader.poll()
    night.fails()
    assert night.polls(25).found("task.failed") == []


def test_a_callback_that_comes_second_adds_its_error_and_no_notification(night, airflow):
    airflow.task("failed")
    ended = night.now
    night.polls().fails(happened=f"{ended:%H:%M:%S}")
    assert night.states == [("open", 1)]
    assert night.incidents[0].cause == "TimeoutError: no answer"


def test_a_start_is_reported_unless_a_callback_did(night, airflow):
    airflow.run("running", dag="orders")
    airflow.run("running", dag="stock")
    night.run_starts(dag="orders")
    assert [event.dag_id for event in night.polls(2).found("run.started")] == ["stock"]


def test_marking_a_finished_task_counts_each_time_although_its_end_date_stays(night, airflow):
    airflow.task("success")
    night.after("1s").succeeds()
    night.polls(30)
    for state in ("failed", "success", "failed"):
        airflow.mark(state)
        night.polls()
    assert night.polls(25).states == [("resolved", 1), ("open", 1)]
    assert {event.reason for event in night.found("task.failed")} == {"marked_by_hand"}


@pytest.mark.parametrize(("was_queued", "reason"), [(True, "stuck_in_queue"), (False, None)])
def test_a_task_that_never_ran_is_given_a_reason_only_if_it_was_queued(night, airflow, was_queued, reason):
    airflow.task("failed", attempt=0, hostname="", queued_when=night.now if was_queued else None)
    assert [(event.try_number, event.reason) for event in night.polls().found("task.failed")] == [(1, reason)]


def test_a_finding_goes_where_the_callbacks_of_its_task_went(night, airflow):
    airflow.add_dag("orders", tags=["team:sales"], owner="ada")
    night.succeeds("load", run="2026-03-08", team="finance", labels={"tier": "1"})
    night.succeeds("mail", run="2026-03-08", team="marketing")
    airflow.task("failed")
    (event,) = night.polls().found("task.failed")
    assert (event.team, event.labels) == ("finance", {"tier": "1"})


def test_a_finding_has_the_email_of_its_tasks_last_failure(night, airflow):
    night.fails("load", run="2026-03-07", email="ada@example.com")
    night.succeeds("load", run="2026-03-08")
    airflow.task("failed")
    assert [event.email for event in night.polls().found("task.failed")] == [("ada@example.com",)]


def test_a_tag_picks_the_destination_of_a_finding(night, airflow):
    airflow.add_dag("orders", tags=["destination:billing"])
    airflow.task("failed")
    assert [event.labels for event in night.polls().found("task.failed")] == [{"destination": "billing"}]


def test_a_task_that_fails_when_it_was_to_be_retried_is_not_said_to_be_marked(night, airflow):
    airflow.task("up_for_retry")
    night.polls()
    airflow.mark("failed")
    assert [event.reason for event in night.polls().found("task.failed")] == [None]


def test_a_run_and_a_silent_task_take_the_dags_own_word_however_much_one_task_has_said(night, airflow):
    night.run_starts(run="2026-03-08", team="finance", severity="critical")
    for index in range(60):
        night.succeeds("mail", run="2026-03-08", map_index=index, team="marketing", severity="info")
    airflow.task("failed")
    airflow.run("failed")
    found = [*night.polls().found("task.failed"), *night.found("run.")]
    assert [(event.team, event.severity) for event in found] == [("finance", "critical")] * 2


def test_each_success_of_a_mapped_task_says_how_many_indexes_it_has_for_one_request(night, airflow):
    for index, state in enumerate(("success", "success", "running")):
        airflow.task(state, index=index)
    airflow.paths()
    assert [event.map_count for event in night.polls().found("task.succeeded")] == [3, 3]
    assert sum(path.endswith("/listMapped") for path in airflow.paths()) == 1


def test_a_success_is_reported_although_its_indexes_cannot_be_counted(night, airflow):
    airflow.overrides["listMapped"] = 500, {}
    airflow.task("success", index=0)
    assert [event.map_count for event in night.polls().found("task.succeeded")] == [None]


def test_an_owner_is_the_team_only_where_no_callback_has_spoken(night, airflow):
    for dag in ("orders", "stock"):
        airflow.add_dag(dag, owner="ada")
        airflow.task("failed", dag=dag)
    night.succeeds(dag="orders", run="2026-03-08")
    teams = {event.dag_id: event.team for event in night.polls().found("task.failed")}
    assert teams == {"orders": None, "stock": "ada"}


def test_a_dag_that_has_opted_out_raises_nothing(night, airflow):
    airflow.add_dag("orders", tags=["tocsin:off"])
    airflow.task("failed")
    airflow.run("failed")
    assert night.polls(2).incidents == []


def test_after_a_gap_it_goes_on_from_its_cursor_and_notifies_only_for_what_still_fails(night, airflow):
    airflow.task("failed", dag="recovered_since")
    night.after("1h")
    airflow.task("success", dag="recovered_since", run="2026-03-10")
    airflow.task("failed", dag="still_failing")
    night.after("1h").restart()
    assert [(each.dag_ids, each.pings) for each in night.incidents] == [
        (["recovered_since"], 0),
        (["still_failing"], 1),
    ]


@pytest.mark.parametrize("later", ["5s", "5m"])
def test_nobody_is_paged_for_a_failure_that_is_read_with_a_later_runs_success(night, airflow, later):
    airflow.task("failed")
    night.after(later)
    airflow.task("success", run="2026-03-10")
    assert night.polls().states == [("resolved", 0)]


def test_a_run_that_began_after_a_later_runs_success_notifies_whatever_its_workers_clock_says(night, airflow):
    night.polls()
    airflow.task("success", run="2026-03-10")
    night.polls()
    airflow.task("failed", end_date=night.now - timedelta(seconds=45))
    assert night.polls().states == [("open", 1)]


def test_a_row_from_a_worker_whose_clock_is_behind_is_found_at_the_second_look(night, airflow):
    night.polls(10)
    airflow.task("failed", updated_at=night.now - timedelta(minutes=3))
    assert night.polls(2).incidents == []
    assert night.polls(20).states == [("open", 1)]


def test_with_a_clock_ahead_of_airflows_it_reads_only_up_to_airflows(night):
    night.go_to(night.now.replace(year=2999)).polls()
    assert max(night.lease.cursor.read_until.values()) < night.source.api.last_date


def test_idle_polls_cost_the_same_however_many_dags_there_are(night, airflow):
    for number in range(500):
        airflow.add_dag(f"dag_{number}")
    airflow.paths()
    night.after("30s").reader.poll()
    assert len(airflow.paths()) == 8 + airflow.is_2


def fail_many(night, airflow, count, apart=timedelta(milliseconds=1)):
    for index in range(count):
        airflow.task("failed", index=index, updated_at=night.now + index * apart)


def indexes_read(night, airflow):
    listing = pagination.Listing(TaskInstanceRow, ["dags", "~", "dagRuns", "~", "taskInstances"])
    stretches = listing.stretches(night.source.api, "updated_at", MIDNIGHT, night.now + timedelta(seconds=10))
    return sorted(row.map_index for _, rows in stretches for row in rows)


def test_a_storm_costs_a_request_for_each_hundred_rows(night, airflow):
    fail_many(night, airflow, 450)
    airflow.paths()
    night.polls()
    assert night.detail().alerts[0].failures == 450
    assert (
        len(airflow.paths()) == 8 + airflow.is_2 + 4 + 3
    )  # The further pages, the run, the DAG and its tasks.


@pytest.mark.parametrize("apart", [timedelta(milliseconds=1), timedelta()])
def test_more_rows_than_a_stretch_holds_are_all_read(night, airflow, apart):
    fail_many(night, airflow, 1200, apart)
    assert indexes_read(night, airflow) == list(range(1200))


def test_pages_in_no_order_lose_no_row(night, airflow):
    fail_many(night, airflow, 350)
    airflow.shuffle = random.Random(1)
    assert indexes_read(night, airflow) == list(range(350))


def test_rows_that_leave_between_pages_hide_no_other(night, airflow):
    fail_many(night, airflow, 350)
    leaving = iter(range(5))

    def clear_one(offset):
        if offset and (index := next(leaving, None)) is not None:
            airflow.task(None, index=index, updated_at=night.now + timedelta(hours=1))

    airflow.before_page = clear_one
    assert set(indexes_read(night, airflow)) >= set(range(5, 350))


def test_pages_that_are_too_large_are_asked_for_in_smaller_ones(night, airflow, monkeypatch):
    monkeypatch.setattr(client, "LARGEST_ANSWER", 10_000)
    fail_many(night, airflow, 120)
    assert indexes_read(night, airflow) == list(range(120))


def test_a_failure_that_only_its_runs_end_named_notifies_once_and_has_its_log_read(night, airflow):
    airflow.task("failed")
    night.after("2s").run_fails(failed_tasks=(FailedTask("load"),))
    night.polls(25)
    assert night.states == [("open", 1)]
    assert [event.type for event in night.found("task.")] == ["task.failed", "task.inspected"]
