"""Whether a failure that came now would reach someone, as far as the database can tell."""

from datetime import datetime, timedelta

from tocsin.core.model.incidents import Notifiable
from tocsin.core.notifications.fallbacks import notified_alongside
from tocsin.core.state import State
from tocsin.core.wording import span
from tocsin.health import faults
from tocsin.health.faults import FALL_BACK_AFTER
from tocsin.node import Node
from tocsin.store import deliveries, health, outbox
from tocsin.store.database import Connection, DatabaseUnavailable
from tocsin.store.deliveries import owes_notification
from tocsin.store.events import event_log, set_aside
from tocsin.store.records import RecordStore

LONGEST_WAIT = timedelta(minutes=2)
# By then, what waits on a failing receiver has been handed to the fallback.
LONGEST_WAIT_TO_SEND = FALL_BACK_AFTER + timedelta(minutes=1)


def problem(node: Node) -> str | None:
    """What is wrong, or None."""
    now = node.clock()
    logs = {name for name, each in node.config.current.receivers.items() if not each.reaches_people}
    try:
        with node.database.write() as connection:
            health.probe(connection, now)
        with node.database.read() as connection:
            return stall(connection, now) or _overdue(connection, now) or _unnotified(connection, logs)
    except DatabaseUnavailable as error:
        return f"{error}."


def stall(connection: Connection, now: datetime) -> str | None:
    """How the engine has fallen behind, if it has."""
    if any(event.arrived_at <= now - LONGEST_WAIT for event in event_log.pending(connection, 1)):
        return f"An event has waited over {span(LONGEST_WAIT)} for the engine."
    if RecordStore(connection).first_due_timer(now - LONGEST_WAIT):
        return f"A timer has waited over {span(LONGEST_WAIT)} for the engine."
    if set_aside.has_unread_report(connection):
        return "The engine cannot read what a newer release has stored, and so cannot alert. Upgrade it."
    return None


def _overdue(connection: Connection, now: datetime) -> str | None:
    """What has been reported as stuck may wait: `_unnotified` judges that."""
    receiver = outbox.overdue_receiver(connection, now - LONGEST_WAIT_TO_SEND)
    return receiver and f"A message for {receiver} has waited {span(LONGEST_WAIT_TO_SEND)} to be sent."


def _unnotified(connection: Connection, logs: set[str]) -> str | None:
    for stuck in outbox.stuck(connection, faults.broken_receivers(connection)):
        incident = deliveries.incident_of(connection, stuck)
        if owes_notification(stuck, incident) and _others_notified(connection, incident, stuck) <= logs:
            return (
                f"Nobody could be notified of incident {incident.key}, since {stuck.receiver} is broken. "
                "Fix it, and send it a test from the rules page."
            )
    return None


def _others_notified(connection: Connection, incident: Notifiable, stuck: deliveries.Delivery) -> set[str]:
    """The receivers that have taken the missed notification, or still may: on this route, or on another."""
    missed = incident.audience[stuck.receiver].notification
    others = {twin.key: twin for twin in notified_alongside(State(RecordStore(connection)), incident)}
    notified = set()
    for other in deliveries.of_incidents(connection, [incident.key, *others]):
        its = others.get(other.incident_id, incident)
        latest = missed if its is incident else its.notifications
        is_stuck = other.reported_notification is not None and owes_notification(other, its)
        if its.audience[other.receiver].notification >= latest and not other.moved and not is_stuck:
            notified.add(other.receiver)
    return notified
