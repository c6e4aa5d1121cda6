"""Faults of Tocsin and of Airflow itself, which are alerts like any other."""

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.ending import end_all
from tocsin.core.events import Event
from tocsin.core.facts import fact_of
from tocsin.core.keys import task_key
from tocsin.core.raising import raise_alerts
from tocsin.core.records import Ending, Incident
from tocsin.core.subject import Kind
from tocsin.core.trouble import Trouble
from tocsin.core.turn import Turn

MOST_TRACEBACK = 1_400


def take_fault(turn: Turn, event: Event) -> None:
    if event.incident_id and event.receiver and (incident := turn.state.incidents.get(event.incident_id)):
        _fall_back(turn, incident, event.receiver)
    # With no log to link to, the message shows the traceback's end.
    error = event.error and event.error.with_traceback(_last_lines(event.error.traceback))
    raise_alerts(
        turn, Trouble(kind=Kind.BROKEN, event=event, attempts=(replace(fact_of(event), error=error),))
    )


def _last_lines(traceback: str) -> str:
    return traceback if len(traceback) <= MOST_TRACEBACK else traceback[-MOST_TRACEBACK:].partition("\n")[2]


def take_recovery(turn: Turn, event: Event) -> None:
    end_fault(turn, event)
    if not turn.notes:
        turn.note(Reason.NO_CHANGE, "No alert was open for it.")


def end_fault(turn: Turn, event: Event) -> None:
    alerts = turn.state.alerts.find("open_task", task_key(event))
    end_all(turn, [alert for alert in alerts if alert.kind is Kind.BROKEN], Ending.RECOVERED)


def _fall_back(turn: Turn, incident: Incident, receiver: str) -> None:
    """The fallback is owed whatever the broken receiver was."""
    fallback = turn.rules.fallbacks.get(receiver)
    owed = incident.audience[receiver]
    if fallback is None or (fallback in incident.audience and incident.audience[fallback].ping >= owed.ping):
        return
    if not _has_heard_by_another_route(turn, incident, fallback):
        turn.save(replace(incident, audience={**incident.audience, fallback: owed}))
        text = f"{receiver} could not take incident {incident.key}, so it goes to {fallback}."
        turn.note(Reason.FELL_BACK, text, incident.key, (fallback,))


def _has_heard_by_another_route(turn: Turn, incident: Incident, receiver: str) -> bool:
    lead = turn.state.alerts.get(incident.lead)
    alerts = turn.state.alerts.find("open_task", lead.task) if lead else []
    twins = [
        turn.state.incidents[alert.incident_id] for alert in alerts if lead and alert.cause == lead.cause
    ]
    return any(
        twin.key != incident.key and twin.told_at == incident.told_at and receiver in twin.audience
        for twin in twins
    )
