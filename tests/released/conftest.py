import gzip

import pytest

from tests.released.addresses import leading_to
from tests.released.make import STORED
from tests.released.upgraded import Upgraded
from tocsin.store.backup import Backup
from tocsin.store.database import Database


@pytest.fixture(params=["sqlite file", "backup into sqlite", "backup into postgresql"])
def stored_url(request, tmp_path):
    file = tmp_path / "tocsin.db"
    url = f"sqlite:///{file}"
    if request.param == "sqlite file":
        file.write_bytes(gzip.decompress((STORED / "tocsin.db.gz").read_bytes()))
        return url
    if request.param == "backup into postgresql":
        url = request.getfixturevalue("postgres").new_database()
    database = Database(url)
    with (STORED / "tocsin.backup").open("rb") as backup:
        Backup(backup).restore(database)
    database.close()
    return url


@pytest.fixture
def night(tmp_path, stored_url, slack, pagerduty):
    with leading_to(slack, pagerduty):
        upgraded = Upgraded(tmp_path, stored_url, slack, pagerduty)
        yield upgraded
    upgraded.database.close()
