"""The kinds of fields of a posted event. What describes it is cut and redacted."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
)

from tocsin.core.model.errors import ChainedError, Error
from tocsin.core.model.events import (
    Blocker,
)
from tocsin.core.model.severity import Severity
from tocsin.core.wording import UNSTORABLE
from tocsin.shared.limits import MAX_LOG_TAIL, MAX_MESSAGE, MAX_TRACEBACK
from tocsin.shared.masking import masked, masked_end, masked_message

MOST_NAME = 250
MOST_CHAINED_MESSAGE = 1_000
MOST_URL = 2_000
MOST_CHAIN = 8
MOST_LABELS = 50
MOST_ADDRESSES = 10
MOST_BLOCKERS = 20
_SEVERITIES = {severity.value: severity for severity in Severity}


def _storable(text: str) -> str:
    return text if text.isascii() and "\0" not in text else UNSTORABLE.sub("\ufffd", text)


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def description(value: object, most: int, name: str = "") -> str:
    text = _as_text(value)
    is_short = len(text) <= MOST_NAME
    return _short_description(text, most, name) if is_short else masked(_storable(text), most, name=name)


@lru_cache(maxsize=4096)
def _short_description(text: str, most: int, name: str) -> str:
    """Each event of a DAG repeats its tags, labels and runbook."""
    return masked(_storable(text), most, name=name)


def _message(value: object, most: int) -> str:
    text = _as_text(value)
    return description(text, most) if len(text) <= MOST_NAME else masked_message(_storable(text), most)


def _traceback(text: str) -> str:
    is_short = len(text) <= MAX_TRACEBACK
    return _short_traceback(text) if is_short else masked_end(_storable(text), MAX_TRACEBACK)


@lru_cache(maxsize=64)
def _short_traceback(text: str) -> str:
    """In an outage, thousands of tasks fail alike."""
    return masked_end(_storable(text), MAX_TRACEBACK)


def read_log_tail(value: object) -> str | None:
    lines = [_as_text(line).rstrip("\n") for line in value] if isinstance(value, list) else [_as_text(value)]
    return masked_end(_storable("\n".join(lines)), MAX_LOG_TAIL).strip("\n") or None


def read_name(value: object) -> str | None:
    if type(value) is str and len(value) <= MOST_NAME and value.isprintable():
        return value if value.strip() else None
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise ValueError("expected text")
    name = _storable(_as_text(value))
    if len(name) > MOST_NAME:
        # Two long names that begin alike must stay two.
        return f"{name[: MOST_NAME - 9]}…{blake2b(name.encode(), digest_size=4).hexdigest()}"
    return name if name.strip() else None


def one_of(choices: Mapping[str, str], value: object) -> str:
    if isinstance(value, str) and (choice := choices.get(value.strip().lower())):
        return choice
    raise ValueError(f"expected one of {', '.join(choices)}")


def _severity(value: object) -> str | None:
    return None if value in (None, "") else one_of(_SEVERITIES, value)


def read_error(value: object) -> Error | None:
    parts = value if isinstance(value, dict) else {"message": value}
    traceback = parts.get("traceback")
    if isinstance(traceback, list):
        traceback = "\n".join(_as_text(line).rstrip("\n") for line in traceback)
    chain = parts.get("chain")
    error = Error(
        type=description(parts.get("type"), MOST_NAME),
        message=_message(parts.get("message"), MAX_MESSAGE),
        traceback=_traceback(_as_text(traceback)),
        chain=tuple(
            ChainedError(
                description(link.get("type"), MOST_NAME),
                _message(link.get("message"), MOST_CHAINED_MESSAGE),
            )
            for link in (chain[-MOST_CHAIN:] if isinstance(chain, list) else ())
            if isinstance(link, dict)
        ),
    )
    return error if error.type or error.message or error.traceback else None


def read_tags(value: object) -> tuple[str, ...]:
    tags = [value] if isinstance(value, str) else value or []
    if not isinstance(tags, list):
        raise ValueError("expected a list of text")
    return tuple(description(tag, MOST_NAME) for tag in tags[:MOST_LABELS])


def read_addresses(value: object) -> tuple[str, ...]:
    """Airflow takes a list, or text with commas or semicolons. What is no address costs the event nothing."""
    texts = [
        each[:MOST_URL]
        for each in (value if isinstance(value, list) else [value])[:MOST_LABELS]
        if isinstance(each, str)
    ]
    found = (address.lower() for text in texts for address in re.split(r"[\s,;<>]+", text) if "@" in address)
    return tuple(description(each, MOST_NAME) for each in list(dict.fromkeys(found))[:MOST_ADDRESSES])


def read_labels(value: object) -> dict[str, str]:
    labels = value or {}
    if not isinstance(labels, dict):
        raise ValueError("expected an object of names and text")
    kept = [(description(name, MOST_NAME), text) for name, text in list(labels.items())[:MOST_LABELS]]
    return {name: description(text, MOST_NAME, name) for name, text in kept}


def read_blockers(value: object) -> tuple[Blocker, ...]:
    named = [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
    return tuple(
        Blocker(description(each.get("task_id"), MOST_NAME), description(each.get("state"), 30))
        for each in named[:MOST_BLOCKERS]
    )


def _url(value: object, is_repeated: bool = True) -> str | None:
    if not isinstance(value, str | None):
        raise ValueError("expected text")
    clean = description(value, MOST_URL) if is_repeated else masked(_storable(value or ""), MOST_URL)
    return clean.strip() or None


def read_ownership(value: object) -> str | None:
    return read_name(value) and read_name(description(value, MOST_URL))


def _no_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a whole number")
    return value


def present(name: str | None) -> str | None:
    if name is None:
        raise ValueError("is required")
    return name


Name = Annotated[str | None, PlainValidator(read_name, str | None)]
Ownership = Annotated[str | None, PlainValidator(read_ownership, str | None)]
Url = Annotated[str | None, PlainValidator(_url, str | None)]
LogUrl = Annotated[str | None, PlainValidator(lambda value: _url(value, is_repeated=False), str | None)]
Short = Annotated[str | None, PlainValidator(lambda value: description(value, MOST_NAME) or None, str | None)]
Count = Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(_no_bool)]
MapIndex = Annotated[int, Field(ge=-1, lt=2**31), BeforeValidator(_no_bool)]
NamedSeverity = Annotated[Severity | None, PlainValidator(_severity, Severity | None)]
Flag = Annotated[bool, PlainValidator(lambda value: value is True, bool)]
