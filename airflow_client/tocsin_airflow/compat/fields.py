"""Reads Airflow's objects, whose fields differ by version and by where a callback runs."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone
from functools import lru_cache
from typing import Any


def field(source: object, *names: str) -> Any:
    """The first of these attributes, or keys, that has a value."""
    # To rule a class out, `isinstance` goes through every kind of `Mapping`, anew in each of Airflow's forks.
    has_keys = hasattr(type(source), "keys")
    for name in names:
        try:
            value = source.get(name) if has_keys and isinstance(source, Mapping) else getattr(source, name)
        except Exception:  # Not only AttributeError: a property may go to the database.
            continue
        if value is not None:
            return value
    return None


@lru_cache(maxsize=256)
def airflow_classes(kind: type) -> frozenset[str]:
    """The names of Airflow's classes that it is or inherits from. Their modules differ by version."""
    return frozenset(each.__name__ for each in kind.__mro__ if each.__module__.startswith("airflow."))


def text(source: object, *names: str) -> str:
    value = field(source, *names)
    return "" if value is None else str(getattr(value, "value", value))  # An enum stands for its value.


def number(source: object, name: str) -> int | None:
    value = field(source, name)
    return value if isinstance(value, int) else None


def moment(source: object, *names: str) -> datetime | None:
    value = field(source, *names)
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.replace("Z", "+00:00"))
        except ValueError:
            return None
    if not isinstance(value, datetime):
        return None
    return value if value.tzinfo else value.replace(tzinfo=timezone.utc)
