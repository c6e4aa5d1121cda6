"""Finding the Redis that takes writes now, among those that TOCSIN_BROKER_URL names or its Sentinels know."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit

from kombu import Connection
from kombu.exceptions import OperationalError
from redis import AuthenticationError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.exceptions import ClusterError, ReadOnlyError, ResponseError
from redis.retry import Retry

from tocsin.config.variable_types import SENTINEL_OPTIONS
from tocsin.errors import ExplainedError

TIMEOUTS: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 2}
_SENTINEL_PORT = 26379


class OutOfReach(Exception):
    """No Redis takes writes now."""


class InClusterMode(OutOfReach, ExplainedError):
    def __str__(self) -> str:
        return (
            "TOCSIN_BROKER_URL names a Redis in cluster mode, which Celery cannot use. Name one with cluster "
            "mode off, or its Sentinels. Or unset the variable, and each worker sends by itself."
        )


def find_master(broker_url: str) -> str:
    """Its own URL. Celery would stay with the first that answers, even if that has become a replica."""
    problems = []
    for url in broker_url.split(";"):
        try:
            master = _ask_sentinel(urlsplit(url)) if url.startswith("sentinel") else url
            _try_writing(master)
        except (RedisError, OperationalError, OSError) as error:
            problems.append(str(error).rstrip("."))
        else:
            return master
    raise OutOfReach("; ".join(dict.fromkeys(problems)))


def place_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def _try_writing(url: str) -> None:
    """By a write to two keys that do not exist, since a user may not be allowed INFO or ROLE."""
    try:
        with Connection(url, transport_options={**TIMEOUTS, "max_retries": 0}) as connection:
            channel: Any = connection.channel()
            channel.client.rpoplpush("tocsin.nothing", "tocsin.nowhere")
    except ReadOnlyError:
        raise RedisError(f"{place_of(url)} is a replica") from None
    except ResponseError as error:
        if isinstance(error, ClusterError) or "cluster" in str(error) or "same slot" in str(error):
            raise InClusterMode from None
        if _is_unknown_command(error):
            raise RedisError(
                f"{place_of(url)} seems to be a Sentinel, whose URL starts with sentinel://"
            ) from None
        raise


def _ask_sentinel(url: SplitResult) -> str:
    options = dict(parse_qsl(url.query))
    name, refusal = options["master_name"], None
    for sentinel in _logins(url, options):
        try:
            with sentinel:
                address: Any = sentinel.sentinel_get_master_addr_by_name(name, return_responses=True)
            break
        except AuthenticationError as error:
            refusal = error
        except ResponseError as error:
            if _is_unknown_command(error):
                raise RedisError(
                    f"{place_of(url.geturl())} is no Sentinel, so start its URL with redis://"
                ) from None
            raise
    else:
        raise RedisError(f"The Sentinel at {place_of(url.geturl())} wants a sentinel_password: {refusal}")
    if not address:
        raise RedisError(f'The Sentinel at {place_of(url.geturl())} knows no master "{name}"')
    host, port = address
    login, at, _ = url.netloc.rpartition("@")
    return url._replace(
        scheme=url.scheme.replace("sentinel", "redis"),
        netloc=f"{login}{at}{f'[{host}]' if ':' in host else host}:{port}",
        query=urlencode({key: value for key, value in options.items() if key not in SENTINEL_OPTIONS}),
    ).geturl()


def _is_unknown_command(error: ResponseError) -> bool:
    return str(error).startswith("unknown command")


def _logins(url: SplitResult, options: dict[str, str]) -> Iterator[Redis]:
    """A Sentinel has its own password, or none, or that of its master."""
    tls: dict[str, Any] = {key: value for key, value in options.items() if key.startswith("ssl_")}
    if url.scheme == "sentinels":
        tls["ssl"] = True
        tls["ssl_cert_reqs"] = tls["ssl_cert_reqs"].removeprefix("CERT_").lower()
        tls["ssl_check_hostname"] = tls.get("ssl_check_hostname", "").lower() != "false"
    logins = [(options.get("sentinel_username"), options.get("sentinel_password"))]
    if url.password and "sentinel_password" not in options:
        logins.append((unquote(url.username or "") or None, unquote(url.password)))
    for username, password in logins:
        yield Redis(
            url.hostname or "localhost",
            url.port or _SENTINEL_PORT,
            username=username,
            password=password,
            decode_responses=True,
            retry=Retry(NoBackoff(), 0),
            **TIMEOUTS,
            **tls,
        )
