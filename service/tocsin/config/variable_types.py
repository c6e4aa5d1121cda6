"""The kinds of value in a `TOCSIN_*` variable. An error here never repeats the value."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, ValidationInfo

from tocsin.config.values.times import parse_duration
from tocsin.store.urls import with_login_escaped

FOR_GOOD = timedelta(days=36_500)
_SAFE_ISSUER = re.compile(r"(https://[^\s/@?#]+|http://(localhost|127\.0\.0\.1|\[::1])(:\d+)?)(/[^\s?#]*)?")
SENTINEL_OPTIONS = ("master_name", "sentinel_username", "sentinel_password")
_SENTINEL_EXAMPLE = "sentinel://:password@host1:26379,host2:26379/0?master_name=mymaster"
_BROKER_SCHEME = "(?:redis|sentinel)s?://"
_HOST = r"(\[[\w:.%]+]|[\w.-]*)(:[0-9]{1,5})?"
_BROKER = re.compile(
    r"(?P<start>(redis|(?P<sentinel>sentinel))(?P<tls>s)?://([^@/?]*@)?)"
    rf"(?P<hosts>{_HOST}(,{_HOST})*)(?P<path>/[0-9]*)?(\?(?P<query>.*))?"
)
_TLS_OPTIONS = ("ssl_cert_reqs", "ssl_check_hostname", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_CHECKS = ("required", "optional", "none", "CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE")


def _path(typed: str) -> str:
    if "\n" in typed:
        raise ValueError("must be the path of the rules file, not its text.")
    return typed


def _address(typed: str) -> tuple[str | None, int | None]:
    parts = urlsplit(f"//{typed}")
    return parts.hostname, parts.port


def _bare_address(typed: str) -> tuple[str, int | None]:
    if urlsplit(f"//{typed}").netloc != typed:
        raise ValueError("has more than a host and a port.")
    host, port = _address(typed)
    return (host or "").encode("idna").decode(), port


def _issuer(typed: str) -> str:
    if not _SAFE_ISSUER.fullmatch(typed):
        raise ValueError("must be the provider's address, starting with https://.")
    return typed


def _brokers(typed: str, info: ValidationInfo) -> str:
    """One whole URL for each host, with a semicolon between."""
    urls = [_escaped_broker(each) for each in re.split(rf"\s*[;,]\s*(?={_BROKER_SCHEME})", typed)]
    # Sentinels stand for one master, so what is said with any of them holds for all.
    shared = {key: value for url in urls if url["sentinel"] for key, value in _options(url).items()}
    return ";".join(
        f"{url['start']}{host}{url['path'] or ''}{_broker_query(url, shared, info.data['ca_file'])}"
        for url in urls
        for host in url["hosts"].split(",")
    )


def _escaped_broker(typed: str) -> re.Match[str]:
    # As for redis-cli, a login of one word is the password. Celery would log it as the user.
    url = re.sub(rf"^({_BROKER_SCHEME})(?=[^:/?]+@)", r"\1:", with_login_escaped(typed))
    found = _BROKER.fullmatch(url)
    if found and all(int(port) < 65_536 for port in re.findall(r":([0-9]+)(?=,|$)", found["hosts"])):
        return found
    if "cluster" in typed.partition("://")[0].lower() and "://" in typed:
        raise ValueError("names a Redis in cluster mode, which Celery cannot use. Name one that is not.")
    raise ValueError(
        "must look like redis://:password@host:6379/0, or start with rediss:// for TLS. For Sentinel, write "
        f"{_SENTINEL_EXAMPLE}."
    )


def _options(url: re.Match[str]) -> dict[str, str]:
    # A + in a password is no space.
    return dict(parse_qsl((url["query"] or "").replace("+", "%2B")))


def _broker_query(url: re.Match[str], shared: dict[str, str], ca_file: str) -> str:
    options = shared if url["sentinel"] else _options(url)
    if url["sentinel"]:
        if "master_name" not in options:
            raise ValueError(f"lacks the name of the Sentinels' master. Write {_SENTINEL_EXAMPLE}.")
        if options.keys() - {*SENTINEL_OPTIONS, *(_TLS_OPTIONS if url["tls"] else ())}:
            raise ValueError(
                f"has an option other than {', '.join(SENTINEL_OPTIONS)} and, after sentinels:// for TLS, "
                f"{', '.join(_TLS_OPTIONS)}. In a value, write & as %26."
            )
    elif "master_name" in options:
        raise ValueError(f"names a master, which only Sentinels know. Write {_SENTINEL_EXAMPLE}.")
    elif "ssl" in options:
        raise ValueError("has the option ssl. For TLS, leave that out and start with rediss://.")
    elif options.keys() - {*_TLS_OPTIONS, "credential_provider"}:
        raise ValueError(f"has an option other than {', '.join(_TLS_OPTIONS)} and credential_provider.")
    if url["tls"]:
        # Unless asked to, Celery checks neither the certificate nor the host's name.
        options = {"ssl_cert_reqs": "required"} | ({"ssl_ca_certs": ca_file} if ca_file else {}) | options
        if options["ssl_cert_reqs"] not in _CHECKS:
            raise ValueError("has an ssl_cert_reqs that is not required, optional or none.")
    return f"?{urlencode(options)}" if options else ""


_Address = tuple[Annotated[str, Field(min_length=1)], PositiveInt]

Secret = Annotated[str, Field(repr=False)]
RulesPath = Annotated[Path, BeforeValidator(_path)]
BindAddress = Annotated[_Address, BeforeValidator(_address)]
StatsdAddress = Annotated[_Address, BeforeValidator(_bare_address)]
BrokerUrl = Annotated[str | None, AfterValidator(_brokers), Field(repr=False)]
Issuer = Annotated[str, AfterValidator(_issuer)]
RateLimit = Annotated[
    Annotated[int, Field(ge=1, lt=10**12)] | None,
    BeforeValidator(lambda typed: None if typed == "off" else typed),
]
Groups = Annotated[frozenset[str], BeforeValidator(lambda typed: {*map(str.strip, typed.split(","))} - {""})]


def _group_and_team(typed: str) -> tuple[str, str]:
    group, _, team = map(str.strip, typed.rpartition("="))
    if not (group and team):
        raise ValueError(typed)
    return group, team


TeamGroups = Annotated[
    frozenset[tuple[str, str]],
    BeforeValidator(lambda typed: {_group_and_team(each) for each in typed.split(",") if each.strip()}),
]
Period = Annotated[
    timedelta,
    # Spools and the reader send copies for a while, which only what is kept shows to be copies.
    Field(ge=timedelta(days=1)),
    BeforeValidator(lambda typed: FOR_GOOD if typed.lower() == "off" else parse_duration(typed)),
]
