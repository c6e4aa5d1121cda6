import pytest

from tests.engine.rig import Rig
from tests.sources.reader.airflow import LOGIN, FakeAirflow
from tocsin.sources.lease import Lease
from tocsin.sources.reader import Reader
from tocsin.sources.source import Source


class ReadRig(Rig):
    """The engine with one source, which is polled every 30 s of the fake clock."""

    def read(self, airflow, expect=(), **settings):
        self.airflow = airflow
        sources = {"prod": {"url": airflow.url, **LOGIN, **settings}}
        self.follow(sections={"sources": sources, "expect": list(expect)}, log={"type": "log"})
        return self.restart()

    def restart(self):
        if hasattr(self, "lease"):
            self.lease.release()
        settings = self.node.config.current.sources["prod"]
        self.source = Source(self.node, "prod", settings)
        self.lease = Lease.take(self.node, "prod", settings.deployment)
        self.reader = Reader(self.source, self.lease)
        return self.polls()

    def polls(self, times=1):
        for _ in range(times):
            self.after("30s")
            self.reader.poll()
            self.reader.describe()
            self.settle()
        return self.after("1s")

    def found(self, prefix=""):
        """What the reader has reported. Its descriptions of DAGs must be asked for."""
        found = [event for event in self.events if event.source and event.type.startswith(prefix)]
        return [event for event in found if prefix or event.type != "dag.described"]

    @property
    def states(self):
        return [(incident.state, incident.pings) for incident in self.incidents]


@pytest.fixture
def unread(tmp_path, database_url):
    made = ReadRig(tmp_path, database_url)
    yield made
    made.database.close()


@pytest.fixture(params=[("2.11.2", "sqlite"), ("3.3.2", "postgresql")], ids="-".join)
def setup(request):
    return request.param


@pytest.fixture
def database_url(setup, request, tmp_path):
    """Each version with one database, since neither depends on the other."""
    if setup[1] == "sqlite":
        return f"sqlite:///{tmp_path / 'tocsin.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def airflow(setup, unread):
    with FakeAirflow(setup[0], lambda: unread.now) as fake:
        yield fake


@pytest.fixture
def night(unread, airflow):
    return unread.read(airflow)
