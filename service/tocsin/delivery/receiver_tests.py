"""Sending a receiver a test message."""

import time
from datetime import datetime

from tocsin.channels.channel import DeliveryFault, PassingFault
from tocsin.channels.trial import send_trial
from tocsin.config.problems import suggestion
from tocsin.config.rules_file.assembly import Config
from tocsin.core.model.events import ReceiverTested
from tocsin.delivery.resends import resume
from tocsin.errors import NotThere
from tocsin.health import faults
from tocsin.history.receivers import TEST_WAS_SENT, test_with_id, was_accepted
from tocsin.history.views.base import View
from tocsin.node import Node
from tocsin.store import claims, outbox
from tocsin.store.database import Database
from tocsin.store.events import event_log

_PATIENCE_SECONDS = 60


class TestResult(View):
    sent: bool
    text: str


def try_receiver(config: Config, name: str) -> TestResult:
    if name not in config.receivers:
        raise NotThere(f'No receiver "{name}". {suggestion(name, config.receivers)}')
    receiver = config.receivers[name]
    try:
        warning = send_trial(receiver, name)
    except DeliveryFault as error:
        outlook = (
            "This may pass, so Tocsin would retry."
            if isinstance(error, PassingFault)
            else "Tocsin would notify the fallback, if there is one, and retry only now and then."
        )
        return TestResult(sent=False, text=f"{name} did not take the test: {error} {outlook}")
    return TestResult(
        sent=True, text=f"{TEST_WAS_SENT} to {name} ({receiver.description}). {warning}".strip()
    )


def test_on_record(node: Node, name: str, author: str, once: str | None) -> TestResult:
    """Requests with one `once` send one message, and all get its result."""
    if once is None:
        return _test(node, name, author, None)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not _claim(node.database, once):
        if time.monotonic() > deadline:
            return TestResult(sent=False, text=f"The test of {name} has no result yet.")
        time.sleep(0.1)
    try:
        with node.database.read() as connection:
            first = test_with_id(connection, once)
        return (
            TestResult(sent=was_accepted(first), text=first.comment)
            if first
            else _test(node, name, author, once)
        )
    finally:
        with node.database.write() as connection:
            claims.release(connection, once)


def _claim(database: Database, once: str) -> bool:
    with database.write() as connection:
        return claims.claim(connection, once)


def _test(node: Node, name: str, author: str, once: str | None) -> TestResult:
    result = try_receiver(node.config.current, name)
    record_test(node.database, name, result, author, node.clock(), once)
    with node.database.read() as connection:
        held_up = outbox.resumable(connection, name) if result.sent else []
    resume(node, held_up)
    return result


def record_test(
    database: Database, name: str, result: TestResult, author: str, now: datetime, once: str | None = None
) -> None:
    """A receiver that takes the test is no longer broken."""
    tested = ReceiverTested(
        **event_log.stamp(now), id=once, receiver=name, author=author, comment=result.text
    )
    with database.write() as connection:
        event_log.append_one(connection, tested)
        if result.sent:
            faults.clear(connection, faults.receiver_subject(name), now)
