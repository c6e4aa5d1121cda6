import pytest

from tocsin.store.database import Database, DatabaseUnavailable
from tocsin.store.urls import parse_url


@pytest.mark.parametrize(
    ("rest", "hosts", "ports", "shown"),
    [
        ("db/x", "db", None, "db"),
        ("a:1,b:2/x", "a,b", "1,2", "a:1,b:2"),
        ("a:1, b:2/x", "a,b", "1,2", "a:1,b:2"),
        ("/x?host=a , b&port=1, 2", "a,b", "1,2", "a:1,b:2"),
        ("a,b:2/x", "a,b", ",2", "a,b:2"),
        ("a,b/x?port=7", "a,b", "7,7", "a:7,b:7"),
        ("[::1]:1,[2001:db8::2],c:3/x", "::1,2001:db8::2,c", "1,,3", "[::1]:1,[2001:db8::2],c:3"),
        ("/x?host=a,b&port=1,2", "a,b", "1,2", "a:1,b:2"),
        ("/x?host=::1,2001:db8::2&port=1", "::1,2001:db8::2", "1,1", "[::1]:1,[2001:db8::2]:1"),
        ("/x?host=a:1&host=b:2", "a,b", "1,2", "a:1,b:2"),
        (":7/x?host=/run/postgresql", "/run/postgresql", "7", "%2Frun%2Fpostgresql:7"),
        ("/x?host=/cloudsql/shop:eu:db", "/cloudsql/shop:eu:db", None, "%2Fcloudsql%2Fshop%3Aeu%3Adb"),
        ("%2Frun%2Fpostgresql,b/x", "/run/postgresql,b", None, "%2Frun%2Fpostgresql,b"),
        ("a:1,b:2/x?password=hush@hush&sslpassword=hush", "a,b", "1,2", "a:1,b:2"),
    ],
)
def test_every_spelling_of_the_hosts_is_read_and_shown_without_the_password(rest, hosts, ports, shown):
    typed = f"postgresql://ada:hush,@/:hush@{rest}"
    url = parse_url(typed)
    assert (url.password, url.query["host"], url.query.get("port")) == ("hush,@/:hush", hosts, ports)
    assert Database(typed).description == f"postgresql://ada:***@{shown}/x"


@pytest.mark.parametrize(
    "typed",
    [
        "postgresql://ada:hush/x",
        "postgresql://ada:hush@a:1,b:two/x",
        "postgresql://ada:hush@a:99999/x",
        "postgresql://ada:hush@[::1,b/x",
        "postgresql://ada:hush@/x?host=a,b,c&port=1,2",
        "postgresql://ada:hush@a/x,postgresql://ada:hush@b/x",
        "postgresql://a/x; postgres://b/x",
        "mysql://ada:hush@a,b/x",
        "host=a,b password=hush",
    ],
)
def test_a_url_that_cannot_work_is_refused_unrepeated(typed):
    with pytest.raises(DatabaseUnavailable, match="must look like") as refusal:
        Database(typed)
    assert "hush" not in str(refusal.value)
