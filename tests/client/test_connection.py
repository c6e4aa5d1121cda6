"""The test of a connection, and the address that a browser gets. tests/airflow has both in real pages."""

import runpy
import sys
from types import SimpleNamespace

import pytest

from tests.client.ingest import TOKEN
from tocsin_airflow import settings
from tocsin_airflow.exceptions import PermanentError


@pytest.fixture
def connections(airflow):
    known = {}
    airflow()

    class BaseHook:
        get_connection = staticmethod(known.get)

    sys.modules["airflow.hooks.base"].BaseHook = BaseHook
    return known


@pytest.fixture
def tested(connections):
    def test(**fields):
        connections["typed"] = SimpleNamespace(conn_type="tocsin", **fields)
        return runpy.run_module("tocsin_airflow.hook")["TocsinHook"]("typed").test_connection()

    return test


def test_a_good_connection_passes_without_an_event_and_names_what_wins_over_it(ingest, tested, monkeypatch):
    monkeypatch.delenv("TOCSIN_TOKEN")
    assert tested(host=ingest.url, port=0, password=TOKEN) == (
        True,
        f"Tocsin at {ingest.url} takes events with this connection. "
        "Its id must be tocsin_default, since the client reads no other. "
        "TOCSIN_URL is set here, and wins over it.",
    )
    assert [request.json for request in ingest.requests] == [[]]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"password": "wrong-Secret"}, "Check that the connection's password is its ingest token"),
        ({"host": "http://127.0.0.1:8470", "port": 443}, "has the port 8470, and its Port says 443"),
        ({"password": None}, "and a token as its password"),
        ({"host": "http://ada:wrong-Secret@127.0.0.1"}, "Check the connection's host"),
        ({"extra_dejson": {"public_url": "javascript:alert(1)"}}, "Check the connection's URL for browsers"),
    ],
)
def test_a_bad_one_says_what_to_fix_whatever_the_variables_hold(ingest, tested, fields, complaint):
    has_passed, message = tested(**{"host": ingest.url, "password": TOKEN} | fields)
    assert (has_passed, complaint in message, "wrong-Secret" in message) == (False, True, False)


def test_a_host_with_no_scheme_that_has_no_tls_is_told_to_add_one(ingest, tested):
    has_passed, message = tested(host="127.0.0.1", port=ingest.port, password=TOKEN)
    assert (has_passed, "begin the connection's host with http://" in message) == (False, True)


def test_a_hidden_token_is_the_saved_one_but_only_at_its_own_address(ingest, connections, tested):
    connections["tocsin_default"] = SimpleNamespace(host=ingest.url, password=TOKEN)
    assert tested(host=ingest.url, password="***")[0]
    assert "airflow connections test" in tested(host=f"{ingest.url}/other", password="***")[1]
    assert len(ingest.requests) == 1


def test_a_browser_gets_the_first_address_that_is_set(connections, monkeypatch):
    extra = {"public_url": "https://field.example.com/"}
    connections["tocsin_default"] = SimpleNamespace(host="host.example.com", extra_dejson=extra)
    monkeypatch.setenv("TOCSIN_PUBLIC_URL", "https://public.example.com")
    monkeypatch.setenv("TOCSIN_URL", "https://url.example.com")
    for name, remove in [
        ("public", lambda: monkeypatch.delenv("TOCSIN_PUBLIC_URL")),
        ("field", extra.clear),
        ("url", lambda: monkeypatch.delenv("TOCSIN_URL")),
        ("host", connections.clear),
    ]:
        assert settings.public_url() == f"https://{name}.example.com"
        remove()
    with pytest.raises(PermanentError, match="Add the connection tocsin_default"):
        settings.public_url()


@pytest.mark.parametrize("url", [f"https://:{TOKEN}@example.com", f"https://example.com/?token={TOKEN}"])
def test_an_address_that_may_hold_a_token_gives_no_link(monkeypatch, url):
    monkeypatch.setenv("TOCSIN_PUBLIC_URL", url)
    with pytest.raises(PermanentError, match=r"^Tocsin's URL must look like \S+ Check TOCSIN_PUBLIC_URL\.$"):
        settings.public_url()
