"""A night of failing commands, dbt and pods, and of a bad edit. Tocsin has the client alone, no source."""

import json
import shutil
import socket
from contextlib import ExitStack, contextmanager

import psycopg

from tests.airflow.conftest import played
from tests.airflow.installation import HERE, REPOSITORY
from tests.airflow.night import Night
from tests.airflow.reasons.cluster import FakeCluster
from tests.fakes.http_server import HttpFake
from tests.fakes.slack import FakeSlack
from tests.servers.missing import missing
from tests.servers.postgres import Postgres

DBT = REPOSITORY / ".airflow" / "dbt" / "bin" / "dbt"
DAGS = HERE / "reasons" / "dags"
OUTAGE = [f"outage_{tool}" for tool in ("psycopg2", "sqlalchemy", "psql", "pg_dump", "dbt")]
SECRETS = {"PARTNER_API_TOKEN": "quince-Harbour-5820", "SFTP_PASSWORD": "damson-Lantern-64"}
CONNECTION_PASSWORD = "medlar-Compass-19"
EVERYONE = ["pager", "chat", "mail"]
ROUTES = [
    # Any tool may meet the outage first. A second Slack gets the message that each would make.
    *({"name": dag, "match": {"dag": dag}, "to": ["second-chat"], "continue": True} for dag in OUTAGE),
    # These meet the same faults. Incidents belong to a route, so each way to run dbt gets a first message.
    *(
        {"name": dags, "match": {"dag": dags}, "to": EVERYONE}
        for dags in ("bash_build", "cosmos_build", "cosmos_models", "revenue_by_*")
    ),
    {"name": "everything", "to": EVERYONE, "storm_limit": "off"},
]


class Wiretap(HttpFake):
    """Stands between the workers and Tocsin, which would mask a secret that they let through."""

    def __init__(self, tocsin):
        super().__init__()
        self._tocsin = tocsin

    def answer(self, request):
        answer = self._tocsin.request(request.method, request.path, request.body, self._tocsin.ingest_token)
        return answer.status, answer.json


class ReasonsNight(Night):
    def play(self):
        home = self.airflow.home
        (home / "rates.csv").write_text("EUR,1.08")
        shutil.copytree(HERE / "reasons" / "shop", home / "shop")
        self.airflow.run(DBT, "parse", "--project-dir", home / "shop", "--profiles-dir", home / "shop")
        self.run_twice = ["edited", "unedited"]
        self.commits = []
        if not self.airflow.is_2:
            self.run_twice.append("edited_in_git")
            self.airflow.run("git", "init", "--initial-branch", "main", home / "repository")
            self._commit()

        with Wiretap(self.tocsin) as self.wiretap:
            uri = f"http://:{self.tocsin.ingest_token}@127.0.0.1:{self.wiretap.port}"
            self.airflow.cli("connections", "add", "tocsin_default", "--conn-uri", uri)
            self.airflow.start(triggerer=False)
            self._wait_for("the green runs", lambda: self._have_reported("task.succeeded", self.run_twice))
            self._break_what_was_green()
            self._wait_for("each run's end", self._has_received_every_end)
        self.tocsin.settle()

    def _break_what_was_green(self):
        (self.airflow.home / "rates.csv").unlink()
        file = self.airflow.home / "dags" / "edited.py"
        draft = file.with_suffix(".draft")
        draft.write_text(file.read_text().replace('order["amount"]', 'order["net_amount"]'))
        draft.replace(file)
        if self.commits:
            self._commit()
            parsed = "SELECT 1 FROM dag WHERE bundle_version = %s"
            self._wait_for("the commit to be parsed", lambda: self.airflow.query(parsed, self.commits[-1]))
        for dag_id in self.run_twice:
            self.airflow.cli("dags", "trigger", dag_id)

    def _commit(self):
        """The DAG `edited` as it stands, under another name."""
        repository = self.airflow.home / "repository"
        source = (self.airflow.home / "dags" / "edited.py").read_text()
        (repository / "edited_in_git.py").write_text(source.replace('"edited"', '"edited_in_git"'))
        git = ("git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com")
        self.airflow.run(*git, "add", ".")
        self.airflow.run(*git, "commit", "--message", "Add up the orders")
        self.commits.append(self.airflow.run(*git, "rev-parse", "HEAD").strip())

    def _wait_for(self, what, condition):
        def holds():
            self.airflow.flush(self.wiretap.url, self.tocsin.ingest_token)
            return condition()

        self.airflow.wait_for(what, holds)

    def _have_reported(self, event_type, dag_ids):
        return all(self.events(dag_id, event_type) for dag_id in dag_ids)

    def _has_received_every_end(self):
        runs = self.airflow.query("SELECT dag_id, run_id, state FROM dag LEFT JOIN dag_run USING (dag_id)")
        if not self.airflow.has_parsed_every_file() or any(
            run[2] not in ("success", "failed") for run in runs
        ):
            return False
        tasks = self.airflow.query("SELECT dag_id, run_id, task_id FROM task_instance WHERE state = 'failed'")
        failures = {*tasks, *((dag_id, run_id, None) for dag_id, run_id, state in runs if state == "failed")}
        events = (event for event in self.tocsin.events() if event["type"].endswith(".failed"))
        return failures <= {(event["dag_id"], event["run_id"], event["task_id"]) for event in events}


@contextmanager
def night_of_reasons(version, tmp_path_factory):
    if not DBT.exists():
        missing("dbt", "scripts/install-airflow dbt")
    home = tmp_path_factory.mktemp("airflow")
    with ExitStack() as running:
        warehouse = running.enter_context(Postgres())
        with psycopg.connect(host="127.0.0.1", port=warehouse.port, user="tocsin", dbname="postgres") as sql:
            sql.execute("CREATE SCHEMA analytics; CREATE SCHEMA raw")
            sql.execute("CREATE TABLE raw.orders (order_id, amount) AS VALUES (1, 30), (1, 30), (2, 45)")
        (home / "kubeconfig").write_text(json.dumps(running.enter_context(FakeCluster()).kubeconfig))
        environment = {
            "PYTHONPATH": f"{home}/dags:{REPOSITORY}/examples/dags",
            "DBT": str(DBT),
            "DO_NOT_TRACK": "1",
            "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
            "KUBECONFIG": str(home / "kubeconfig"),
            "WAREHOUSE_PORT": str(warehouse.port),
            "STOPPED_PORT": str(running.enter_context(_stopped_postgres())),
            "AIRFLOW_CONN_PARTNER": f"sftp://etl:{CONNECTION_PASSWORD}@partner.example.com",
            # If Airflow 3.1 looks for it in its database, it forgets the bundle that it was adding.
            "AIRFLOW_CONN_GIT_DEFAULT": json.dumps({"conn_type": "git", "host": str(home / "repository")}),
            **SECRETS,
        }
        options = {"cosmos.enable_telemetry": False} | ({} if version.startswith("2.") else _bundles(home))
        of_airflow = {"home": home, "dags": [DAGS], "options": options, "environment": environment}
        second_slack = running.enter_context(FakeSlack())
        receivers = {"second-chat": second_slack.settings}
        with played(
            ReasonsNight, f"{version}-operators", tmp_path_factory, ROUTES, receivers, **of_airflow
        ) as night:
            night.second_slack = second_slack
            yield night


@contextmanager
def _stopped_postgres():
    """Its port, which stays bound so that no other test's server takes it."""
    with Postgres() as server:
        port = server.port
    with socket.socket() as keeper:
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        keeper.bind(("127.0.0.1", port))
        yield port


def _bundles(home):
    git = {"repo_url": str(home / "repository"), "tracking_ref": "main", "refresh_interval": 5}
    bundles = [
        {
            "name": "dags-folder",
            "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle",
            "kwargs": {},
        },
        {"name": "git", "classpath": "airflow.providers.git.bundles.git.GitDagBundle", "kwargs": git},
    ]
    return {
        "dag_processor.dag_bundle_config_list": json.dumps(bundles),
        "dag_processor.dag_bundle_storage_path": home / "bundles",
    }
