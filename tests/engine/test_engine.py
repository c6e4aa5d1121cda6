import subprocess
import sys
import threading

import pytest
import yaml
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from sqlalchemy import delete, select, text, update

from tests.stories import QUIET_ROUTES, stories, tell
from tests.timeline import MIDNIGHT, RULES, Night
from tocsin.core import decide as core
from tocsin.core import slices
from tocsin.core.model.events import TaskSucceeded
from tocsin.core.model.incidents import Notifiable
from tocsin.core.model.timers import TimerKind
from tocsin.engine import batch, priority
from tocsin.store import bulk, tables
from tocsin.store.database import Database, DatabaseUnavailable
from tocsin.store.events import event_log
from tocsin.store.records import RecordStore
from tocsin.store.schema import migrate


def test_the_migrations_make_the_schema_that_the_code_uses(rig):
    with rig.database.read() as connection:
        # The trigram index is of another kind in each database, and has tests of its own.
        options = {"include_name": lambda name, *_: not (name or "").startswith(tables.TRIGRAMS)}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata) == []


def test_processes_that_start_together_migrate_safely(database_url):

    code = "import sys; from tocsin.store.schema import *; migrate(Database(sys.argv[1]))"
    started = [subprocess.Popen([sys.executable, "-c", code, database_url]) for _ in range(3)]
    assert [process.wait() for process in started] == [0, 0, 0]


def test_a_schema_from_a_newer_release_is_refused(rig):
    with rig.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(DatabaseUnavailable, match="newer than this program"):
        migrate(rig.database)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(events=stories(), batch_size=st.integers(1, 12))
def test_live_equals_replay_however_the_events_are_batched(rig, monkeypatch, events, batch_size):
    monkeypatch.setattr(batch, "BATCH_SIZE", batch_size)
    monkeypatch.setattr(slices, "SLICE", 1)
    monkeypatch.setattr(slices, "FEW", 1)
    monkeypatch.setattr(bulk, "_MANY", 2)
    rules = yaml.safe_load(RULES + QUIET_ROUTES)
    rig.running = False
    rig.follow(rules.pop("routes"), **rules.pop("receivers"), sections=rules)
    with rig.database.write() as connection:
        for table in tables.metadata.sorted_tables:
            connection.execute(delete(table))
        for seq, event in enumerate(events, 1):
            connection.execute(tables.events.insert(), {**event_log.row_of(event), "seq": seq})
    rig.now = events[-1].arrived_at
    rig.decide()

    replayed = tell(Night(QUIET_ROUTES), events)
    with rig.database.read() as connection:
        stored = select(tables.incidents.c.body).order_by(tables.incidents.c.key)
        assert RecordStore(connection).query(Notifiable, stored) == replayed.incidents
    reasons = [outcome.decision.reason for outcome in replayed.outcomes if outcome.event]
    assert [event.decision.reason for event in rig.events] == reasons


def test_engines_side_by_side_decide_each_event_once(rig, database_url, slack, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_SIZE", 3)
    rig.follow(chat=slack.settings).running = False
    for index in range(40):
        rig.fails(map_index=index)

    def work():
        node = replace(rig.node, database=Database(database_url))
        engine = batch.Engine(node)
        while engine.run_once():
            pass
        node.database.close()

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(rig.incidents) == 1
    assert rig.detail().alerts[0].failures == len(rig.detail().timeline) == 40


def test_an_event_that_commits_after_a_newer_one_is_not_skipped(rig):
    rig.running = False
    rig.fails(dag="first")
    rig.fails(dag="second")
    with rig.database.write() as connection:
        slow = connection.execute(
            delete(tables.events).where(tables.events.c.seq == 1).returning(tables.events)
        )
        row = dict(slow.mappings().one())
    rig.decide()
    with rig.database.write() as connection:
        connection.execute(tables.events.insert(), row)
    rig.decide()
    assert all(event.decision for event in rig.events)


def test_an_event_that_makes_the_core_fail_is_set_aside_shown_and_reported(rig, slack, monkeypatch):
    tries = []

    def failing_on_poison(state, rules, event):
        outcome = core.decide(state, rules, event)
        if event.dag_id == "poison":
            tries.append(event)
            raise ValueError
        return outcome

    monkeypatch.setattr(batch, "decide", failing_on_poison)
    rig.follow(chat=slack.settings).running = False
    for dag in ("before", "poison", "after"):
        rig.fails(dag=dag, error=f"KeyError: '{dag}'")
    rig.settle()
    assert [event.decision.reason for event in rig.events] == ["opened", "set_aside", "opened", "opened"]
    assert [incident.dag_ids for incident in rig.incidents] == [["before"], ["after"], []]
    assert "Event 2 (task.failed, poison load) made the engine fail" in slack.posts[-1].shown
    assert len(tries) == 1 + batch.TRIES


def test_an_event_that_cannot_be_read_is_set_aside_and_still_listed(rig):
    rig.running = False
    rig.fails(dag="torn")
    rig.fails(dag="whole")
    with rig.database.write() as connection:
        connection.execute(update(tables.events).where(tables.events.c.seq == 1).values(body="{"))
    rig.settle()
    assert [(event.dag_id, event.decision.reason) for event in rig.events[:2]] == [
        ("torn", "set_aside"),
        ("whole", "nobody"),
    ]


def test_a_timer_that_fails_is_dropped_and_reported(rig, monkeypatch):
    rig.fails()
    monkeypatch.setitem(core._TIMERS, TimerKind.EXPIRY, lambda context, subject: 1 / 0)
    rig.at("00:00", day=31).fails(dag="other")
    assert [incident.kind for incident in rig.incidents] == ["failed", "broken", "failed"]


def test_a_fault_of_the_database_sets_nothing_aside(rig, monkeypatch):
    def disk_full(*_):
        raise DatabaseUnavailable("database or disk is full")

    rig.running = False
    rig.fails()
    with monkeypatch.context() as patch:
        patch.setattr(event_log, "record", disk_full)
        for _ in range(5):
            with pytest.raises(DatabaseUnavailable):
                rig.decide()
    rig.decide()
    assert [(event.decision.reason, event.arrived_at) for event in rig.events] == [("nobody", MIDNIGHT)]


def test_in_a_backlog_a_failure_goes_ahead_of_other_dags_and_keeps_its_own_dags_order(rig, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_SIZE", 5)
    monkeypatch.setattr(priority, "LONG_BACKLOG", 10)
    monkeypatch.setattr(priority, "LARGEST_SHARE", 0.25)
    rig.follow(log={"type": "log"}).running = False
    for number in range(30):
        rig.succeeds(dag="busy", run=f"run {number}", run_at=None)
    rig.fails(dag="busy")
    rig.silences("1h", dag="crm")
    rig.retries(error="ConnectionResetError: by peer")
    rig.fails(attempt=2)
    rig.fails(dag="crm")
    rig.succeeds(dag="calm")

    assert [rig.engine.run_once(), rig.engine.run_once()] == [5, 4]
    decided = [(event.dag_id, event.decision.reason) for event in rig.events[5:] if event.decision]
    assert decided == [("", "silence"), ("orders", "retry"), ("orders", "opened"), ("crm", "silenced")]
    assert rig.incidents[0].cause == "ConnectionResetError: by peer"
    rig.decide()
    assert all(event.decision for event in rig.events)
    assert len(rig.incidents) == 3


@pytest.mark.parametrize("size", [3, 47, 2 * 512 + 256 + 33])
def test_of_a_batch_only_the_first_event_with_each_id_is_stored(rig, size):
    def event(name):
        return TaskSucceeded(at=rig.now, arrived_at=rig.now, id=name, dag_id="orders", task_id="load")

    names = [f"new {number}" for number in range(size)]
    with rig.database.write() as connection:
        event_log.append(connection, [event("known")])
        fresh = event_log.append(connection, [*map(event, ["known", None, None, *names, names[0]])])
        stored = [each.decode().id for each in event_log.pending(connection, 2_000)]
    assert fresh == [False, True, True, *[True] * size, False]
    assert stored == ["known", None, None, *names]
