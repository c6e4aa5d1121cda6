"""The reader, with read-only credentials. Each fault notifies once, and is then fixed."""

import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest
import requests
import yaml

from tests.airflow.conftest import played
from tests.airflow.installation import HERE, PATIENCE, READER, REPOSITORY, RERUNNER
from tests.airflow.night import Night
from tocsin.config.rules_file.sources import Login
from tocsin.sources.api.client import AirflowApi
from tocsin.sources.steps.older_runs import ANY_RUN, successes_in

pytestmark = pytest.mark.not_in_ci

REMOVED = ("removed", "loses_a_task")
FAILING = ("marked_by_hand", "killed", "no_callback", "bare_exit", "stops_importing", *REMOVED)
BROKEN_FILE = "stops_importing.py"
# So that a file's change shows within seconds. Airflow 3 moved the first two.
QUICK_PARSING = {
    "scheduler.dag_dir_list_interval": 3,
    "scheduler.min_file_process_interval": 5,
    "dag_processor.refresh_interval": 3,
    "dag_processor.min_file_process_interval": 5,
    "scheduler.parsing_cleanup_interval": 3,
    "core.min_serialized_dag_update_interval": 3,
    "core.min_serialized_dag_fetch_interval": 3,
}


class ReadNight(Night):
    def play(self):
        shutil.copy(REPOSITORY / "examples" / "dags" / "airflow_names.py", self.airflow.home / "dags")
        self.connect()
        self.airflow.start(triggerer=False)
        self.airflow.wait_for("each DAG", self.airflow.has_parsed_every_file)
        self._trigger("long_ago")
        # Airflow tells its time in whole seconds, so the first contact is dated a little early.
        self._wait_for_failed_run("long_ago", seconds_ago=5)
        self._follow(expected="never_starts")
        self.airflow.wait_for("the first contact", lambda: "Reading Airflow" in self.tocsin.log)

        self._break_tasks()
        self._break_files()
        self._wait_for_incident(dag_id="never_starts")
        self._meet_the_expectation("never_starts")
        self._lose_a_spool()
        self._stop_the_scheduler()
        self._fix_everything()
        self.before_import = self.events("long_ago")
        self.imports = [self.tocsin.run("import", "--since", "1h") for _ in range(2)]
        self.tocsin.settle()

    def about(self, **wanted):
        """The incidents with these values, and with `dag_id` among their DAGs."""
        of_dag = {"dag_id": wanted.pop("dag_id")} if "dag_id" in wanted else {}
        return [each for each in self.tocsin.incidents(**of_dag) if wanted.items() <= each.items()]

    def slack_message(self, incident):
        link = re.compile(rf"/incidents/{incident['id']}\b")
        (message,) = (each for each in self.slack.messages if link.search(each.shown))
        return message

    def _break_tasks(self):
        for dag_id in FAILING:
            self._trigger(dag_id)
        self.wait_for_state("marked_by_hand", "wait", "running")
        marking = {"new_state": "failed"} | ({"dry_run": False} if self.airflow.is_2 else {})
        self._call("PATCH", "dags/marked_by_hand/dagRuns/tonight/taskInstances/wait", marking)
        for dag_id in FAILING:
            self.wait_for_event(dag_id, "task.inspected")
        self.while_failing = {each: self.slack_message(self.incident(each)).shown for each in FAILING}

    def _break_files(self):
        self.airflow.allows_import_errors = True
        (self.airflow.home / "dags" / "removed.py").unlink()
        shrinking = self.airflow.home / "dags" / "loses_a_task.py"
        shrinking.write_text(shrinking.read_text().replace("obsolete", "successor"))
        with (self.airflow.home / "dags" / BROKEN_FILE).open("a") as file:
            file.write("def unfinished(:\n")
        broken = self._wait_for_incident(dag_id="stops_importing", kind="broken")
        self.while_failing[BROKEN_FILE] = self.slack_message(broken).shown
        for dag_id in REMOVED:
            self._wait_for_incident(dag_id=dag_id, state="resolved")

    def _meet_the_expectation(self, dag_id):
        self._trigger(dag_id)
        self.airflow.wait_for(f"the success of {dag_id}", lambda: self.events(dag_id, "run.succeeded"))
        self._follow(expected=None)  # Or else it would be late again.
        self._wait_for_incident(dag_id=dag_id, state="resolved")

    def _lose_a_spool(self):
        stopped = self.tocsin.processes.pop("serve")
        stopped.terminate()
        stopped.wait(PATIENCE)
        self._trigger("lost_spool")
        self._wait_for_failed_run("lost_spool")
        self.airflow.wait_for(
            "the spooling", lambda: self.airflow.task_log("lost_spool").count("Events wait") == 2
        )
        shutil.rmtree(self.airflow.home / "spool")
        self.tocsin.start()
        self.wait_for_event("lost_spool", "task.failed")

    def _stop_the_scheduler(self):
        self.airflow.kill("scheduler")
        dead = self._wait_for_incident(severity="critical", route="everything")
        self._follow(expected="needs_the_scheduler")
        self._wait_for_incident(dag_id="needs_the_scheduler")
        self.while_failing["scheduler"] = self.slack_message(dead).shown
        self.airflow.start_scheduler()
        self._meet_the_expectation("needs_the_scheduler")

    def _fix_everything(self):
        (self.airflow.home / "fixed").touch()
        shutil.copy(HERE / "read_dags" / BROKEN_FILE, self.airflow.home / "dags")
        self._wait_for_incident(dag_id="stops_importing", kind="broken", state="resolved")
        for dag_id in {*FAILING, "lost_spool"} - {*REMOVED}:
            clearing = {
                "dry_run": False,
                "only_failed": True,
                "reset_dag_runs": True,
                "dag_run_id": "tonight",
            }
            self._call("POST", f"dags/{dag_id}/clearTaskInstances", clearing)
        self.airflow.wait_for("each incident to end", lambda: not self.about(state="open"))

    def _follow(self, expected):
        rules = yaml.safe_load((self.tocsin.folder / "tocsin.yaml").read_text())
        source = {"url": self.airflow.url, "deployment": "prod", "every": "2s", "down_after": "6s", **READER}
        expect = [{"dag": expected, "deployment": "prod", "every": "20s"}] if expected else []
        self.tocsin.write_rules(rules | {"sources": {"airflow": source}, "expect": expect})

    def _wait_for_incident(self, **wanted):
        incident, *_ = self.airflow.wait_for(f"an incident with {wanted}", lambda: self.about(**wanted))
        self.tocsin.settle()
        return incident

    def _wait_for_failed_run(self, dag_id, seconds_ago=0):
        sql = "SELECT 1 FROM dag_run WHERE dag_id = %s AND state = 'failed' AND end_date < now() - %s"
        age = timedelta(seconds=seconds_ago)
        self.airflow.wait_for(f"the run of {dag_id}", lambda: self.airflow.query(sql, dag_id, age))

    def _trigger(self, dag_id):
        undated = {} if self.airflow.is_2 else {"logical_date": None}
        self._call("POST", f"dags/{dag_id}/dagRuns", {"dag_run_id": "tonight", **undated})

    def _call(self, method, path, body):
        url = self.airflow.url
        if self.airflow.is_2:
            url, login = f"{url}/api/v1/{path}", {"auth": tuple(RERUNNER.values())}
        else:
            token = requests.post(f"{url}/auth/token", json=RERUNNER, timeout=60).json()["access_token"]
            url, login = f"{url}/api/v2/{path}", {"headers": {"Authorization": f"Bearer {token}"}}
        answer = requests.request(method, url, json=body, timeout=60, **login)
        assert answer.ok, answer.text


@pytest.fixture(scope="module")
def night(airflow_version, tmp_path_factory):
    of_airflow = {"dags": [HERE / "read_dags"], "options": QUICK_PARSING, "rest_api": True}
    with played(ReadNight, airflow_version, tmp_path_factory, **of_airflow) as night:
        yield night


def assert_notified_once_and_ended_once(night, incident):
    message = night.slack_message(incident)
    replies = [reply for reply in night.slack.replies if reply.thread_ts == message.ts]
    assert (incident["pings"], incident["state"]) == (1, "resolved")
    assert [(reply.broadcast, "Resolved" in reply.text) for reply in replies] == [(False, True)]


@pytest.mark.parametrize(
    ("dag_id", "ending"),
    [
        ("marked_by_hand", "rerun"),
        ("killed", "rerun"),
        ("no_callback", "rerun"),
        ("bare_exit", "rerun"),
        ("lost_spool", "rerun"),
        ("never_starts", "finished"),
        ("removed", "removed"),
        ("loses_a_task", "removed"),
    ],
)
def test_each_fault_notifies_once_and_ends_once(night, dag_id, ending):
    incident = night.incident(dag_id)
    assert_notified_once_and_ended_once(night, incident)
    assert incident["ending"] == ending


def test_nothing_else_notifies(night):
    # Those above, the broken file and its DAG's failure, and the scheduler.
    assert len(night.slack.notifications) == 11
    assert night.about(deployment="tocsin") == []


@pytest.mark.parametrize(
    ("dag_id", "team"), [("killed", "ml"), ("marked_by_hand", "finance"), ("no_callback", "sales")]
)
def test_a_failure_has_the_team_of_its_callbacks_or_tags(night, dag_id, team):
    alerts = night.tocsin.incident(night.incident(dag_id)["id"])["alerts"]
    assert {alert["team"] for alert in alerts} == {team}


@pytest.mark.parametrize("dag_id", ["no_callback", "lost_spool"])
def test_the_reader_alone_reports_what_no_callback_did(night, dag_id):
    assert [event["source"] for event in night.events(dag_id, "task.failed")] == ["airflow"]


def test_what_a_callback_reported_counts_once(night):
    decisions = [event["decision"]["reason"] for event in night.events("bare_exit", "task.failed")]
    assert len([reason for reason in decisions if reason != "duplicate"]) == 1


def test_a_bare_exit_code_comes_to_show_the_error_line_of_the_log(night):
    assert "no table ledger" in night.while_failing["bare_exit"]


def test_a_failure_with_no_callback_comes_to_show_its_error_and_what_it_blocks(night):
    assert "ConnectionError: crm.example.com refused the connection" in night.while_failing["no_callback"]
    assert "blocks 2 tasks" in night.while_failing["no_callback"]


def test_a_log_is_kept_without_its_secrets(night):
    attempts = night.tocsin.incident(night.incident("no_callback")["id"])["attempts"]
    (tail,) = filter(None, (attempt["log_tail"] for attempt in attempts))
    assert "Connecting with password=***" in tail


def test_each_attempt_of_a_killed_task_has_its_log_read(night):
    inspected = night.events("killed", "task.inspected")
    tries = [1] if night.airflow.release[:2] == (3, 0) else [1, 2]  # Airflow 3.0 retries no killed task.
    assert [(event["try_number"], event["reason"]) for event in inspected] == [(n, "killed") for n in tries]


def test_a_file_that_stops_importing_notifies_with_its_traceback(night):
    (incident,) = night.about(dag_id="stops_importing", kind="broken")
    assert_notified_once_and_ended_once(night, incident)
    assert "def unfinished(:" in night.while_failing[BROKEN_FILE]
    assert "SyntaxError" in night.while_failing[BROKEN_FILE]
    assert night.tocsin.incident(incident["id"])["alerts"][0]["team"] == "sales"


def test_a_dag_whose_file_does_not_import_is_not_removed(night):
    (incident,) = night.about(dag_id="stops_importing", kind="failed")
    assert incident["ending"] == "rerun"


def test_a_stopped_scheduler_is_one_incident_which_blocks_a_deadline(night):
    (in_chat,) = night.about(severity="critical", route="everything")
    assert_notified_once_and_ended_once(night, in_chat)
    blocked = night.incident("needs_the_scheduler")
    assert (blocked["kind"], blocked["pings"]) == ("late", 0)
    assert {"type": "caused_by", "incident_id": in_chat["id"]} in blocked["links"]
    assert "The scheduler is down" in night.while_failing["scheduler"]
    assert [event["event_action"] for event in night.pagerduty.events] == ["trigger", "resolve"]


def test_one_dags_successes_can_be_listed_across_its_runs(night):
    """The reader would get by without, at the price of a whole scan or an hour's wait."""
    api, now = AirflowApi(f"{night.airflow.url}/", Login(**READER)), datetime.now(UTC)
    stretches = successes_in("long_ago", ANY_RUN).stretches(api, "updated_at", now - timedelta(days=1), now)
    assert [(row.dag_id, row.task_id) for _, rows in stretches for row in rows] == [("long_ago", "flaky")]


def test_the_past_is_only_imported_and_only_once(night):
    assert [done.returncode for done in night.imports] == [0, 0]
    assert "Imported 0 events" in night.imports[1].stdout
    assert [event["type"] for event in night.before_import] == ["dag.described"]
    expected = {("task.failed", "broken"), ("task.succeeded", "flaky"), ("run.failed", None)}
    if night.airflow.release >= (2, 10):
        expected.add(("task.retrying", "flaky"))
    imported = [(event["type"], event["task_id"]) for event in night.events("long_ago") if event["imported"]]
    assert sorted(imported, key=str) == sorted(expected, key=str)
    assert night.about(dag_id="long_ago") == []
