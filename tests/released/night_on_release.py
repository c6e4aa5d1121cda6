"""A night that stops at 03:00 with every story half told.

`make.py` runs this in a copy of the release, so its imports, `tests` too, must keep the release's names.
"""

import gzip
import json
import os
import shutil
import sys
from pathlib import Path

import yaml
from addresses import leading_to

import tocsin
import tocsin_airflow
from tests.client.contexts import march, task_context
from tests.engine.rig import Rig
from tests.fakes.pagerduty import FakePagerDuty
from tests.fakes.slack import FakeSlack
from tocsin.access.tokens import create_token, revoke_token
from tocsin.core.events import EventType
from tocsin.store.backup import back_up

CRITICAL = {"severity": "critical"}
REFUSED = (
    'OperationalError: connection to server at "warehouse.internal", port 5432 failed: Connection refused'
)
UNPROCESSABLE = (
    "HTTPError: 422 Client Error: Unprocessable Entity for url: https://db.example.com/api/statements/"
)


def incidents_of(night, dag):
    return [each.id for each in night.incidents if dag in each.dag_ids]


def writes_note(night, dag, text):
    night.acts(EventType.NOTED, incident_id=incidents_of(night, dag)[-1], comment=text)


def ended_and_flapping(night):
    night.at("00:05").fails("purge", 'UndefinedTable: relation "old_carts" does not exist', dag="archive")
    writes_note(night.at("00:10"), "archive", "Restore old_carts from the snapshot.")
    night.at("00:15").succeeds("purge", 2, dag="archive")
    for minute, report in zip(range(20, 45, 5), [night.fails, night.succeeds] * 3, strict=False):
        night.at(f"00:{minute}")
        report("poll", dag="weather", run=f"2026-03-09T00:{minute}", **CRITICAL)


def acted_on(night):
    night.at("01:00").fails(dag="orders", **CRITICAL)
    night.at("01:05").fails("charge", dag="billing", **CRITICAL)
    for incident in incidents_of(night, "billing"):
        night.at("01:06").acknowledges(incident)
    writes_note(night, "billing", "The card processor knows. Ticket 4711.")
    night.at("01:10").fails("render", dag="receipts", **CRITICAL)
    night.at("01:11").acknowledges(incidents_of(night, "receipts")[-1])
    night.at("01:19").fails("upload", dag="exports", **CRITICAL)
    for incident in incidents_of(night, "exports"):
        night.at("01:20").snoozes("3h", incident)


def kept_quiet(night):
    night.at("01:30").silences("210m", dag="crm_*")
    night.at("01:31").fails("pull", dag="crm_contacts", **CRITICAL)
    night.at("01:35").fails("extract", dag="ingest_feed", **CRITICAL)
    night.at("01:36").fails("build", "KeyError: 'total'", dag="report_margin", **CRITICAL)


def shapes_of_work(night):
    night.at("01:40").run_succeeds(dag="dashboard")
    night.at("01:45").fails("rebuild", dag="partitions", run="2026-02-01", run_type="backfill", **CRITICAL)
    for index in range(3):
        night.at("01:50").fails("sync", dag="regions", map_index=index, **CRITICAL)
    night.at("01:52").succeeds("sync", 2, dag="regions", map_index=0)
    night.at("01:55").run_starts(dag="compaction")
    night.at("02:00").run_fails(dag="compaction", reason="timed_out", **CRITICAL)
    night.at("02:05").retries("count", "PermissionError: the stock file is locked", dag="inventory")


def storm(night, team):
    for number in range(4):
        night.after("1s").fails(dag=f"{team}_{number}", team=team)


def last_hour(night):
    storm(night.at("02:10"), "models")
    [snoozed] = [each.id for each in night.incidents if each.kind == "storm"]
    night.at("02:12").snoozes("6h", snoozed)
    night.at("02:20").fails("issue", dag="refunds", **CRITICAL)
    night.at("02:22").fails("expire", dag="coupons", **CRITICAL)
    night.at("02:24").fails("index", dag="catalog", **CRITICAL)
    night.at("02:35").run_succeeds(dag="forecast")
    for dag in ("sales", "suppliers"):
        night.at("02:40").fails(error=REFUSED, dag=dag, **CRITICAL)
    night.at("02:45").fails("send", dag="dunning", team="finance")
    # The release takes each of these pairs for one cause, and its successors do not.
    for dag in ("churn", "cohorts"):
        night.at("02:46").fails("query", UNPROCESSABLE + "7", dag=dag, **CRITICAL)
    for dag in ("payments", "invoices"):
        night.at("02:48").fails("launch", f'ApiException: pods "etl-{dag}" not found', dag=dag, **CRITICAL)
    night.at("02:50").succeeds("poll", dag="weather", run="2026-03-09T02:45")
    storm(night.at("02:58"), "scrapers")
    night.at("02:59")


def cut_off(night):
    night.running = False
    night.at("02:59:30").fails("label", dag="shipping", **CRITICAL)
    night.succeeds("issue", 2, dag="refunds")
    night.decide()
    night.at("03:00").fails("grade", dag="returns", **CRITICAL)
    night.succeeds("expire", 2, dag="coupons")


def make_tokens(night):
    roles = {"grafana": "viewer", "airflow-prod": "ingest", "leaked": "admin"}
    secrets = {
        name: create_token(night.database, name, role, None, "admin", night.now)[1]
        for name, role in roles.items()
    }
    revoke_token(night.database, "leaked", "admin", night.now)
    return secrets


def write_spool(target):
    """With no URL set, the client keeps its events."""
    os.environ["TOCSIN_SPOOL_DIR"] = "spool"
    callbacks = tocsin_airflow.callbacks(**CRITICAL)
    error = ConnectionError("the mail relay hung up")
    for slot, dag, task, attempt, exception in (
        ("on_retry_callback", "newsletter", "send", 2, error),
        ("on_failure_callback", "newsletter", "send", 3, error),
        ("on_success_callback", "catalog", "index", 2, None),
    ):
        more = {
            "start_date": march(9, 2, 50 + 2 * attempt),
            "end_date": march(9, 2, 51 + 2 * attempt),
            "log_url": f"https://airflow.example.com/dags/{dag}/runs/2026-03-09/tasks/{task}",
        }
        context = task_context(
            exception, dag_id=dag, task_id=task, run_id="2026-03-09", try_number=attempt, **more
        )
        context["dag"].dag_id, context["task"].task_id = dag, task
        callbacks[slot](context)
    [folder] = Path("spool").iterdir()
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(folder, target / folder.name.replace(f"-{os.geteuid()}-", "-UID-"))


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def main(target):
    assert all(Path(each.__file__).is_relative_to(Path.cwd()) for each in (tocsin, tocsin_airflow))
    rules = yaml.safe_load((target / "tocsin.yaml").read_text())
    night = Rig(Path.cwd(), "sqlite:///tocsin.db")
    with FakeSlack() as slack, FakePagerDuty() as pagerduty, leading_to(slack, pagerduty):
        receivers = rules.pop("receivers")
        night.follow(rules.pop("routes"), rules, **receivers)
        tokens = make_tokens(night)
        for part in (ended_and_flapping, acted_on, kept_quiet, shapes_of_work, last_hour, cut_off):
            part(night)
    with (target / "tocsin.backup").open("wb") as file:
        back_up(night.database, file, night.now)
    night.database.close()
    assert not Path("tocsin.db-wal").exists()
    (target / "tocsin.db.gz").write_bytes(gzip.compress(Path("tocsin.db").read_bytes(), mtime=0))
    (target / "tokens.json").write_text(json.dumps(tokens, indent=2) + "\n")
    messages = sorted(slack.messages + slack.replies, key=lambda message: message.ts)
    write_lines(target / "slack.jsonl", ({**message.payload, "ts": message.ts} for message in messages))
    write_lines(target / "pagerduty.jsonl", pagerduty.events)
    write_spool(target / "spool")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
