"""The unit, checked by systemd, and its command run as a plain process."""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers.missing import missing
from tests.servers.tocsin import ADMIN_TOKEN, INGEST_TOKEN, Tocsin
from tests.servers.waiting import eventually
from tests.system.events import failure

FOLDER = Path(__file__).parents[2] / "deploy/systemd"
UNIT, DROP_IN = ((FOLDER / name).read_text() for name in ("tocsin@.service", "postgresql.conf"))


@pytest.mark.parametrize("role", ["serve", "web", "worker"])
def test_systemd_finds_no_mistake_and_little_exposure(tmp_path, role):
    if not shutil.which("systemd-analyze"):
        missing("systemd-analyze", "apt-get install systemd")
    (tmp_path / "tocsin@.service").write_text(UNIT.replace("/opt/tocsin", sys.prefix))
    (tmp_path / "tocsin@.service.d").mkdir()
    (tmp_path / "tocsin@.service.d/postgresql.conf").write_text("" if role == "serve" else DROP_IN)

    # Without --recursive-errors, a misspelt setting is only a warning.
    for check in (["verify", "--recursive-errors=no"], ["security", "--offline=true", "--threshold=25"]):
        command = ["systemd-analyze", *check, tmp_path / f"tocsin@{role}.service"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "tocsin@" not in done.stderr


def test_its_command_delivers_with_its_credentials_and_survives_a_reload(tmp_path, postgres, redis):
    text = (UNIT + DROP_IN).replace("%d", str(tmp_path)).replace("%S", str(tmp_path))
    secrets = {
        "ingest-token": INGEST_TOKEN,
        "admin-token": ADMIN_TOKEN,
        "database-url": postgres.new_database(),
        "broker-url": redis.url,
    }
    for name, source in re.findall(r"(?m)^LoadCredential=(.+):/etc/tocsin/secrets/(.+)", text):
        (tmp_path / name).write_text(secrets[source] + "\n")
    environ = dict(re.findall(r"(?m)^Environment=(\w+)=(.+)", text.replace("/etc/tocsin", str(tmp_path))))
    rules = "receivers: {log: {type: log}}\nroutes: [{to: [log]}]"
    tocsin = Tocsin(tmp_path, rules, TOCSIN_INGEST_TOKEN="", TOCSIN_ADMIN_TOKEN="", **environ)
    tocsin.roles = ["web", "worker"]

    with tocsin:
        eventually(lambda: tocsin.request("GET", "/readyz").status == 200)
        for process in tocsin.processes.values():
            process.send_signal(signal.SIGHUP)
        assert tocsin.post(failure()).status == 202
        eventually(lambda: "orders.load failed" in tocsin.log)
        assert len(tocsin.incidents()) == 1
    assert "Deliveries go through Redis" in tocsin.log
    assert not (tmp_path / "tocsin/tocsin.db").exists()
