"""Reporting Tocsin's own faults, and their end, as events for the core to route."""

import re
from collections.abc import Container, Mapping
from datetime import datetime, timedelta

from tocsin.core.causes import cause_of
from tocsin.core.model.errors import Error
from tocsin.core.model.events import TocsinBroken, TocsinRecovered
from tocsin.core.model.own_faults import RECEIVER
from tocsin.core.model.own_faults import receiver_subject as receiver_subject
from tocsin.core.model.severity import Severity
from tocsin.node import Node
from tocsin.store.database import Connection
from tocsin.store.events import event_log
from tocsin.store.health import delete_fault, present_faults, save_fault

FALL_BACK_AFTER = timedelta(minutes=5)
"""A receiver that has failed for this long is reported as broken, which brings in its fallback."""

ENGINE = "engine"
DEADLINES = "deadlines"
RULES_FILE = "rules file"
MISTAKES = "rules and settings"
_HTTP_STATUS = re.compile(r"(?<=answered )[45]\d\d\b")
_TEMPLATE = "template of route "
TEAM_RULES = "rules file of team "
ON_CALL_FEED = "on-call feed"
TEAM_ON_CALL_FEED = "on-call feed of team "


def template_subject(route: str) -> str:
    return _TEMPLATE + route


def broken_receivers(connection: Connection) -> list[str]:
    return [each.removeprefix(RECEIVER) for each in present_faults(connection) if each.startswith(RECEIVER)]


def update(node: Node, subject: str, text: str | None, *, once: bool = False) -> None:
    """In a transaction of its own. No text ends the fault, and a new text is reported.

    `once` is for a text that may differ each time, as by a number: only a new cause is reported.
    """
    with node.database.write() as connection:
        if text is None:
            clear(connection, subject, node.clock())
        elif once:
            report_once(connection, subject, text, node.clock())
        elif present_faults(connection).get(subject) != text:
            report(connection, subject, text, node.clock())


def update_teams(node: Node, prefix: str, texts: Mapping[str, str]) -> None:
    """Each team's fault of one kind, which that team is alerted to. Those of the other teams end."""
    with node.database.write() as connection:
        known, now = present_faults(connection), node.clock()
        for subject in known:
            if subject.startswith(prefix) and subject.removeprefix(prefix) not in texts:
                clear(connection, subject, now)
        for team, text in texts.items():
            if known.get(prefix + team) != text:
                report(connection, prefix + team, text, now, team=team)


def report_once(connection: Connection, subject: str, text: str, now: datetime) -> None:
    if is_news(present_faults(connection).get(subject), text):
        report(connection, subject, text, now)


def is_news(known: str | None, text: str) -> bool:
    """Whether it tells of another cause than what was said before."""
    if known is None or known == text:
        return known is None
    return _cause(known) != _cause(text)


def _cause(text: str) -> tuple[str, list[str]]:
    return cause_of(Error(message=text)).key, _HTTP_STATUS.findall(text)


def report(
    connection: Connection,
    subject: str,
    text: str,
    now: datetime,
    incident_id: int | None = None,
    receiver: str | None = None,
    team: str | None = None,
    severity: Severity | None = None,
) -> None:
    save_fault(connection, subject, text)
    broken = TocsinBroken(
        **event_log.stamp(now),
        part=subject,
        error=Error(message=text),
        incident_id=incident_id,
        receiver=receiver,
        team=team,
        severity=severity,
    )
    event_log.append_one(connection, broken)


def clear(connection: Connection, subject: str, now: datetime) -> None:
    if delete_fault(connection, subject):
        event_log.append_one(connection, TocsinRecovered(**event_log.stamp(now), part=subject))


def clear_outdated(connection: Connection, receivers: Container[str], now: datetime) -> None:
    """New rules end the faults of templates, and of the receivers that they no longer have."""
    for subject in present_faults(connection):
        is_gone = subject.startswith(RECEIVER) and subject.removeprefix(RECEIVER) not in receivers
        if is_gone or subject.startswith(_TEMPLATE):
            clear(connection, subject, now)
