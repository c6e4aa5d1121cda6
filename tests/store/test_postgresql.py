"""Failovers, poolers and encodings, on the real servers."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import psycopg
import pytest
from sqlalchemy import text

from tests.engine.rig import Rig
from tests.servers.freezing import frozen
from tests.servers.pgbouncer import PgBouncer
from tests.servers.postgres import Postgres, through
from tests.servers.waiting import eventually, free_port
from tocsin.health.watchdog import Watchdog
from tocsin.loop import Loop, Watch
from tocsin.store import health
from tocsin.store.backup import Backup, back_up
from tocsin.store.database import Database, DatabaseUnavailable
from tocsin.store.schema import migrate
from tocsin.web.app import create_app

pytestmark = pytest.mark.slow

LOG = {"type": "log"}


@pytest.fixture
def stack():
    with ExitStack() as made:
        yield made


@pytest.fixture
def pair():
    """A primary, its synchronous standby, and a database in them."""
    with Postgres() as first:
        url = first.new_database()
        with Postgres(standby_of=first) as second:
            yield first, second, url


def opened(stack, url):
    return stack.enter_context(closing(Database(url)))


def rig_on(stack, folder, url):
    rig = Rig(folder, url)
    stack.callback(rig.database.close)
    return rig.follow(log=LOG)


def port_written_to(database):
    with suppress(DatabaseUnavailable), database.write() as connection:
        health.probe(connection, datetime.now(UTC))
        return connection.scalar(text("SELECT inet_server_port()"))
    return None


def fill_pool(database):
    with ExitStack() as held:
        for _ in range(4):
            held.enter_context(database.read())


@pytest.mark.parametrize("is_pooled", [False, True])
def test_sessions_that_stay_read_only_are_left_and_the_probes_say_so_meanwhile(
    postgres, stack, tmp_path, is_pooled
):
    url = postgres.new_database()
    name, way = url.rpartition("/")[2], stack.enter_context(PgBouncer(postgres)) if is_pooled else postgres
    rig = rig_on(stack, tmp_path, through(url, way))
    client = create_app(rig.node).test_client()
    postgres.run(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    postgres.run(f"SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = '{name}'")
    with pytest.raises(DatabaseUnavailable, match="read-only"):
        rig.fails()
    assert client.get("/readyz").status_code == 503
    assert client.get("/healthz").json["status"] == "degraded"
    assert rig.incidents == []
    fill_pool(rig.database)

    postgres.run(f"ALTER DATABASE {name} RESET default_transaction_read_only")
    eventually(lambda: client.get("/readyz").status_code == 200, 10 * is_pooled)
    assert client.get("/healthz").json == {"status": "ok"}


def test_the_log_names_each_host_of_a_failover_once_and_then_its_end(pair, stack, tmp_path, caplog):
    first, second, url = pair
    client = create_app(rig_on(stack, tmp_path, through(url, first, second)).node).test_client()
    caplog.set_level("INFO", "tocsin.store")
    caplog.clear()
    first.stop()
    assert [client.get("/readyz").status_code for _ in range(3)] == [503] * 3
    second.promote()
    assert [client.get("/readyz").status_code for _ in range(3)] == [200] * 3

    error, found, end = caplog.messages
    assert f"No host takes writes. 127.0.0.1:{first.port}: connection failed" in error
    assert f"127.0.0.1:{second.port} is read-only" in error
    assert found == f"PostgreSQL at 127.0.0.1:{second.port} takes the writes."
    assert end.startswith("Can use the database again, after ")


def test_a_listed_host_that_does_not_answer_is_warned_of_before_it_is_needed(postgres, stack, caplog):
    absent = SimpleNamespace(port=free_port())
    database = opened(stack, through(postgres.new_database(), absent, postgres, postgres))
    migrate(database)
    database.warn_of_absent_standbys()
    [warning] = [each.message for each in caplog.records if each.levelname == "WARNING"]
    assert warning.startswith(f"PostgreSQL at 127.0.0.1:{absent.port} could not take over: connection failed")


def test_it_follows_the_primary_through_every_kind_of_failover(pair, stack, tmp_path):
    first, second, url = pair
    rig = rig_on(stack, tmp_path, through(url, second, first))
    database = rig.database
    assert port_written_to(database) == first.port
    rig.fails(dag="before")

    # The old primary still answers, and no longer learns what happens.
    fill_pool(database)
    first.configure("default_transaction_read_only", "on")
    assert port_written_to(database) is None
    assert len(rig.incidents) == 1
    second.promote()
    assert port_written_to(database) == second.port
    assert rig.fails(dag="after", error="KeyError: 'id'").reason == "opened"

    # It freezes in the middle of a transaction, and its kernel keeps the connection alive.
    first.stop()
    first.follow(second)
    database._server.stall_seconds = 1
    pool = stack.enter_context(ThreadPoolExecutor(1))
    with frozen(second.pid):
        stuck = pool.submit(port_written_to, database)
        first.promote()
        eventually(lambda: database.free_stuck_transactions() or stuck.done(), 60)
        assert stuck.result(0) == first.port

    # It comes back, and takes itself for the primary.
    database.close()
    assert port_written_to(database) == first.port
    assert [each.dag_ids for each in rig.incidents] == [["before"], ["after"]]


def test_it_does_not_believe_what_a_pooler_remembers_of_its_server(pair, stack):
    first, second, url = pair
    poolers = [stack.enter_context(PgBouncer(each)) for each in (second, first)]
    database = opened(stack, through(url, *poolers))
    migrate(database)
    first.stop()
    second.promote()
    database._server.stall_seconds = 1
    with Loop("watchdog", database.free_stuck_transactions, every=0.1):
        assert eventually(lambda: port_written_to(database), 60) == second.port


def test_a_missing_synchronous_standby_is_named_and_people_can_still_sign_in(pair, stack, tmp_path, caplog):
    first, second, url = pair
    rig = rig_on(stack, tmp_path, url)
    client, database = create_app(rig.node).test_client(), rig.database
    database._server.stall_seconds = 1
    caplog.set_level("INFO", "tocsin.store")
    caplog.clear()
    second.stop()
    waiting = stack.enter_context(ThreadPoolExecutor(1)).submit(port_written_to, database)
    try:
        eventually(lambda: database.free_stuck_transactions() or "synchronous standby" in caplog.text)
        with Watch("commit of events") as watch:
            watch.renew(rest=-2 * watch.patience)
            Watchdog(rig.node).look()
            assert client.get("/healthz").json["status"] == "degraded"
        assert client.post("/sign-in", data={"token": "admin"}).status_code == 303
        assert "The database takes no writes" in client.get("/").text
        assert "Nothing is broken" not in client.get("/").text
        assert "again" not in caplog.text
    finally:
        second.start()
    assert waiting.result(30) == first.port
    database.free_stuck_transactions()
    assert client.get("/healthz").json == {"status": "ok"}


@pytest.mark.parametrize("news", ["a failure", "its end"])
def test_nothing_is_sent_that_a_promotion_could_undo(pair, stack, tmp_path, pagerduty, news):
    first, second, url = pair
    rig = rig_on(stack, tmp_path, through(url, first, second)).follow(pager=pagerduty.settings)
    rig.running = news == "its end"
    rig.fails()
    rig.running = False
    if news == "its end":
        rig.succeeds(attempt=2)
    sent_before = len(pagerduty.exchanges)

    second.stop()
    settling = stack.enter_context(ThreadPoolExecutor(1)).submit(rig.settle)
    try:
        eventually(lambda: first.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'"))
    finally:
        first.stop()
    assert isinstance(settling.exception(30), DatabaseUnavailable)
    assert len(pagerduty.exchanges) == sent_before

    second.start()
    second.promote()
    rig.running = True
    rig.after("1m")
    if news == "a failure":
        rig.succeeds(attempt=2)
    sent = [each.request.json for each in pagerduty.exchanges]
    assert [each["event_action"] for each in sent] == ["trigger", "resolve"]
    assert sent[0]["dedup_key"] == sent[1]["dedup_key"]


def test_an_error_names_every_host_and_no_password():
    ports = free_port(), free_port()
    database = Database("postgresql://ada:hush@127.0.0.1:{},127.0.0.1:{}/x".format(*ports))
    with pytest.raises(DatabaseUnavailable, match="{}.*{}".format(*ports)) as refusal, database.read():
        pass
    assert "hush" not in str(refusal.value)


def test_everything_works_through_pgbouncer_and_leaves_nothing_in_a_session(postgres, stack, tmp_path):
    pooler = stack.enter_context(PgBouncer(postgres, sessions=3))
    url = through(postgres.new_database(), pooler)
    sessions = [psycopg.connect(url, prepare_threshold=None) for _ in range(3)]
    for each in sessions:
        each.execute("SELECT 1")
    for each in sessions:
        each.commit()
    rig = rig_on(stack, tmp_path, url)
    for number in range(8):
        assert rig.fails(dag=f"dag_{number}").reason in ("opened", "joined")
    client, admin = create_app(rig.node).test_client(), {"Authorization": "Bearer admin"}
    for path in ("/api/v1/events?q=e", "/api/v1/events/export?format=csv", "/api/v1/insights", "/metrics"):
        assert client.get(path, headers=admin, buffered=True).status_code == 200
    file = io.BytesIO()
    rows = back_up(rig.database, file, rig.now)
    copy = opened(stack, through(postgres.new_database(), pooler))
    assert Backup(io.BytesIO(file.getvalue())).restore(copy) == rows

    left = """
        SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
        UNION ALL SELECT statement FROM pg_prepared_statements
        UNION ALL SELECT statement FROM pg_cursors WHERE is_holdable
        UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    """
    assert [each.execute(left).fetchall() for each in sessions] == [[], [], []]
    for each in sessions:
        each.close()


@pytest.mark.parametrize("is_mid_statement", [False, True])
def test_a_frozen_engine_loses_its_lock_behind_pgbouncer(postgres, stack, is_mid_statement):
    url = through(postgres.new_database(), stack.enter_context(PgBouncer(postgres)))
    stopped, other = opened(stack, url), opened(stack, url)
    stopped._server.stall_seconds = other._server.stall_seconds = 1
    has_lock = threading.Event()

    def take_over():
        with suppress(DatabaseUnavailable), other.engine_lock():
            has_lock.set()

    with stopped.engine_lock() as connection:
        if is_mid_statement:
            libpq = connection.connection.driver_connection.pgconn
            libpq.enter_pipeline_mode()
            libpq.send_query_params(b"SELECT 1", None)
            libpq.send_flush_request()
            libpq.flush()
        threading.Thread(target=take_over, daemon=True).start()
        eventually(lambda: (is_mid_statement and other.free_stuck_transactions()) or has_lock.is_set())
        connection.invalidate()


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_another_encoding_is_refused_and_can_still_be_read(postgres, stack, encoding):
    database = opened(stack, postgres.new_database(f"ENCODING {encoding} TEMPLATE template0"))
    with pytest.raises(DatabaseUnavailable, match=f"encoding is {encoding}.*createdb --encoding UTF8"):
        migrate(database)
    with database.read() as connection:
        assert connection.scalar(text("SELECT 'é'")) == "é"


@pytest.mark.parametrize("is_pooled", [False, True])
def test_times_are_read_whatever_style_the_database_writes_them_in(postgres, stack, tmp_path, is_pooled):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET datestyle = 'SQL, DMY'")
    if is_pooled:
        url = through(url, stack.enter_context(PgBouncer(postgres)))
    rig = Rig(tmp_path, url).follow(log=LOG)
    stack.callback(rig.database.close)
    rig.fails()
    assert (rig.events[0].arrived_at, rig.detail().deliveries[0].attempts[0].at) == (rig.now, rig.now)
