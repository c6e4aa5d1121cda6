"""The `apache_airflow_provider` entry point. Airflow loads it while starting, so it imports no Airflow."""

from __future__ import annotations

CONNECTION_TYPE = "tocsin"
NAME = "Tocsin"
PUBLIC_URL = "public_url"
"""The connection's one extra field."""
PUBLIC_URL_LABEL = "URL for browsers"
PUBLIC_URL_HELP = "Where people open Tocsin, if that differs from the URL that Airflow uses."
# Not the port: without one, the test button of Airflow 3.3.2 takes a saved connection for a changed one.
HIDDEN_FIELDS = ["login", "schema", "extra"]
LABELS = {"host": "Tocsin's URL", "port": "Port (needed for Test)", "password": "Ingest token"}
PLACEHOLDERS = {"host": "https://tocsin.example.com", "port": "443"}


def get_provider_info() -> dict[str, object]:
    return {
        "package-name": "tocsin-airflow",
        "name": NAME,
        "description": "Reports failures, retries and successes to Tocsin, an alert router.",
        "connection-types": [
            {
                "connection-type": CONNECTION_TYPE,
                "hook-class-name": "tocsin_airflow.hook.TocsinHook",
                # From 3.2 on, Airflow builds the form from these. Before that, it asks the hook.
                "hook-name": NAME,
                "ui-field-behaviour": {
                    "hidden-fields": HIDDEN_FIELDS,
                    "relabeling": LABELS,
                    "placeholders": PLACEHOLDERS,
                },
                "conn-fields": {
                    PUBLIC_URL: {
                        "label": PUBLIC_URL_LABEL,
                        "description": PUBLIC_URL_HELP,
                        "schema": {"type": ["string", "null"]},
                    }
                },
            }
        ],
    }
