"""What a source with the role `Viewer` learns of schedules, pauses and dependencies, and its reruns."""

import json
import shutil

import pytest
import yaml

from tests.airflow.conftest import played
from tests.airflow.installation import HERE, READER, REPOSITORY, RERUNNER, executable
from tests.airflow.test_reading import QUICK_PARSING, ReadNight

pytestmark = pytest.mark.not_in_ci

ORDERS = "s3://lake/orders"
FAILING = ("ingest", "report", "audit", "board", "parent", "gives_up")


class LinkedNight(ReadNight):
    def play(self):
        shutil.copy(REPOSITORY / "examples" / "dags" / "airflow_names.py", self.airflow.home / "dags")
        self.connect()
        self.airflow.start(triggerer=False)
        self.airflow.wait_for("each DAG", self.airflow.has_parsed_every_file)
        rules = yaml.safe_load((self.tocsin.folder / "tocsin.yaml").read_text())
        source = {"url": self.airflow.url, "deployment": "prod", "every": "2s", "down_after": "6s", **READER}
        self.tocsin.write_rules(rules | {"sources": {"airflow": source | {"rerun": RERUNNER}}})
        self.wait_for_event("zone_of_its_own", "dag.described")

        self._call("PATCH", "dags/paused_by_hand", {"is_paused": True})
        for dag_id in FAILING:
            run = {"dag_run_id": "tonight", "logical_date": "2026-03-09T00:00:00Z"}
            self._call("POST", f"dags/{dag_id}/dagRuns", run)
        for dag_id in FAILING:
            self.wait_for_event(dag_id, "run.failed")
        self.airflow.wait_for("the pause", lambda: self.events("gives_up", "dag.described")[1:])

        (self.airflow.home / "dags" / "schedules.py").unlink()
        self._rerun()
        self.wait_for_event("asset_or_time", "airflow.removed")

    @property
    def sensors_record_runs(self):
        """Only then does Airflow tell what the sensor with no callback waited for. Older providers do not."""
        environment = executable(self.airflow.version).parents[1]
        sensors = environment.glob("lib/*/site-packages/airflow/providers/standard/sensors/external_task.py")
        return not self.airflow.is_2 and "external_run_ids" in next(sensors).read_text()

    def _rerun(self):
        self.blocked = ["audit", "board", *(["report"] if self.sensors_record_runs else [])]
        (self.airflow.home / "fixed").touch()
        self.previews = {}
        for dag_id in ("ingest", "child"):
            command = "incident", "rerun", str(self.incident(dag_id)["id"]), "--json"
            preview = self.previews[dag_id] = json.loads(self.tocsin.run(*command).stdout)
            code = preview["confirmation_with_blocked"] or preview["confirmation"]
            done = self.tocsin.run(*command, "--confirm", code)
            assert done.returncode == 0, done.stdout + done.stderr
        for dag_id in ("ingest", "child", *self.blocked):
            self.wait_for_event(dag_id, "run.succeeded")

    def described(self, dag_id):
        return self.events(dag_id, "dag.described")[0]

    def failure(self, dag_id):
        return self.events(dag_id, "task.failed")[0]


@pytest.fixture(scope="module")
def night(airflow_version, tmp_path_factory):
    of_airflow = {"dags": [HERE / "linked_dags"], "options": QUICK_PARSING, "rest_api": True}
    routes = [{"name": "everything", "to": ["chat"], "storm_limit": "off", "group_by": ["dag"]}]
    with played(LinkedNight, airflow_version, tmp_path_factory, routes, **of_airflow) as night:
        yield night


def test_only_schedules_that_are_sure_are_told(night):
    def told(dag_id):
        schedule = night.described(dag_id)["schedule"]
        return schedule and (schedule["every"] or schedule["cron"])

    assert (told("preset"), told("interval")) == (["0 0 * * *"], "P1DT30M")
    assert [told(each) for each in ("once", "ended", "features", "ingest")] == [[]] * 4
    assert [told(each) for each in ("in_berlin", "zone_of_its_own", "asset_or_time", "not_begun")] == [
        None
    ] * 4


def test_a_dag_that_never_ran_is_described_once_with_its_team_and_assets(night):
    (features,) = night.events("features", "dag.described")
    assert (features["team"], features["paused"], features["consumes"]) == ("ml", True, [ORDERS])
    assert night.described("ingest")["produces"] == [ORDERS]


@pytest.mark.parametrize(("dag_id", "paused_after"), [("gives_up", 1), ("paused_by_hand", None)])
def test_only_a_pause_by_airflow_says_after_how_many_runs(night, dag_id, paused_after):
    pauses = [(each["paused"], each["paused_after"]) for each in night.events(dag_id, "dag.described")]
    assert pauses == [(False, None), (True, paused_after)]


def test_a_failure_names_what_it_blocks(night):
    failure = night.failure("ingest")
    expected = (None, None) if night.airflow.release < (2, 10) else (["publish.orders", "publish"], [ORDERS])
    assert (failure["blocked_tasks"], failure["produces"]) == expected
    assert failure["logical_date"].startswith("2026-03-09T00:00:00")


def test_a_trigger_names_its_child(night):
    (wait,) = night.failure("parent")["waits_for"]
    assert (wait["dag_id"], wait["run_id"]) == ("child", night.failure("child")["run_id"])
    assert wait["triggered"]


def test_a_sensor_names_its_target_where_airflow_records_the_run(night):
    waits = night.failure("report")["waits_for"] or []
    expected = [("ingest", "load", "tonight")] if night.sensors_record_runs else []
    assert [(each["dag_id"], each["task_id"], each["run_id"]) for each in waits] == expected


def test_a_rerun_clears_the_blocked_sensors_in_order_and_none_fails_again(night):
    offered = [run["dag_id"] for run in night.previews["ingest"]["blocked"]]
    assert (sorted(offered), offered[-1]) == (night.blocked, "board")
    for dag_id in ("ingest", *night.blocked):
        assert night.incident(dag_id)["ending"] == "rerun"
        assert len({event["try_number"] for event in night.events(dag_id, "task.failed")}) == 1


def test_a_rerun_of_a_child_leaves_its_trigger_and_starts_no_second_run(night):
    (left,) = night.previews["child"]["left"]
    assert (left["dag_id"], "would trigger child again" in left["why"]) == ("parent", True)
    assert night.airflow.query("SELECT state FROM dag_run WHERE dag_id = 'child'") == [("success",)]


def test_the_source_raises_no_alert_of_its_own(night):
    assert night.about(deployment="tocsin") == []
