"""The database's URL, as people paste it and as libpq spells it."""

import re
from itertools import zip_longest
from urllib.parse import quote, unquote

from sqlalchemy import URL, exc, make_url

# An @ after one of these belongs to the option, as in `?user=ada@example.com`.
_OPTION = re.compile(
    r"[?&](user|(sentinel_)?password|sentinel_username|passfile|host|dbname|options|service|\w*application_name|ssl\w+)="
)
_HOSTS = re.compile(r"(?P<before>postgres[\w+]*://(?:[^/?@]*@)?)(?P<hosts>[^/?]*)(?P<after>.*)", re.DOTALL)
_SECOND_URL = re.compile(r"[,;\s]postgres[\w+]*://")
_HOST = re.compile(r"(?:\[(?P<ipv6>[^]]+)]|(?P<name>[^:[\]]*))(?::(?P<port>[0-9]*))?")


def with_login_escaped(url: str) -> str:
    """In a password that was pasted in, a @, /, ? or # would end it early, and show its tail as the host."""
    scheme, _, rest = url.partition("://")
    login = _OPTION.split(rest, maxsplit=1)[0].rpartition("@")[0]
    user, colon, password = login.partition(":")
    if not login or scheme.startswith("sqlite") or rest.startswith("/"):
        return url
    return f"{scheme}://{quote(user, safe='%')}{colon}{quote(password, safe='%')}{rest[len(login) :]}"


def parse_url(typed: str) -> URL | None:
    """PostgreSQL's hosts come out as the options `host` and `port`: two lists, of one length."""
    if _SECOND_URL.search(typed):
        return None
    typed = with_login_escaped(typed)
    try:
        if parts := _HOSTS.fullmatch(typed):
            return _with_hosts(make_url(parts["before"] + parts["after"]), parts["hosts"])
        return make_url(typed)
    except (exc.ArgumentError, ValueError):
        return None


def describe(url: URL) -> str:
    """Without the password, and without the options, which may hold one."""
    if "host" not in url.query:
        return url.set(query={}).render_as_string(hide_password=True)
    hosts, ports = (str(url.query.get(name, "")).split(",") for name in ("host", "port"))
    places = (
        (f"[{host}]" if ":" in host and "/" not in host else quote(host, safe="")) + (port and f":{port}")
        for host, port in zip_longest(hosts, ports, fillvalue="")
    )
    login = URL.create(url.drivername, url.username, url.password).render_as_string(hide_password=True)
    return f"{login}{','.join(places)}/{url.database or ''}"


def _with_hosts(url: URL, before_path: str) -> URL:
    options = {name: ",".join(values) for name, values in url.normalized_query.items()}
    places = [_place(each) for each in _listed(before_path)]
    hosts, ports = [unquote(host) for host, _ in places], [port for _, port in places]
    if "host" in options:
        # A bare IPv6 address or a socket's folder has no port. SQLAlchemy's `host=a:1&host=b:2` has.
        places = [_place(each) if _HOST.fullmatch(each) else (each, "") for each in _listed(options["host"])]
        hosts = [host for host, _ in places]
        ports = [port for _, port in places] if any(port for _, port in places) else ports
    if "port" in options:
        ports = _listed(options["port"])
    if not any(hosts):
        return url.update_query_dict({"port": ",".join(ports)}) if any(ports) else url
    if len(ports) == 1:
        ports *= len(hosts)
    if len(ports) != len(hosts) or not all(int(port or 0) in range(65_536) for port in ports):
        raise ValueError("Each host needs one port.")
    return url.update_query_dict(
        {"host": ",".join(hosts)} | ({"port": ",".join(ports)} if any(ports) else {})
    )


def _listed(typed: str) -> list[str]:
    return [each.strip() for each in typed.split(",")]


def _place(typed: str) -> tuple[str, str]:
    if not (found := _HOST.fullmatch(typed)):
        raise ValueError("That is no host and port.")
    return found["ipv6"] or found["name"], found["port"] or ""
