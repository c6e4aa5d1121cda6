"""What the client asks of the Airflow that it runs in. Each question has an answer without Airflow too."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from typing import Any

# Set in the triggerer. That of Airflow 3.1 dies if a connection is asked for from anywhere but its loop.
triggerer_loop: AbstractEventLoop | None = None
# Set in the client's own commands. Airflow 3 looks in its database for none but its own processes.
is_command = False


def version() -> tuple[int, ...]:
    """Major, minor and patch version of the Airflow that this process has loaded; empty if it has none."""
    text = getattr(sys.modules.get("airflow"), "__version__", None)
    return (
        tuple(int(part) for part in text.partition("+")[0].split(".")[:3] if part.isdecimal()) if text else ()
    )


def is_airflow_2() -> bool:
    return version()[:1] == (2,)


def option(section: str, name: str) -> str:
    """An option of Airflow's configuration; empty if it is not set."""
    if not version():
        return ""
    try:
        from airflow.configuration import conf
    except ImportError:
        return ""
    return str(conf.get(section, name, fallback=None) or "").strip()


def base_url_section() -> str:
    return "webserver" if is_airflow_2() else "api"


def base_url() -> str:
    """Where people reach Airflow's pages; empty without Airflow."""
    default = "http://localhost:8080" if version() else ""  # The default of `log_url`.
    return (option(base_url_section(), "base_url") or default).rstrip("/")


def mask(text: str) -> str:
    """The text without the secrets that Airflow has handed to this process."""
    if not version():
        return text
    try:
        if is_airflow_2():
            from airflow.utils.log.secrets_masker import redact
        elif version() < (3, 1):
            from airflow.sdk.execution_time.secrets_masker import redact
        else:
            from airflow.sdk.log import redact
        return str(redact(text))
    except (ImportError, RuntimeError):  # A custom logging set-up may leave Airflow without a masker.
        return text


def base_hook() -> Any:
    if version() >= (3, 1):
        from airflow.sdk import BaseHook
    else:
        from airflow.hooks.base import BaseHook
    return BaseHook


def connection(conn_id: str) -> object | None:
    """The Airflow connection of that name, if there is one. This may ask a database or a vault."""
    try:
        from airflow.exceptions import AirflowNotFoundException
    except ImportError:
        return None
    hook = base_hook()
    try:
        if triggerer_loop and triggerer_loop.is_running():
            from asyncio import run_coroutine_threadsafe

            asked = run_coroutine_threadsafe(hook.aget_connection(conn_id), triggerer_loop)
            found: object = asked.result()
        else:
            found = hook.get_connection(conn_id)
    except AirflowNotFoundException:
        return _connection_in_database(conn_id) if is_command and version() >= (3,) else None
    return found


def _connection_in_database(conn_id: str) -> object | None:
    try:
        from airflow.secrets.metastore import MetastoreBackend

        found: object = MetastoreBackend().get_connection(conn_id)
    except Exception:  # A worker of Airflow 3 need have no way to the database.
        return None
    return found
