"""An older worker beside a newer one. The newer one is played by editing what is stored."""

import json

import pytest
from click.testing import CliRunner
from msgspec import Struct
from sqlalchemy import select, update

from tocsin.cli import main
from tocsin.core import decide as core
from tocsin.core.model.timers import TimerKind
from tocsin.engine import batch, set_aside
from tocsin.health.checks import problem
from tocsin.store import tables
from tocsin.store.sources import cursors
from tocsin.store.unknown_fields import rewritten
from tocsin.web.app import create_app


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(set_aside, "WAIT_FOR_A_NEWER_SECONDS", 0)


def bodies(rig, table):
    with rig.database.read() as connection:
        return [json.loads(body) for body in connection.scalars(select(table.c.body))]


def edit(rig, table, change, *where):
    with rig.database.write() as connection:
        for body in connection.scalars(select(table.c.body).where(*where)).all():
            connection.execute(update(table).where(table.c.body == body).values(body=change(body)))


def swap(rig, table, old, new, *where):
    edit(rig, table, lambda body: body.replace(old, new), *where)


def with_new_fields(body):
    record = json.loads(body) | {"new": {"deep": [1]}}
    for attempt in record.get("facts", ()):
        attempt["new"], attempt["error"]["new"] = attempt["seq"], "nested"
    return json.dumps(record)


def reasons(rig):
    return [event.decision.reason for event in rig.events if event.dag_id]


def test_a_rewritten_record_keeps_the_fields_of_a_newer_release(rig, slack):
    rig.follow(chat=slack.settings).retries()
    rig.fails(attempt=2)
    kinds = tables.dags, tables.runs, tables.instances, tables.incidents, tables.alerts, tables.failures
    for table in kinds:
        edit(rig, table, with_new_fields)
    before = [bodies(rig, table) for table in kinds]
    rig.after("2h").fails(attempt=2, log_url="https://airflow.example.com/log", happened="00:00")
    rig.succeeds(attempt=3, run_started_at=rig.now)
    assert rig.incidents[0].state == "resolved"
    for table, [old] in zip(kinds, before, strict=True):
        [record] = bodies(rig, table)
        assert record != old
        assert record["new"] == {"deep": [1]}
    retry, failure, success = bodies(rig, tables.instances)[0]["facts"]
    assert (retry["new"], failure["new"], success.get("new")) == (1, 2, None)
    assert (failure["error"]["new"], failure["log_url"]) == ("nested", "https://airflow.example.com/log")


class Part(Struct, omit_defaults=True):
    seq: int = 0
    size: int = 0


class Pair(Struct, array_like=True):
    one: int


class Whole(Struct, omit_defaults=True):
    part: Part | None = None
    parts: tuple[Part, ...] = ()
    named: dict[str, Part] = {}
    pair: Pair | None = None
    flag: bool = False


@pytest.mark.parametrize(
    ("stored", "new", "written"),
    [
        ({"flag": True, "x": 1}, Whole(), {"x": 1}),
        ({"flag": False}, Whole(flag=True), {"flag": True}),
        ({"part": {"size": 1, "x": 1}}, Whole(Part(size=2)), {"part": {"size": 2, "x": 1}}),
        ({"part": {"seq": 1, "x": 1}}, Whole(Part(seq=2)), {"part": {"seq": 2}}),
        ({"part": {"x": 1}}, Whole(), {}),
        ({"pair": [1, "x"]}, Whole(pair=Pair(1), flag=True), {"pair": [1, "x"], "flag": True}),
        ({"pair": [1, "x"]}, Whole(pair=Pair(2)), {"pair": [2]}),
        (
            {"named": {"a": {"x": 1}, "b": {"x": 2}}},
            Whole(named={"b": Part(size=1)}),
            {"named": {"b": {"size": 1, "x": 2}}},
        ),
        (
            {"parts": [{"seq": 1, "x": 1}, {"seq": 2, "x": 2}]},
            Whole(parts=(Part(2, size=5), Part(3))),
            {"parts": [{"seq": 2, "size": 5, "x": 2}, {"seq": 3}]},
        ),
        (
            {"parts": [{"size": 1, "x": 1}]},
            Whole(parts=(Part(size=2), Part(size=1))),
            {"parts": [{"size": 2}, {"size": 1, "x": 1}]},
        ),
        ({"parts": [{"size": 1, "x": 1}]}, Whole(parts=(Part(size=2),)), {"parts": [{"size": 2, "x": 1}]}),
    ],
)
def test_an_unknown_field_stays_with_the_thing_that_had_it(stored, new, written):
    assert json.loads(rewritten(json.dumps(stored), new)) == written


def test_a_cursor_keeps_the_fields_of_a_newer_release(rig):
    with rig.database.write() as connection:
        cursors.take(connection, "prod", "me", rig.now, rig.now, cursors.Cursor("prod"))
    edit(rig, tables.places, with_new_fields)
    with rig.database.write() as connection:
        assert cursors.save(connection, "prod", "me", cursors.Cursor("prod", is_down=True))
    [cursor] = bodies(rig, tables.places)
    assert (cursor["is_down"], cursor["new"]) == (True, {"deep": [1]})


def with_a_newer_event(rig, slack):
    rig.follow(chat=slack.settings).running = False
    rig.fails(dag="newer", error="KeyError: 'a'")
    rig.fails(dag="usual", error="KeyError: 'b'")
    swap(rig, tables.events, "task.failed", "task.melted", tables.events.c.seq == 1)
    rig.running = True


def test_a_newer_worker_that_is_running_decides_its_event_in_order(rig, slack, monkeypatch):
    def newer_worker(seconds):
        swap(rig, tables.events, "task.melted", "task.failed")
        batch.Engine(rig.node).run_once()

    with_a_newer_event(rig, slack)
    monkeypatch.setattr(set_aside.Siding, "let_a_newer_engine_try", newer_worker)
    rig.settle()
    assert [incident.dag_ids for incident in rig.incidents] == [["newer"], ["usual"]]


def test_an_event_of_an_unknown_type_holds_up_nothing_and_waits_for_a_newer_worker(rig, slack):
    with_a_newer_event(rig, slack)
    with rig.database.write() as connection:
        connection.execute(update(tables.events).where(tables.events.c.seq == 1).values(type="task.melted"))
    rig.settle()
    assert "tocsin run-again 1" in slack.posts[-1].shown
    client = create_app(rig.node).test_client()
    for path in ("/history", "/events/1", "/api/v1/events"):
        assert "melted" in client.get(path, headers={"Authorization": "Bearer admin"}).text
    rig.restarts().after("1m")
    assert reasons(rig) == ["set_aside", "opened"]

    swap(rig, tables.events, "task.melted", "task.failed")
    rig.restarts().after("1m")
    assert reasons(rig) == ["set_aside", "opened", "opened"]
    assert [(each.dag_ids, each.state) for each in rig.incidents] == [
        (["usual"], "open"),
        ([], "resolved"),
        (["newer"], "open"),
    ]


def test_an_event_whose_record_cannot_be_read_waits_for_a_newer_worker(rig, slack):
    rig.follow(chat=slack.settings).fails()
    swap(rig, tables.alerts, '"kind":"failed"', '"kind":"melted"')
    assert rig.succeeds(attempt=2).reason == "set_aside"
    assert rig.fails(dag="other", error="KeyError: 'a'").reason == "opened"
    rig.restarts().after("1m")
    swap(rig, tables.alerts, '"kind":"melted"', '"kind":"failed"')
    rig.restarts()
    assert [each.state for each in rig.incidents] == ["resolved", "resolved", "open"]


def test_a_timer_of_an_unknown_kind_waits_for_a_newer_worker(rig, slack):
    rig.follow(chat=slack.settings).fails()
    rig.snoozes("1h")
    swap(rig, tables.timers, f'"kind":"{TimerKind.SNOOZE}"', '"kind":"nap"')
    rig.after("2h").restarts()
    assert [each.state for each in rig.incidents] == ["acknowledged", "open"]
    swap(rig, tables.timers, '"kind":"nap"', f'"kind":"{TimerKind.SNOOZE}"')
    rig.restarts()
    assert [each.state for each in rig.incidents] == ["open", "resolved"]


def test_it_shows_if_even_the_alert_about_a_newer_record_cannot_be_decided(rig, slack):
    rig.follow(chat=slack.settings).fails()
    swap(rig, tables.counters, '"value":1', '"value":[1]')
    rig.fails(dag="other", error="KeyError: 'a'")
    assert "cannot read what a newer release has stored" in problem(rig.node)


@pytest.fixture
def poisoned(rig, slack, monkeypatch):
    """Two events are set aside for a bug, which is then fixed."""
    with monkeypatch.context() as bug:
        bug.setattr(batch, "decide", lambda *given: 1 / 0 if given[2].dag_id else core.decide(*given))
        rig.follow(chat=slack.settings).fails(dag="one", error="KeyError: 'a'", id="first")
        rig.fails(dag="two", error="KeyError: 'b'")
    rig.restarts().after("1h")
    assert reasons(rig) == ["set_aside"] * 2
    return rig


def test_the_api_runs_a_set_aside_event_again_once(poisoned):
    def run_again(seq, token="admin"):
        client = create_app(poisoned.node).test_client()
        return client.post(f"/api/v1/events/{seq}/run-again", headers={"Authorization": f"Bearer {token}"})

    assert run_again(1, "ingest").status_code in (401, 403)
    assert [run_again(seq).status_code for seq in (2, 99, 10**30)] == [404] * 3
    assert run_again(1).json == run_again(1).json == {"seq": 1, "copy_seq": 5}
    poisoned.settle()
    original, copy = poisoned.events[0], poisoned.events[4]
    assert original.outcome.event_seqs == [5]
    assert (copy.id, copy.at, copy.arrived_at) == ("first", original.at, poisoned.now)
    assert [(each.dag_ids, each.state) for each in poisoned.incidents] == [([], "open"), (["one"], "open")]


def test_the_alert_names_all_that_wait_and_then_what_is_left(poisoned, slack):
    shown = slack.messages[0].shown
    assert ["Event 3 (task.failed, two load)" in shown, "1 (task.failed, one load)" in shown] == [True, True]
    assert "tocsin run-again --all" in shown
    set_aside.run_again(poisoned.database, [3], poisoned.now)
    poisoned.after("5s")
    shown = slack.messages[0].shown
    assert ("tocsin run-again 1" in shown, "two load" in shown) == (True, False)
    assert poisoned.incidents[0].pings == 1


def test_a_critical_failure_that_is_set_aside_wakes_somebody_and_its_number_stays_good(rig, monkeypatch):
    routes = [{"match": {"severity": "critical"}, "to": "pager"}, {"to": "chat"}]
    with monkeypatch.context() as bug:
        bug.setattr(batch, "decide", lambda *given: 1 / 0 if given[2].dag_id else core.decide(*given))
        rig.follow(routes, pager={"type": "log"}, chat={"type": "log"}).fails(severity="critical")
        assert rig.delivery("pager").state == "sent"
        [first] = set_aside.run_again(rig.database, [1], rig.now)
        rig.settle()
    [second] = set_aside.run_again(rig.database, [1], rig.now)
    rig.settle()
    assert second.copy_seq > first.copy_seq
    assert [each.kind for each in rig.incidents if each.state == "open"] == ["failed"]


def test_the_command_runs_all_again_and_that_ends_the_alert(poisoned, database_url, tmp_path):
    def run(*arguments):
        environ = {"TOCSIN_DATABASE_URL": database_url, "TOCSIN_CONFIG": str(tmp_path / "tocsin.yaml")}
        return CliRunner().invoke(main, ["run-again", *arguments], env=environ)

    assert (run().exit_code, run("2").output) == (2, "There is no set-aside event 2.\n")
    assert run("--all").output == "Event 1 is run again as event 5.\nEvent 3 is run again as event 6.\n"
    assert run("--all").output == "None is set aside.\n"
    poisoned.settle()
    assert [each.state for each in poisoned.incidents] == ["resolved", "open", "open"]


def test_a_message_about_an_incident_that_cannot_be_read_holds_up_no_other(rig, slack):
    rig.follow(chat=slack.settings).fails(dag="newer", error="KeyError: 'a'")
    rig.fails(dag="usual", error="KeyError: 'b'")
    rig.running = False
    for dag in ("newer", "usual"):
        rig.succeeds(dag=dag, attempt=2)
    rig.decide()
    swap(rig, tables.incidents, '"kind":"failed"', '"kind":"melted"', tables.incidents.c.key == 1)
    rig.running = True
    rig.after("1m").after("1s")
    assert rig.delivery("chat", 2).state == "sent"
    swap(rig, tables.incidents, '"kind":"melted"', '"kind":"failed"')
    rig.restarts().after("10m")
    assert rig.delivery("chat", 1).state == "sent"
