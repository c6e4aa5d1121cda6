"""The two wheels, and the commands of docker-compose.yaml run as plain processes."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.servers.tocsin import Tocsin
from tests.servers.waiting import eventually
from tests.system.events import failure

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yaml").read_text()
UV = Path(sys.executable).with_name("uv")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def secrets(tmp_path):
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    run(tmp_path / "deploy/make-env")
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    return dict(line.split("=") for line in (tmp_path / ".env").read_text().split())


def test_compose_has_no_default_secret_and_opens_only_loopback(secrets):
    variables = re.findall(r"\$\{(\w+)(.{0,2})", COMPOSE)
    assert {name for name, _ in variables} == set(secrets)
    assert {modifier for _, modifier in variables} == {":?"}
    assert len(set(secrets.values())) == len(secrets)
    ports = [port for each in yaml.safe_load(COMPOSE)["services"].values() for port in each.get("ports", [])]
    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}


def test_the_commands_of_compose_deliver_an_alert(tmp_path, secrets, postgres, redis):
    services = yaml.safe_load(re.sub(r"\$\{(\w+)[^}]*}", lambda found: secrets[found[1]], COMPOSE))[
        "services"
    ]
    redis.stop()
    redis.start(*services["redis"]["command"][1:])
    environ = services["web"]["environment"] | {
        "TOCSIN_CONFIG": str(ROOT / "deploy/rules/tocsin.yaml"),
        "TOCSIN_DATABASE_URL": postgres.new_database(),
    }
    broker_url = environ.pop("TOCSIN_BROKER_URL").replace("redis:6379", f"127.0.0.1:{redis.port}")
    tocsin = Tocsin(tmp_path, broker_url=broker_url, **environ)
    tocsin.roles = services["web"]["command"] + services["worker"]["command"]
    with tocsin:
        _, _, *check = services["web"]["healthcheck"]["test"]
        run(sys.executable, *(part.replace("8470", str(tocsin.port)) for part in check))
        token = services["airflow"]["environment"]["TOCSIN_TOKEN"]
        assert tocsin.request("POST", "/api/v1/events", failure(), token).status == 202
        eventually(lambda: "orders.load failed" in tocsin.log)
        assert "Redis is out of reach" not in tocsin.log
        assert not any(secret in tocsin.log for secret in secrets.values())


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_each_distribution_works_by_itself_outside_the_checkout(tmp_path, source):
    if source == "wheel":
        for project in (ROOT, ROOT / "airflow_client"):
            run(UV, "build", "--out-dir", tmp_path, project)
        service, client = (next(tmp_path.glob(f"{name}-*.whl")) for name in ("tocsin", "tocsin_airflow"))
    else:
        repository = tmp_path / "repository"
        shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for command in (["init"], ["add", "."], [*identity, "commit", "--message", "Add all"]):
            run("git", *command, cwd=repository)
        service = f"git+{repository.as_uri()}"
        client = f"{service}#subdirectory=airflow_client"

    for name, requirement in (("service", service), ("client", client)):
        run(UV, "venv", "--python", sys.executable, tmp_path / name)
        run(UV, "pip", "install", "--python", tmp_path / name, "-c", ROOT / "constraints.txt", requirement)
    assert "nightly_orders.load failed" in run(tmp_path / "service/bin/tocsin", "demo", cwd=tmp_path)
    assert len(run(UV, "pip", "freeze", "--python", tmp_path / "client").splitlines()) == 1
    assert "flush" in run(tmp_path / "client/bin/python", "-m", "tocsin_airflow", "--help", cwd=tmp_path)


def test_the_packages_the_chart_and_the_changelog_have_one_version_which_is_not_the_last_releases():
    """With the old number, pip and Helm would upgrade nothing."""
    projects = [
        tomllib.loads((ROOT / each / "pyproject.toml").read_text()) for each in (".", "airflow_client")
    ]
    chart = yaml.safe_load((ROOT / "deploy/helm/tocsin/Chart.yaml").read_text())
    newest, *earlier = re.findall(r"^## (.+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert {*(each["project"]["version"] for each in projects), chart["version"], chart["appVersion"]} == {
        newest
    }
    assert newest not in earlier
