"""Polls that spare Airflow's history, and still find what happens in a run of long ago."""

from urllib.parse import parse_qs, urlsplit

import pytest

from tocsin.core.model.record import replace
from tocsin.sources.steps import older_runs

OLD = "2025-01-01"


def scans(airflow):
    """The lists that were asked for successes of any age since the last call, which no index serves."""
    asked, airflow.requests = [urlsplit(request.path) for request in airflow.requests], []
    return [
        url.path.rpartition("/")[2]
        for url in asked
        if "/dags/~/" in url.path
        and "success" in (query := parse_qs(url.query)).get("state", ())
        and not query.keys() & {"run_after_gte", "execution_date_gte"}
    ]


def successes(night):
    return [(event.type, event.run_id) for event in night.found() if event.type.endswith("succeeded")]


def test_idle_polls_scan_the_runs_each_tenth_time_and_the_tasks_each_hour(night, airflow):
    airflow.task("failed", dag="abandoned", run=OLD)
    night.polls(21)
    assert scans(airflow) == ["dagRuns"] * 2
    night.after("1h").polls(2)
    assert scans(airflow) == ["dagRuns", "taskInstances"]


@pytest.mark.parametrize("setup", [("2.11.2", "sqlite")])
def test_an_idle_airflow_2_is_asked_only_for_the_successes_of_a_failed_run(night, airflow):
    airflow.run("failed")
    airflow.task("failed")
    night.polls(2)
    airflow.paths()
    airflow.mark("success")
    assert ("task.succeeded", "2026-03-09") in successes(night.polls())
    assert not any("~/taskInstances" in each.path and "success" in each.path for each in airflow.requests)


def test_a_failure_in_an_old_run_is_found_by_the_next_poll(night, airflow):
    airflow.run("failed", run=OLD)
    airflow.task("failed", run=OLD)
    assert [event.type for event in night.polls().found()][:2] == ["task.failed", "run.failed"]


def test_a_rerun_of_an_old_run_that_no_poll_saw_running_resolves_at_once(night, airflow):
    airflow.run("failed", run=OLD)
    airflow.task("failed", run=OLD)
    night.polls(2)
    airflow.task("success", run=OLD, attempt=2)
    airflow.run("success", run=OLD)
    assert night.polls().states == [("resolved", 1)]
    assert successes(night.polls()) == [("task.succeeded", OLD), ("run.succeeded", OLD)]


def test_a_long_run_is_followed_to_its_end(night, airflow):
    airflow.task("success", run=OLD)
    assert successes(night.polls()) == [("task.succeeded", OLD)]
    airflow.task("success", "publish", run=OLD)
    airflow.run("success", run=OLD)
    assert [kind for kind, _ in successes(night.polls(2))] == [*["task.succeeded"] * 2, "run.succeeded"]


@pytest.mark.parametrize(("most", "scanned"), [(3, ["dagRuns"]), (2, ["dagRuns", "taskInstances"])])
def test_a_backfill_of_short_runs_is_found_by_the_tenth_poll(night, airflow, monkeypatch, most, scanned):
    monkeypatch.setattr(older_runs, "MOST_ONE_BY_ONE", most)
    for day in range(1, 4):
        airflow.task("success", run=f"2025-01-0{day}")
        airflow.run("success", run=f"2025-01-0{day}")
    assert len(successes(night.polls(11))) == 6
    assert scans(airflow) == scanned


def test_a_run_that_cannot_be_read_alone_is_read_with_all(night, airflow):
    airflow.overrides[f"{OLD}/taskInstances"] = 500, ""
    airflow.task("success", run=OLD)
    assert successes(night.polls(11)) == [("task.succeeded", OLD)]


def test_a_mark_in_a_run_that_nothing_points_to_is_found_within_the_hour(night, airflow):
    airflow.run("success", run=OLD)
    airflow.task("skipped", run=OLD)
    night.polls(11)
    airflow.mark("success", run=OLD)
    assert ("task.succeeded", OLD) in successes(night.after("1h").polls())


def fail_old_runs(airflow, *dags):
    for dag in dags:
        airflow.run("failed", dag, OLD)
        airflow.task("failed", dag=dag, run=OLD)


@pytest.mark.parametrize("looks_before", [0, 4])
def test_a_mark_ends_any_of_many_open_failures_at_the_next_look(night, airflow, monkeypatch, looks_before):
    monkeypatch.setattr(older_runs, "MOST_IN_EACH_POLL", 1)
    monkeypatch.setattr(older_runs, "MOST_ONE_BY_ONE", 2)
    fail_old_runs(airflow, "first")
    night.polls()
    fail_old_runs(airflow, "second", "third", "fourth")
    night.polls()
    for _ in range(looks_before):
        night.after("5m").polls()
    airflow.mark("success", dag="first", run=OLD)
    assert successes(night.after("5m").polls()) == [("task.succeeded", OLD)]


def test_abandoned_failures_are_not_read_while_nobody_touches_them(night, airflow, monkeypatch):
    monkeypatch.setattr(older_runs, "MOST_IN_EACH_POLL", 0)
    monkeypatch.setattr(older_runs, "MOST_ONE_BY_ONE", 2)
    fail_old_runs(airflow, "first", "second", "third")
    for _ in range(4):
        night.after("5m").polls()
    airflow.paths()
    night.after("5m").polls()
    assert not any(OLD in each.path for each in airflow.requests)
    assert scans(airflow) == ["dagRuns"]


def expecting(unread, airflow, **what):
    """A success is due in half a minute. The next look at every run is three minutes off."""
    night = unread.read(airflow, expect=[{"dag": "orders", "every": "7m", **what}])
    airflow.task("success")
    airflow.run("success")
    airflow.run("queued", run=OLD)
    airflow.task("skipped", run=OLD, end_date=None)
    return night.polls(13)


def test_a_short_old_run_that_ends_just_before_its_deadline_meets_it(unread, airflow):
    night = expecting(unread, airflow)
    airflow.run("success", run=OLD)
    assert night.polls(4).states == []


def test_a_mark_in_an_old_run_just_before_its_deadline_meets_it(unread, airflow):
    night = expecting(unread, airflow, task="load")
    airflow.mark("success", run=OLD)
    assert night.polls(4).states == []


def test_a_mark_in_an_old_run_ends_a_miss_by_the_tenth_poll(unread, airflow):
    night = expecting(unread, airflow, task="load")
    assert night.polls(4).states == [("open", 1)]
    airflow.task("success", run=OLD)
    assert night.after("5m").polls().states == [("resolved", 1)]
    assert "taskInstances" not in scans(airflow)


def test_after_a_gap_nobody_is_paged_for_an_old_run_that_has_recovered(night, airflow):
    airflow.task("failed", run=OLD)
    night.after("10m")
    airflow.task("success", run="2025-01-02")
    airflow.run("success", run="2025-01-02")
    assert night.after("10m").restart().states == [("resolved", 0)]


def test_a_cursor_from_an_earlier_release_is_not_read_again_from_its_first_contact(night, airflow):
    night.after("1d").polls()
    cursor = night.lease.cursor
    known = {feed: at for feed, at in cursor.read_until.items() if not feed.startswith("older")}
    night.lease.save(replace(cursor, read_until=known))
    scans(airflow)
    night.restart()
    assert scans(airflow) == []
