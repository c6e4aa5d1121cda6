"""From a real scheduler to Slack, PagerDuty and mail. Each test looks at one DAG's part of the same night."""

import json
import re

import pytest

from tests.airflow.installation import BASE_URL, HERE
from tests.airflow.night import WAREHOUSE_PASSWORD


def tries(night, dag_id):
    return [(event["type"], event["try_number"]) for event in night.events(dag_id, "task.")]


def told_once(night, dag_id):
    """The DAG's message in Slack and its mail, given that each came once and nobody was paged."""
    assert len(night.notifications(dag_id)) == 1
    assert night.pager_events(dag_id) == []
    assert night.incident(dag_id)["state"] == "open"
    (mail,) = night.mails(dag_id)
    return night.message(dag_id).shown, mail.text


def failure_of(night, task_id):
    (event,) = (event for event in night.events("task_shapes", "task.") if event["task_id"] == task_id)
    assert event["type"] == "task.failed"
    return event


def test_a_task_that_recovers_on_its_third_try_notifies_nobody(night):
    dag = "recovers_on_retry"
    assert sorted(tries(night, dag)) == [("task.retrying", 1), ("task.retrying", 2), ("task.succeeded", 3)]
    assert night.notifications(dag) == night.mails(dag) == night.pager_events(dag) == []
    assert night.tocsin.incidents(dag_id=dag) == []


def test_three_failures_with_one_error_are_one_message_with_a_link_to_each_log(night):
    for text in told_once(night, "same_error"):
        assert 'ValueError: column "discount" of relation "orders" does not exist' in text
        assert "attempt 3 of 3" in text
        assert "retries bought nothing" in text
        assert re.findall(rf"{BASE_URL}/\S*load_orders\S*try_number=(\d)", text) == ["1", "2", "3"]


def test_a_reset_before_timeouts_is_shown_as_the_likely_cause(night):
    for text in told_once(night, "reset_then_timeouts"):
        assert re.search(r"Likely cause \(attempt 1\)\W+ConnectionResetError: connection reset", text)
        assert re.search(r"Last error \(attempt 3\)\W+TimeoutError: waiting for a lock", text)


def test_every_channel_hears_the_end_of_a_task_that_is_cleared_and_succeeds(night):
    dag = "resolved_by_clearing"
    assert tries(night, dag)[-2:] == [("task.failed", 3), ("task.succeeded", 4)]

    assert [event["event_action"] for event in night.pager_events(dag)] == ["trigger", "resolve"]
    assert len(night.notifications(dag)) == 1
    assert night.message(dag).text.startswith("[Resolved]")
    (reply,) = night.replies(dag)
    assert "Resolved" in reply.text
    failure, end = night.mails(dag)
    assert end["In-Reply-To"] == failure["Message-ID"]
    assert end.text.startswith("[Resolved]")


def test_a_run_that_an_all_done_task_makes_a_success_does_not_resolve_its_failed_task(night):
    assert night.events("bash_then_cleanup", "run.succeeded")
    for text in told_once(night, "bash_then_cleanup"):
        assert "bash_then_cleanup.export" in text
        assert "exit code 1" in text


def test_a_task_that_times_out_notifies(night):
    for text in told_once(night, "times_out"):
        assert "AirflowTaskTimeout" in text


def test_a_task_that_is_killed_on_its_last_try_notifies_once(night):
    assert "killed.train_model" in told_once(night, "killed")[0]


def test_a_killed_task_notifies_although_an_all_done_task_makes_its_run_succeed(night):
    dag = "killed_then_cleanup"
    assert "[Warning] killed_then_cleanup.train" in told_once(night, dag)[1]
    (end,) = night.events(dag, "run.succeeded")
    assert (end["team"], end["severity"]) == ("ml", "info")
    assert [(each["task_id"], each["map_index"], each["severity"]) for each in end["failed_tasks"]] == [
        ("train", 1, "warning")
    ]


def test_a_killed_task_notifies_its_team_beside_others_that_reported(night):
    incidents = (night.tocsin.incident(each["id"]) for each in night.tocsin.incidents(dag_id="task_shapes"))
    alerts = [alert for incident in incidents for alert in incident["alerts"]]
    assert [alert["team"] for alert in alerts if alert["task_id"] == "killed_beside_the_others"] == ["ml"]
    assert len(alerts) == len({alert["task_id"] for alert in alerts})


def test_a_lost_worker_with_retries_left_is_a_retry(night):
    dag = "lost_worker"
    assert set(tries(night, dag)) == {("task.retrying", 1), ("task.succeeded", 2)}
    assert night.notifications(dag) == night.mails(dag) == night.pager_events(dag) == []


def test_what_the_scheduler_fails_for_good_notifies_once(night):
    night.airflow.needs((2, 10), "leaves a task that is stuck in the queue to its executor")
    minor = night.airflow.release[:2]
    # Where there is no failure, Airflow calls no callback or seems to promise a retry. The run's end tells.
    expected = {"stuck": set() if minor == (2, 10) else {(1, None)}}
    if not night.airflow.is_2:
        expected = {
            "lost_for_good": {(1, None)},
            "stuck": {(1, "stuck_in_queue")},
            "stuck_on_retry": set() if minor == (3, 0) else {(2, None)},
        }
    for dag, failures in expected.items():
        told_once(night, dag)
        assert {(each["try_number"], each["reason"]) for each in night.events(dag, "task.failed")} == failures


def test_a_tasks_own_callback_runs_beside_ours(night):
    assert "Released the lock of publish_prices" in night.airflow.task_log("own_callback")
    for text in told_once(night, "own_callback"):
        assert "the price list is empty" in text
        assert "Team: pricing" in text


def test_airflow_tells_of_a_missed_sla_or_deadline(night):
    if not night.airflow.is_2:
        night.airflow.needs((3, 1), "has neither SLAs nor Deadline Alerts")
    dag = "late_report"
    (miss,) = night.events(dag, "sla.missed")
    (start,) = (event for event in night.events(dag, "run.started") if event["run_type"] == "scheduled")
    assert (miss["run_id"], miss["run_at"], miss["team"]) == (start["run_id"], start["run_at"], "finance")
    if night.airflow.is_2:
        assert (miss["task_id"], miss["reason"]) == ("publish", "sla")
        assert miss["blocked_by"] == [{"task_id": "wait_for_export", "state": "running"}]
    else:
        assert (miss["task_id"], miss["reason"]) == (None, "deadline")
        assert miss["due_at"] == miss["at"]


def test_late_work_notifies_and_ends_when_it_succeeds(night):
    dag = "late_report"
    (notification,) = night.notifications(dag)
    assert notification.text.startswith("[Error]")
    assert night.message(dag).text.startswith("[Resolved]")
    assert [mail.text.split()[0] for mail in night.mails(dag)] == ["[Error]", "[Resolved]"]


def test_two_of_five_mapped_tasks_are_one_alert(night):
    assert sorted(event["map_index"] for event in night.events("mapped_regions", "task.failed")) == [1, 3]
    slack, _ = told_once(night, "mapped_regions")
    assert "2 map indexes (1 and 3)" in slack
    assert night.incident("mapped_regions")["alert_count"] == 1
    assert [event["map_count"] for event in night.events("mapped_regions", "task.succeeded")] == [5, 5, 5]


def test_failures_carry_the_tasks_email_and_every_event_its_destination(night):
    events = night.events("mapped_regions")
    assert {event["labels"]["destination"] for event in events} == {"replicas"}
    assert {"run.started", "run.failed"} <= {event["type"] for event in events}
    with_email = [(event["type"], event["email"]) for event in events if event["email"]]
    assert with_email == [("task.failed", ["ada@example.com"])] * 2
    listed = night.events("mapped_regions", "run.failed")[0]["failed_tasks"]
    assert [(each["email"], each["destination"]) for each in listed] == [
        (["ada@example.com"], "replicas")
    ] * 2


def test_a_critical_task_with_no_retries_pages_at_its_first_failure(night):
    dag = "pages_at_once"
    assert tries(night, dag) == [("task.failed", 1)]
    (page,) = night.pager_events(dag)
    assert (page["event_action"], page["payload"]["severity"]) == ("trigger", "critical")
    assert "the bank rejected the payment file" in page["payload"]["summary"]
    assert page["payload"]["custom_details"]["Team"] == "finance"
    assert {"href": "https://wiki.example.com/runbooks/payroll", "text": "Runbook"} in page["links"]
    assert len(night.notifications(dag)) == len(night.mails(dag)) == 1


def test_a_deferred_task_that_its_trigger_fails_notifies_once(night):
    assert "deferred.remote_job" in told_once(night, "deferred")[0]
    assert night.events("deferred", "run.succeeded")


@pytest.mark.parametrize("dag", ["run_times_out", "never_expands"])
def test_a_run_that_times_out_notifies(night, dag):
    for text in told_once(night, dag):
        assert "The run timed out." in text
        assert f"{BASE_URL}/dags/{dag}/" in text


def test_a_wrong_token_is_named_in_the_tasks_log_and_loses_nothing(night):
    assert "this waited in the spool" in told_once(night, "wrong_token")[0]
    log = night.airflow.task_log("wrong_token")
    assert log.count("refused the token (HTTP 401). Check that TOCSIN_TOKEN") == 1


@pytest.mark.parametrize(
    ("task_id", "error_type", "max_attempts"),
    [
        ("group.overridden", "RuntimeError", 1),
        ("not_retryable", "AirflowFailException", 4),
        ("sensor", "AirflowSensorTimeout", 4),
        ("mapped_with_own_callback", "ValueError", 1),
    ],
)
def test_each_shape_of_task_reports_its_failure(night, task_id, error_type, max_attempts):
    event = failure_of(night, task_id)
    assert (event["error"]["type"], event["try_number"], event["max_attempts"]) == (
        error_type,
        1,
        max_attempts,
    )
    assert (event["team"], event["severity"], event["labels"]) == ("shapes", "warning", {"tier": "1"})
    assert (event["deployment"], event["owner"], event["tags"]) == ("prod", "ada", ["nightly", "shapes"])
    assert any(
        f"task_shapes.{task_id}" in notification.text for notification in night.notifications("task_shapes")
    )


def test_a_secret_that_only_airflow_knows_stays_in_the_worker(night):
    error = failure_of(night, "leaks")["error"]
    assert (error["message"], error["chain"][0]["message"]) == ("login with *** failed", "sent ***")
    assert WAREHOUSE_PASSWORD not in json.dumps(night.tocsin.events())


def test_a_skip_a_placeholder_and_another_dag_report_nothing(night):
    assert night.events("task_shapes", "task.succeeded") == night.events("not_ours") == []
    assert night.airflow.query(
        "SELECT task_id, state, pid IS NULL FROM task_instance "
        "WHERE task_id IN ('placeholder', 'skips') ORDER BY task_id"
    ) == [("placeholder", "success", True), ("skips", "skipped", False)]


def test_all_events_of_a_run_agree_on_when_it_was_due(night):
    assert len({event["run_at"] for event in night.events("resolved_by_clearing")}) == 1


def test_parsing_a_dag_again_does_not_change_its_hash(night):
    def hashes():
        output = night.airflow.python(HERE / "dag_hashes.py", PYTHONPATH=str(night.airflow.home / "dags"))
        return json.loads(output.splitlines()[-1])

    first = hashes()
    assert "mapped_regions" in first
    assert hashes() == first


def test_the_test_command_passes_in_airflows_own_python(night):
    assert "takes events from here" in night.airflow.python("-m", "tocsin_airflow", "test")
