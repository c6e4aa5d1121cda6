"""The URLs of the database and the broker, against the real servers."""

import queue
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import redis
import trustme
from sqlalchemy import text

from tests.servers.postgres import Postgres
from tests.servers.redis import MASTER_NAME, Redis, Sentinel
from tests.servers.waiting import eventually, free_port, is_listening
from tocsin.config.settings import Settings, SettingsError
from tocsin.delivery.broker import QUEUE
from tocsin.delivery.tasks import DeliveryTasks
from tocsin.store.database import Database, DatabaseUnavailable
from tocsin.store.schema import migrate

PASSWORDS = [f"hush{odd}hush" for odd in ("@", "/", "#", "?", ":", ";", "%", "[", " ", "@a/b?c=d#e:f@")]


@pytest.fixture(scope="module")
def guarded_postgres():
    """It asks the user `ada@example` for her password."""
    with Postgres() as server, psycopg.connect(server.new_database(), autocommit=True) as admin:
        admin.execute('CREATE ROLE "ada@example" LOGIN')
        [rules] = admin.execute("SHOW hba_file").fetchone()
        Path(rules).write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        admin.execute("SELECT pg_reload_conf()")
        yield admin, f"127.0.0.1:{server.port}/postgres"


@pytest.mark.parametrize(
    ("typed", "password"), [*zip(PASSWORDS, PASSWORDS, strict=True), ("hush%40hush", "hush@hush")]
)
def test_the_databases_password_works_as_pasted_and_is_never_shown(guarded_postgres, typed, password):
    admin, address = guarded_postgres
    admin.execute(f"""ALTER ROLE "ada@example" PASSWORD '{password}'""")
    with closing(Database(f"postgresql://ada@example:{typed}@{address}?application_name=a@b")) as database:
        with database.read() as connection:
            assert connection.scalar(text("SHOW application_name")) == "a@b"
        assert database.description == f"postgresql://ada%40example:***@{address}"
    wrong = Database(f"postgresql://ada@example:{typed}x@{address}")
    with pytest.raises(DatabaseUnavailable, match="authentication failed") as refusal, wrong.read():
        pass
    assert "hush" not in str(refusal.value)


def test_a_role_that_may_make_no_table_is_told_what_it_needs(guarded_postgres):
    admin, address = guarded_postgres
    admin.execute("""ALTER ROLE "ada@example" PASSWORD 'hush'; REVOKE CREATE ON SCHEMA public FROM public""")
    url = f"postgresql://ada@example:hush@{address.partition('/')[0]}/{admin.info.dbname}"
    with (
        closing(Database(url)) as database,
        pytest.raises(DatabaseUnavailable, match="must own the database"),
    ):
        migrate(database)


def is_published(server, url, **environ):
    """Rather than delivered by the process itself, as it is while the broker is of no use."""
    delivered = queue.Queue()
    tasks = DeliveryTasks(delivered.put, Settings({"TOCSIN_BROKER_URL": url, **environ}).broker_url)
    tasks.start(7, was_lost=False)
    if server.delete(QUEUE):
        return True
    assert delivered.get(timeout=30) == 7
    return False


@pytest.mark.parametrize("login", [":", "default:", ""])
def test_the_brokers_password_works_as_pasted_and_is_never_shown(login, caplog):
    with Redis() as server, redis.Redis(port=server.port) as admin:
        for password in (each for each in PASSWORDS if login or ":" not in each):
            admin.config_set("requirepass", password)
            assert is_published(admin, f"redis://{login}{password}@127.0.0.1:{server.port}/0")
        assert not is_published(admin, f"redis://{login}x{password}@127.0.0.1:{server.port}/0")
    assert "out of reach" in caplog.text
    assert "hush" not in caplog.text


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("redis://:hush", "must look like"),
        ("redis://host/hush", "must look like"),
        ("redis://:hush@host:99999", "must look like"),
        ("amqp://:hush@host", "must look like"),
        ("rediss://host?ssl_cert_reqs=hush", "ssl_cert_reqs"),
        ("redis://:hush@host:26379/0?master_name=m", "Write sentinel://"),
        ("redis://:hush@host:6380/0?ssl=true", "start with rediss://"),
        ("redis://host/0?timeout=hush", "an option other than"),
        ("rediscluster://:hush@host", "cluster mode"),
        ("sentinel://:hush@a:26379;sentinel://:hush@b:26379", "lacks the name of the Sentinels' master"),
        ("sentinel://a?master_name=m&sentinel_password=a&hush=b", "write & as %26"),
        ("sentinel://a?master_name=m&ssl_ca_certs=hush", "after sentinels:// for TLS"),
    ],
)
def test_a_broker_url_that_cannot_work_is_refused_unrepeated(url, words):
    with pytest.raises(SettingsError, match=f"TOCSIN_BROKER_URL .*{words}") as refusal:
        _ = Settings({"TOCSIN_BROKER_URL": url}).broker_url
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    ("issued_to", "query", "variable", "complaint"),
    [
        ("127.0.0.1", "", "", "certificate verify failed"),
        ("127.0.0.1", "", "{ca}", None),
        ("127.0.0.1", "?ssl_ca_certs={ca}", "", None),
        ("other.example", "", "{ca}", "mismatch"),
        ("other.example", "?ssl_ca_certs={ca}", "", "mismatch"),
        ("other.example", "?ssl_cert_reqs=none", "", None),
    ],
)
def test_a_brokers_certificate_and_name_are_checked(tmp_path, caplog, issued_to, query, variable, complaint):
    authority, ca, pem, port = trustme.CA(), tmp_path / "ca.pem", tmp_path / "redis.pem", free_port()
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert(issued_to).private_key_and_cert_chain_pem.write_to_path(pem)
    with Redis() as server:
        server.stop()
        files = ("--tls-cert-file", pem, "--tls-key-file", pem)
        server.start("--tls-port", str(port), *files, "--tls-auth-clients", "no")
        eventually(lambda: is_listening(port))
        with redis.Redis(port=server.port) as admin:
            url = f"rediss://127.0.0.1:{port}/0{query.format(ca=ca)}"
            assert is_published(admin, url, TOCSIN_CA_FILE=variable.format(ca=ca)) == (not complaint)
    assert complaint in caplog.text if complaint else not caplog.text


@pytest.mark.parametrize(
    ("its_own", "typed", "complaint"),
    [
        (None, "sentinel://:hush@/;@{dead},{alive}/0?master_name={name}", None),
        (None, "sentinel://hush@/;@{alive}/0;sentinel://hush@/;@{dead}/0?master_name={name}", None),
        ("hush@/;", "sentinel://:hush@/;@{alive}?master_name={name}", None),
        ("a+hush@;", "sentinel://:hush@/;@{alive}?master_name={name}&sentinel_password=a+hush@;", None),
        ("a+hush@;", "sentinel://:hush@/;@{alive}?master_name={name}", "wants a sentinel_password"),
        (None, "sentinel://:hush@/;@{dead}, sentinel://:hush@/;@{alive}?master_name={name}", None),
        (None, "redis://{alive}/0", "seems to be a Sentinel"),
        (None, "sentinel://:hush@/;@{master}?master_name={name}", "is no Sentinel"),
        (None, "sentinel://:hush@/;@{alive}?master_name=other", 'knows no master "other"'),
    ],
)
def test_a_sentinel_leads_to_its_master(caplog, its_own, typed, complaint):
    lines = [f"sentinel auth-pass {MASTER_NAME} hush@/;", *[f"requirepass {its_own}"] * bool(its_own)]
    with Redis("--requirepass", "hush@/;") as master, Sentinel(master.port, *lines) as sentinel:
        places = {"dead": f"127.0.0.1:{free_port()}", "alive": f"127.0.0.1:{sentinel.port}"}
        places["master"] = f"127.0.0.1:{master.port}"
        with redis.Redis(port=master.port, password="hush@/;") as admin:
            assert is_published(admin, typed.format(name=MASTER_NAME, **places)) == (not complaint)
    assert complaint in caplog.text if complaint else not caplog.text
    assert "hush" not in caplog.text


def test_a_sentinel_and_its_master_are_reached_by_tls(tmp_path, caplog):
    authority, ca, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "redis.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    tls = [f"tls-cert-file {pem}", f"tls-key-file {pem}", f"tls-ca-cert-file {ca}", "tls-auth-clients no"]
    master_port, port = free_port(), free_port()
    options = " ".join(f"--{line}" for line in [*tls, f"tls-port {master_port}"]).split()
    with (
        Redis(*options) as master,
        Sentinel(master_port, *tls, f"tls-port {port}", "tls-replication yes"),
        redis.Redis(port=master.port) as admin,
    ):
        eventually(lambda: is_listening(port) and is_listening(master_port))
        url = f"sentinels://127.0.0.1:{port}/0?master_name={MASTER_NAME}"
        assert is_published(admin, url, TOCSIN_CA_FILE=str(ca))
        assert is_published(admin, f"{url}&ssl_cert_reqs=none")
        assert not is_published(admin, url)
    assert "certificate verify failed" in caplog.text
