"""Backing up, restoring, and moving from SQLite to PostgreSQL."""

import gzip
import io
import shutil
import signal
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from sqlalchemy import delete, inspect, text

from tests.engine.rig import Rig
from tests.servers.tocsin import Tocsin
from tests.servers.waiting import eventually
from tests.store.tables import retain, rows_of
from tocsin.access.roles import ADMIN
from tocsin.access.sessions import begin_session
from tocsin.cli import backups, main
from tocsin.store import backup, schema, tables
from tocsin.store.backup import Backup, BadBackup, back_up
from tocsin.store.database import Database

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
ERROR = 'OSError: "naïve" \\N \t \U0001f514\u2028\nsecond line'
LATER_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{present}"

def upgrade():
    op.alter_column("events", "dag_id", new_column_name="pipeline")
"""


@pytest.fixture
def empty(tmp_path, request):
    def url_of(kind):
        if kind.startswith("sqlite"):
            return f"sqlite:///{tmp_path / 'restored.db'}"
        return request.getfixturevalue("postgres").new_database()

    return url_of


@pytest.fixture
def run(tmp_path, monkeypatch):
    def on(url, *arguments, **options):
        environ = {"TOCSIN_DATABASE_URL": url, "TOCSIN_ADMIN_TOKEN": "admin"}
        return CliRunner().invoke(main, arguments, env=environ, catch_exceptions=False, **options)

    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)
    yield on
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def night(rig):
    rig.follow(chat={"type": "log"}).fails(error=ERROR)
    return rig


def backed_up(database):
    file = io.BytesIO()
    back_up(database, file, datetime.now(UTC))
    return file.getvalue()


@pytest.mark.parametrize(
    ("database_url", "target"),
    [("sqlite", "sqlite"), ("postgresql", "postgresql"), ("sqlite", "postgresql")],
    indirect=["database_url"],
)
def test_tocsin_goes_on_from_a_backup(rig, database_url, target, empty, run, slack, tmp_path):
    rig.now = datetime.now(UTC) - timedelta(days=9)
    night = rig.follow(chat=slack.settings)
    night.succeeds("extract")
    night.after("8d").silences("30d", dag="other")
    night.retries(error=ERROR)
    night.fails(attempt=2, error=ERROR)
    night.acknowledges()
    night.succeeds("report")
    begin_session(rig.database, ADMIN, rig.now, timedelta(days=14))
    retain(night)
    with rig.database.write() as connection:
        connection.execute(delete(tables.events).where(tables.events.c.seq == 6))

    url = empty(target)
    assert "Backed up" in run(database_url, "backup", "night.gz").output
    assert "Restored" in run(url, "restore", "night.gz").output
    with closing(Database(url)) as restored:
        assert rows_of(restored) == rows_of(rig.database)

    # With another admin token than the one that encrypted the delivery's settings.
    rules = {"receivers": {"chat": slack.settings}, "routes": [{"name": "all", "to": ["chat"]}]}
    with Tocsin(tmp_path / "moved", rules, url) as tocsin:
        task = {"dag_id": "orders", "task_id": "load", "run_id": "2026-03-09", "try_number": 3}
        tocsin.post({**task, "type": "task.succeeded"}, {**task, "type": "task.failed", "dag_id": "ledger"})
        eventually(lambda: len(slack.posts) == 2 and "Resolved" in slack.messages[0].shown)
        assert [(each["id"], each["state"]) for each in tocsin.incidents()] == [(2, "open"), (1, "resolved")]
        assert [each["seq"] for each in tocsin.events()] == [8, 7, 5, 4, 3, 2]


def test_a_backup_is_of_one_moment_while_tocsin_goes_on(night, empty, monkeypatch):
    before, last_given = rows_of(night.database), backup._last_id

    def fail_meanwhile(connection, name):
        if name == "deliveries":
            night.fails(dag="meanwhile")
        return last_given(connection, name)

    monkeypatch.setattr(backup, "_last_id", fail_meanwhile)
    with closing(Database(empty("sqlite"))) as restored:
        Backup(io.BytesIO(backed_up(night.database))).restore(restored)
        assert rows_of(restored) == before != rows_of(night.database)


@on_sqlite
def test_what_was_owed_is_sent_after_a_restore(rig, empty, webhook, tmp_path):
    rig.follow(hook=webhook.settings).running = False
    rig.fails()
    rig.decide()
    rig.fails(dag="undecided")
    with closing(Database(url := empty("sqlite"))) as restored:
        Backup(io.BytesIO(backed_up(rig.database))).restore(restored)
    after = Rig(tmp_path, url).follow(hook=webhook.settings).after("10s")  # A lease runs out.
    assert [after.delivery("hook", each).state for each in (1, 2)] == ["sent", "sent"]


def test_a_bad_file_is_refused_and_leaves_the_database_empty(night, database_url, empty):
    whole = backed_up(night.database)
    plain = gzip.decompress(whole)
    lines = plain.splitlines(keepends=True)
    bad = [
        (b"", "not a file that"),
        (plain, "not a file that"),
        (gzip.compress(b'{"type": "task.failed"}\n'), "not a file that"),
        (whole[:20], "cut off"),
        (whole[:-200], "cut off"),
        (whole[:-1], "cut off"),
        (whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:], "damaged"),
        (gzip.compress(b"".join(lines[:-1])), "cut off"),
        (gzip.compress(b"".join([*lines[:2], *lines[3:]])), "damaged"),
        (gzip.compress(b"".join([*lines[:3], *lines[2:]])), "refuses a row"),
        (gzip.compress(plain.replace(b'"revision":"0', b'"revision":"9', 1)), "newer than this program"),
        (gzip.compress(plain.replace(b'"name":"timeline"', b'"name":"other"')), "does not fit"),
    ]
    with closing(Database(empty(database_url))) as target:
        # Each try makes the schema, which is slow on PostgreSQL.
        for content, said in bad if target.is_sqlite else bad[-4:-2]:
            with pytest.raises(BadBackup, match=said):
                Backup(io.BytesIO(content)).restore(target)
            with target.read() as connection:
                assert inspect(connection).get_table_names() == []
        assert Backup(io.BytesIO(whole)).restore(target)
        with pytest.raises(BadBackup, match="is not empty"):
            Backup(io.BytesIO(whole)).restore(target)


@on_sqlite
def test_a_later_release_restores_and_then_migrates(night, empty, tmp_path, monkeypatch):
    content = backed_up(night.database)
    later = shutil.copytree(schema._MIGRATIONS, tmp_path / "migrations")
    with night.database.read() as connection:
        present = schema.revision_of(connection)
    (later / "versions" / "9000_rename.py").write_text(LATER_MIGRATION.format(present=present))
    monkeypatch.setattr(schema, "_MIGRATIONS", later)
    with closing(Database(empty("sqlite"))) as restored:
        Backup(io.BytesIO(content)).restore(restored)
        with restored.read() as connection:
            assert connection.scalar(text("SELECT pipeline FROM events")) == "orders"
            assert schema.revision_of(connection) == "9000"


@on_sqlite
def test_the_file_is_private_whole_and_replaces_nothing_unasked(
    night, database_url, run, tmp_path, monkeypatch
):
    (tmp_path / "kept").mkdir()
    file = tmp_path / "kept" / "a.gz"
    file.write_text("older")
    assert "add --force" in run(database_url, "backup", str(file)).output
    assert "is a database" in run(database_url, "backup", "tocsin.db", "--force").output
    assert "no folder" in run(database_url, "backup", "missing/a.gz").output

    def fill_the_disk(database, stream, now):
        stream.write(b"half")
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(backups, "back_up", fill_the_disk)
        assert run(database_url, "backup", str(file), "--force").exit_code == 1
    assert (list(file.parent.iterdir()), file.read_text()) == ([file], "older")
    assert run(database_url, "backup", str(file), "--force").exit_code == 0
    assert (list(file.parent.iterdir()), file.stat().st_mode & 0o777) == ([file], 0o600)


@on_sqlite
def test_a_backup_goes_through_a_pipe_into_a_new_data_folder(night, database_url, run):
    piped = run(database_url, "backup", "-").stdout_bytes
    assert run("", "restore", "-", input=piped).exit_code == 0
    assert "orders" in run("", "history").output


_ON_THE_DATABASE = (
    *("history", "export", "insights", "replay", "rules", "explain 1", "sign-in-link", "run-again --all"),
    *("incident list", "incident show 1", "incident ack 1", "silence list", "token list"),
)


@on_sqlite
def test_before_the_migration_a_backup_works_and_other_commands_say_what_to_do(database_url, run):
    with closing(Database(database_url)) as database, database.write() as connection:
        schema.upgrade(connection, "0001")
    for command in _ON_THE_DATABASE:
        refused = run(database_url, *command.split())
        assert (refused.exit_code, "(0001) is older than this program" in refused.output) == (1, True), (
            command
        )
    assert run(database_url, "backup", "old.gz").exit_code == 0


@on_sqlite
def test_every_command_refuses_a_newer_schema(night, database_url, run, tmp_path):
    (tmp_path / "old.gz").write_bytes(backed_up(night.database))
    with night.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    before = rows_of(night.database)
    for command in (*_ON_THE_DATABASE, "backup new.gz", "restore old.gz"):
        refused = run(database_url, *command.split())
        assert (refused.exit_code, "newer than this program" in refused.output) == (1, True), command
    assert rows_of(night.database) == before
