"""The client as a provider of a real Airflow: in its commands and, in a real browser, in its pages."""

import json
from http import HTTPStatus

import pytest
from playwright.sync_api import expect

from tests.airflow.api_only import ApiOnly
from tests.airflow.installation import RERUNNER, Airflow, executable
from tests.client.ingest import TOKEN, FakeIngest
from tests.servers.postgres import Postgres
from tests.servers.tocsin import ADMIN_TOKEN, Tocsin

MAY_TEST = {"core.test_connection": "Enabled"}
DAG_FILE = """
from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("orders", schedule=None):
    EmptyOperator(task_id="load")
"""


@pytest.fixture
def command(airflow_version, tmp_path):
    """These need no database."""
    airflow = Airflow(airflow_version, tmp_path, f"sqlite:///{tmp_path}/unused.db", options=MAY_TEST)
    return lambda *arguments, **variables: airflow.run(executable(airflow_version), *arguments, **variables)


def test_it_is_listed_as_a_provider(command):
    listed = json.loads(command("providers", "list", "--output", "json").splitlines()[-1])
    assert "tocsin-airflow" in [provider["package_name"] for provider in listed]


@pytest.mark.not_in_ci
def test_the_clients_command_explains_itself_where_it_has_no_database(airflow_version, tmp_path):
    airflow = Airflow(airflow_version, tmp_path, f"sqlite:///{tmp_path}/unused.db")
    with pytest.raises(AssertionError, match="No URL is set for Tocsin"):
        airflow.python("-m", "tocsin_airflow", "test")


def test_the_command_tests_a_connection(command):
    with FakeIngest() as ingest:
        uri = f"tocsin://http://:{TOKEN}@127.0.0.1:{ingest.port}"
        printed = command("connections", "test", "tocsin_default", AIRFLOW_CONN_TOCSIN_DEFAULT=uri)
    assert "Connection success!" in printed
    assert [request.json for request in ingest.requests] == [[]]


@pytest.mark.not_in_ci
def test_the_command_says_that_a_connection_with_another_id_is_not_read(command):
    with FakeIngest() as ingest:
        uri = f"tocsin://http://:{TOKEN}@127.0.0.1:{ingest.port}"
        printed = command("connections", "test", "tocsin", AIRFLOW_CONN_TOCSIN=uri)
    assert "Its id must be tocsin_default" in printed


@pytest.fixture(scope="module")
def tocsin(tmp_path_factory):
    with Tocsin(tmp_path_factory.mktemp("tocsin")) as tocsin:
        yield tocsin


@pytest.fixture(scope="module")
def airflow(airflow_version, tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    (home / "dags").mkdir()
    (home / "dags" / "orders.py").write_text(DAG_FILE)
    options = MAY_TEST | {"core.simple_auth_manager_users": f"{RERUNNER['username']}:Admin"}
    with (
        Postgres() as postgres,
        ApiOnly(airflow_version, home, postgres.new_database(), options=options) as airflow,
    ):
        if airflow.is_2:
            airflow.cli("users", "add-role", "--username", RERUNNER["username"], "--role", "Admin")
        else:
            airflow.cli("dags", "reserialize")
        airflow.start()
        yield airflow


@pytest.fixture(scope="module")
def page(airflow, chromium):
    page = chromium.new_context(locale="en-GB").new_page()
    page.context.set_default_timeout(90_000)
    page.goto(f"{airflow.front_page}/")
    for field, text in RERUNNER.items():
        page.fill(f"[name={field}]", text)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Dags").first.wait_for()
    yield page
    page.context.close()


def public_url(tocsin):
    return tocsin.url.replace("127.0.0.1", "localhost")


def press_test(page):
    with page.expect_response("**/connections/test") as answer:
        page.get_by_role("button", name="Test").click()
    return answer.value.json()


@pytest.fixture(scope="module")
def answer_to_the_button(airflow, tocsin, page):
    """Fills in the form, saves it and tests it."""
    if airflow.is_2:
        page.goto(f"{airflow.front_page}/connection/add")
        page.select_option("[name=conn_type]", label="Tocsin", force=True)
    else:
        page.goto(f"{airflow.front_page}/connections")
        page.get_by_role("button", name="Add Connection").click()
        page.get_by_role("dialog").get_by_role("combobox").fill("Tocsin")
        page.keyboard.press("Enter")
    page.fill("[name=conn_id], [name=connection_id]", "tocsin_default")
    page.fill("[name=port]", str(tocsin.port))
    # Airflow 3.0 has no test button, and gives no provider its own form unless the FAB provider is installed.
    is_plain = airflow.release[:2] == (3, 0)
    page.get_by_label("Host" if is_plain else "Tocsin's URL").fill("http://127.0.0.1")
    page.get_by_label("Password" if is_plain else "Ingest token").fill(tocsin.ingest_token)
    if not is_plain:
        expect(page.locator("[name=login]")).to_be_hidden()
        if not airflow.is_2:
            page.get_by_role("button", name="Extra Fields", exact=True).click()
        page.fill("input[name$=public_url]", public_url(tocsin))
    save = page.get_by_role("button", name="Save")
    if not airflow.is_2:  # Its button is in the list, and Airflow 2's in the form.
        save.click()
    answered = None if is_plain else press_test(page)
    if airflow.is_2:
        save.click()
    airflow.wait_for("the saved connection", lambda: airflow.query("SELECT 1 FROM connection"))
    return answered


@pytest.mark.not_in_ci
class TestInABrowser:
    @pytest.mark.usefixtures("answer_to_the_button")
    def test_the_form_makes_a_connection_that_both_commands_accept(self, airflow):
        assert "Connection success!" in airflow.cli("connections", "test", "tocsin_default")
        assert "takes events from here" in airflow.python("-m", "tocsin_airflow", "test")

    def test_the_button_tests_it(self, airflow, tocsin, answer_to_the_button):
        if not airflow.is_2:
            airflow.needs((3, 1), "has no button to test a connection")
        message = (
            f"Tocsin at {tocsin.url} takes events with this connection. "
            "Its id must be tocsin_default, since the client reads no other."
        )
        assert answer_to_the_button == {"status": True, "message": message}

    @pytest.mark.usefixtures("answer_to_the_button")
    def test_a_dags_page_links_to_that_dag_in_its_deployment(self, airflow, tocsin, page, chromium):
        airflow.needs((3, 1), "has no tabs for plugins")
        failure = {"type": "task.failed", "dag_id": "orders", "run_id": "today"}
        tocsin.post(*(failure | {"deployment": name, "task_id": f"load_{name}"} for name in ("prod", "test")))
        tocsin.settle()
        page.goto(f"{airflow.front_page}/dags/orders")
        page.get_by_role("link", name="Tocsin").click()
        link = page.get_by_role("link", name="Open orders in Tocsin")
        assert link.get_attribute("href") == f"{public_url(tocsin)}/dag?dag_id=orders&deployment=prod"

        with page.context.expect_page() as opened:
            link.click()
        opened.value.fill("#token", ADMIN_TOKEN)
        opened.value.keyboard.press("Enter")
        expect(opened.value.get_by_role("main")).to_contain_text("load_prod")
        expect(opened.value.get_by_role("main")).not_to_contain_text("load_test")

        stranger = chromium.new_page()
        answer = stranger.goto(f"{airflow.front_page}/tocsin/dag_link?dag_id=orders")
        assert answer.status == HTTPStatus.UNAUTHORIZED
