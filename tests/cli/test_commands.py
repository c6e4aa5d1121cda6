import json
import os
import re
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from tests.servers.tocsin import Tocsin
from tests.servers.waiting import eventually
from tests.system.events import failure, success
from tocsin.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, rules):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tocsin.cli.rules.start_logging", lambda: None)
    for name in [name for name in os.environ if name.startswith("TOCSIN_")]:
        monkeypatch.delenv(name)
    (tmp_path / "tocsin.yaml").write_text(yaml.safe_dump(rules))
    return lambda *arguments, **options: CliRunner().invoke(
        main, arguments, catch_exceptions=False, **options
    )


def test_check_prints_the_routes_and_no_secret(run, slack):
    result = run("check", "tocsin.yaml")
    assert (result.exit_code, "chat, pager, mail, hook" in result.output) == (0, True)
    assert slack.token not in result.output


def test_check_warns_of_a_variable_that_a_server_would_refuse(run, monkeypatch):
    monkeypatch.setenv("TOCSIN_BROKER_URL", "sentinel://:hush@host")
    result = run("check", "tocsin.yaml")
    assert (result.exit_code, "warning: TOCSIN_BROKER_URL lacks the name" in result.stderr) == (0, True)
    assert "hush" not in result.output


def test_check_warns_of_a_secrets_file_that_a_server_could_not_read(run, monkeypatch):
    monkeypatch.setenv("TOCSIN_BROKER_URL_FILE", "no-such-file")
    result = run("check", "tocsin.yaml")
    assert (result.exit_code, "TOCSIN_BROKER_URL_FILE names cannot be read" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"OIDC_CLIENT_ID": "tocsin"}, "OpenID Connect needs TOCSIN_OIDC_ISSUER"),
        ({"CA_FILE": "tocsin.yaml"}, "TOCSIN_CA_FILE must name"),
        ({"DATABASE_URL": "mysql://db/tocsin"}, "TOCSIN_DATABASE_URL must look like"),
        ({"ADMIN_TOKEN": "x" * 40, "INGEST_TOKEN": "x" * 40}, "equals TOCSIN_ADMIN_TOKEN"),
        ({"RETENTION": "2d", "RETENTION_SUCCESSES": "3d"}, "is longer than TOCSIN_RETENTION"),
        ({"RETENTION": "soon"}, 'TOCSIN_RETENTION is "soon"'),
    ],
)
def test_check_warns_once_of_settings_that_stop_a_start(run, monkeypatch, variables, said):
    for name, value in variables.items():
        monkeypatch.setenv(f"TOCSIN_{name}", value)
    [warning] = run("check", "tocsin.yaml").stderr.splitlines()
    assert (said in warning, warning.endswith("will not start.")) == (True, True)


def test_check_fails_with_file_and_line(run, tmp_path):
    (tmp_path / "ci.yaml").write_text(
        "receivers:\n  p:\n    type: pagerduty\n    routing_key: ${UNSET}\nroutes: [to: p]"
    )
    result = run("check", "ci.yaml")
    assert (result.exit_code, result.stderr.startswith("ci.yaml:4: the variable UNSET")) == (1, True)
    assert run("check", "ci.yaml", "--no-secrets").exit_code == 0
    assert "cannot read" in run("check", "nowhere.yaml").stderr


def test_a_test_message_is_marked_and_leaves_no_page_open(run, slack, pagerduty, smtp, webhook):
    assert [run("test-receiver", name).exit_code for name in ("chat", "pager", "mail", "hook")] == [0] * 4
    assert "[TEST]" in slack.posts[0].text
    assert "[TEST]" in smtp.mails[0].subject
    assert webhook.bodies[0]["data"]["test"] is True
    assert (pagerduty.actions, pagerduty.open_keys) == (["trigger", "resolve"], [])


def test_a_refused_test_message_is_explained(run, slack):
    slack.refuse_with("not_in_channel")
    result = run("test-receiver", "chat")
    assert (result.exit_code, "not_in_channel" in result.stderr, "nvite" in result.stderr) == (1, True, True)
    assert 'Did you mean "chat"?' in run("test-receiver", "chta").stderr


def test_replay_sends_nothing_and_counts_notifications_on_the_events_own_clock(run, slack):
    events = [failure(run_id=f"r{hour}", at=f"2026-03-09T0{hour}:00Z") for hour in (5, 0, 1)]
    events.append(success(run_id="r9", at="2026-03-09T09:00Z"))
    lines = "\ufeff" + "\r\n\r\n".join(map(json.dumps, events))
    [incident] = json.loads(run("replay", "-", "--json", input=lines).output)["incidents"]
    assert (incident["route"], incident["dag_ids"], incident["state"], incident["pings"]) == (
        "all",
        ["orders"],
        "resolved",
        2,
    )
    assert slack.requests == []
    Path("bad.jsonl").write_text("\n{}")
    assert "bad.jsonl:2: type: is required" in run("replay", "bad.jsonl").stderr


def test_history_shows_each_decision_and_keeps_a_dags_text_harmless(serve):
    serve.post(failure(error={"type": "E", "message": "\x1b[2J[red]x\nforged"}), failure("other"))
    serve.settle()
    shown = serve.run("history", "--dag", "orders", "--since", "7d").stdout
    assert len(shown.splitlines()) == 2
    assert "[2J[red]x forged" in shown
    assert "\x1b" not in shown
    assert all(f"Delivered to {name} at" in shown for name in ("chat", "pager", "mail", "hook"))
    assert len(json.loads(serve.run("history", "--json").stdout)["items"]) == 2


def test_history_says_where_it_looked_for_a_database(run):
    assert ".tocsin/tocsin.db" in run("history").stderr


def test_a_bad_rules_file_stops_the_start(tmp_path):
    result = Tocsin(tmp_path, "routes: []").run("serve")
    assert (result.returncode, result.stderr.startswith("tocsin.yaml:1: ")) == (1, True)


def test_the_demo_plays_its_night_apart_from_any_real_tocsin(serve, slack):
    result = serve.run("demo")
    assert result.returncode == 0, result.stderr
    assert "nightly_orders.load failed: ConnectionResetError" in result.stdout
    assert re.search("3 tasks in 3 DAGs failed: .*Connection refused", result.stdout)
    assert "s3cret" not in result.stdout
    assert "shipment_models is blocked by ingest_shipments.load" in result.stdout
    for blocked in ("wait_for_shipments failed", "refresh_scores failed"):
        assert f"{blocked}: Blocked by ingest_shipments.load" in result.stdout
    assert "freight_costs may miss its deadline" in result.stdout
    assert re.findall(r"\w+/pager", result.stdout) == ["ingest/pager"]
    assert (serve.events(), slack.requests) == ([], [])


def test_the_terminal_does_what_the_pages_do(serve, pagerduty):
    def as_json(*arguments):
        result = serve.run(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    serve.post(failure(team="finance"), failure("crm"))
    serve.settle()
    assert as_json("incident", "snooze", "1", "2", "--author", "dba")["items"][1]["acknowledged_by"] == "dba"
    as_json("incident", "note", "1", "seen before")
    as_json("incident", "resend", str(as_json("incident", "show", "1")["deliveries"][0]["id"]))
    as_json("incident", "resolve", "2")
    assert [each["id"] for each in as_json("incident", "list", "--state", "acknowledged")["items"]] == [1]
    assert "noted: seen before" in serve.run("incident", "show", "1").stdout
    assert as_json("export", "--search", "keyerror", "--team", "finance")["dag_id"] == "orders"
    assert as_json("history", "--runs", "--dag", "orders", "--task", "load")["runs"][0]["outcome"] == "failed"
    assert as_json("silence", "preview", "team=finance")["open"] == 1
    assert [each["fault"] for each in as_json("rules")["receivers"]] == [None] * 4
    assert "Notifications attempted: 2" in serve.run("insights").stdout
    in_full = serve.run("insights", "--ranking", "noisiest", "--sort", "failures").stdout
    assert ("Noisiest DAGs" in in_full, "Flaky tasks" in in_full) == (True, False)
    assert serve.run("incident", "ack", "9").stderr == "There is no incident 9.\n"
    eventually(lambda: len(pagerduty.open_keys) == 1)
