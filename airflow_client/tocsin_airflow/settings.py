"""Where Tocsin is and who is calling, from the environment or else from an Airflow connection."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from tocsin_airflow import provider
from tocsin_airflow.compat import runtime
from tocsin_airflow.compat.fields import field, text
from tocsin_airflow.exceptions import PermanentError, TransientError

CONNECTION = "tocsin_default"
MAX_TOKEN = 8192
YES, NO = ("true", "t", "1", "yes", "y", "on"), ("false", "f", "0", "no", "n", "off", "")


class Destination(NamedTuple):
    url: str
    token: str
    url_setting: str
    token_setting: str

    def __repr__(self) -> str:
        return f"Destination({self.url!r})"


def deployment() -> str:
    return _variable("TOCSIN_DEPLOYMENT") or "default"


def all_dags() -> str:
    """The option as it is written."""
    return _variable("TOCSIN_ALL_DAGS") or runtime.option("tocsin", "all_dags")


def covers_all_dags() -> bool:
    return all_dags().lower() in YES


def log_tail() -> str:
    """The option as it is written."""
    return _variable("TOCSIN_LOG_TAIL") or runtime.option("tocsin", "log_tail") or "on"


def sends_log_tail() -> bool:
    """What is not a plain yes was meant to keep logs on the worker."""
    return log_tail().lower() in YES


def spool_dir() -> str:
    return _variable("TOCSIN_SPOOL_DIR")


def token_in_environment() -> str:
    """From `TOCSIN_TOKEN` or its file. An error never shows the path, which may be a token pasted there."""
    given, path = _variable("TOCSIN_TOKEN"), _variable("TOCSIN_TOKEN_FILE")
    if not path:
        return given
    if given:
        raise PermanentError("TOCSIN_TOKEN and TOCSIN_TOKEN_FILE are both set. Keep one.")
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            token = file.read(MAX_TOKEN).strip()
    except OSError as error:
        raise PermanentError(
            f"The file that TOCSIN_TOKEN_FILE names cannot be read: {error.strerror}."
        ) from None
    if not token:
        raise PermanentError("The file that TOCSIN_TOKEN_FILE names is empty.")
    return token


def destination() -> Destination:
    url, url_setting = _variable("TOCSIN_URL"), "TOCSIN_URL"
    token = token_in_environment()
    token_setting = "the text in TOCSIN_TOKEN_FILE" if _variable("TOCSIN_TOKEN_FILE") else "TOCSIN_TOKEN"
    connection = None if url and token else _connection()
    if not url:
        url, url_setting = _url_of(connection), f"the host of the connection {CONNECTION}"
    if not token:
        token = text(connection, "password").strip()
        token_setting = f"the password of the connection {CONNECTION}"

    if not url:
        unseen = " If that connection exists, Airflow 3 shows it to tasks and callbacks, but not here."
        hint = unseen if runtime.version() >= (3,) else ""
        raise PermanentError(f"No URL is set for Tocsin. Set TOCSIN_URL, or {url_setting}.{hint}")
    if not token:
        raise PermanentError(f"No token is set for Tocsin. Set TOCSIN_TOKEN, or {token_setting}.")
    return _checked(Destination(url, token, url_setting, token_setting))


def destination_in(connection: object) -> Destination:
    """Whatever the environment says."""
    url, token = _url_of(connection), text(connection, "password").strip()
    if not (url and token):
        raise PermanentError("The connection needs Tocsin's URL as its host, and a token as its password.")
    return _checked(Destination(url, token, "the connection's host", "the connection's password"))


def variables_over_connection() -> list[str]:
    return [name for name in ("TOCSIN_URL", "TOCSIN_TOKEN", "TOCSIN_TOKEN_FILE") if _variable(name)]


def public_url() -> str:
    """Where a browser finds Tocsin."""
    if url := _variable("TOCSIN_PUBLIC_URL"):
        return _web_address(url, "TOCSIN_PUBLIC_URL")
    connection = _connection()
    if url := public_url_in(connection):
        return url
    if url := _variable("TOCSIN_URL"):
        return _web_address(url, "TOCSIN_URL")
    if url := _url_of(connection):
        return _web_address(url, f"the host of the connection {CONNECTION}")
    raise PermanentError(f"Add the connection {CONNECTION}, or give the API server TOCSIN_PUBLIC_URL.")


def public_url_in(connection: object) -> str:
    url = text(field(connection, "extra_dejson"), provider.PUBLIC_URL).strip()
    return url and _web_address(url, f"the connection's {provider.PUBLIC_URL_LABEL}")


def _checked(destination: Destination) -> Destination:
    url, token, url_setting, token_setting = destination
    url = _web_address(url, url_setting)
    if not (token.isascii() and token.isprintable()):
        raise PermanentError(f"Tocsin's token holds a character that no token has. Check {token_setting}.")
    return Destination(url, token, url_setting, token_setting)


def _web_address(url: str, setting: str) -> str:
    if not _is_plain_web_address(url):  # Not quoted, since it may hold a password.
        raise PermanentError(f"Tocsin's URL must look like https://host[:port][/path]. Check {setting}.")
    return url.rstrip("/")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()  # A mounted secret often ends in a newline.


def _connection() -> object | None:
    try:
        return runtime.connection(CONNECTION)
    except Exception as error:  # Each secrets backend raises its own, and may quote a secret.
        raise TransientError(
            f"The connection {CONNECTION} could not be read ({type(error).__name__})."
        ) from error


def _url_of(connection: object) -> str:
    url = text(connection, "host").strip()
    if not url:
        return ""
    if "://" not in url:  # Airflow takes a connection that is given as a URI apart.
        schemes = (text(connection, "schema"), text(connection, "conn_type"), "https")
        url = f"{next(scheme for scheme in schemes if scheme in ('http', 'https'))}://{url}"
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    # Airflow 3's pages send 0 for an empty port.
    if (port := text(connection, "port")) not in ("", "0") and not host.endswith(f":{port}"):
        if (own := host.rpartition(":")[2]).isdecimal() and ":" in host and "@" not in host:
            raise PermanentError(
                f"The connection's URL has the port {own}, and its Port says {port}. Make them agree."
            )
        host = f"{host}:{port}"
    return f"{scheme}://{host}{slash}{path}"


def _is_plain_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    has_extras = "@" in parts.netloc or any(character in url for character in "?# \n")
    return parts.scheme in ("http", "https") and has_address and not has_extras
