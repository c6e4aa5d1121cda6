"""Whether an alert is news, and what a ping does to its incident."""

from collections.abc import Collection
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from tocsin.core.alert_names import VERBS
from tocsin.core.decisions import Reason
from tocsin.core.records import (
    ACKNOWLEDGEMENT_LASTS,
    Alert,
    Escalation,
    Failure,
    Incident,
    IncidentState,
    Listener,
    TimerKind,
    Way,
)
from tocsin.core.rules import Route
from tocsin.core.severity import Severity, gravest
from tocsin.core.subject import Kind
from tocsin.core.turn import Turn
from tocsin.core.wording import span


class Verdict(Struct, frozen=True):
    reason: Reason
    text: str
    receivers: tuple[str, ...] | None = None
    """Those to ping, who may be nobody. None makes it an update."""
    is_news: bool = False
    """It is about something that no earlier page has named."""


class Claim(Struct, frozen=True):
    """An alert's claim to a ping."""

    alert: Alert
    way: Way
    severity: Severity
    route: Route
    receivers: tuple[str, ...]

    @property
    def what(self) -> str:
        return f"{self.alert.name} {VERBS[self.alert.kind][0]}"


def weigh(claim: Claim, incident: Incident, heard: Collection[str], now: datetime) -> Verdict:
    what, route = claim.what, claim.route
    escalated = incident.escalation.reached if incident.escalation else ()
    everyone = tuple(dict.fromkeys((*claim.receivers, *escalated)))
    if incident.told_at is None or incident.told_severity is None:
        reason = Reason.WARNED if incident.kind is Kind.RETRYING else Reason.OPENED
        return Verdict(reason if everyone else Reason.NOBODY, f"{what}.", everyone)

    quiet_for, repeats = now - incident.told_at, claim.way in (Way.REPEATS, Way.FOLDS)
    if claim.severity.rank > incident.told_severity.rank:
        return Verdict(Reason.SEVERITY_ROSE, f"Now {claim.severity}: {what}.", everyone)
    if claim.way is Way.DIFFERS:
        return Verdict(Reason.NEW_CAUSE, f"{what} with a new cause.", everyone, is_news=True)
    # A reminder does not count here, since it is silent at a pager.
    if not repeats and now - (incident.paged_at or incident.told_at) > route.group_window:
        return Verdict(Reason.JOINED_LATE, f"{what} too.", everyone, is_news=True)
    if not is_acknowledged(incident, now):
        if repeats and quiet_for >= route.repeat_after:
            since = span(now - incident.opened_at)
            return Verdict(Reason.REMINDED, f"{what} again, {since} after this began.", everyone)
        if newcomers := tuple(name for name in claim.receivers if name not in heard):
            return Verdict(Reason.NEW_RECEIVER, f"{what}.", newcomers)
    match claim.way:
        case Way.REPEATS:
            return Verdict(Reason.REPEATED, f"{what} again.")
        case Way.FOLDS:
            return Verdict(Reason.MANY_CAUSES, f"{what} with yet another cause.")
        case Way.JOINS_RUN:
            return Verdict(Reason.JOINED_RUN, f"{what}, in a run already known to have failed.")
    return Verdict(Reason.JOINED, f"{what} with the same cause.")


def is_acknowledged(work: Incident | Failure, now: datetime) -> bool:
    acknowledgement = work.acknowledgement
    return acknowledgement is not None and now < acknowledgement.ends_at


def told(incident: Incident, severity: Severity, now: datetime) -> Incident:
    return replace(incident, told_at=now, told_severity=gravest(severity, incident.told_severity))


def unacknowledged(incident: Incident) -> Incident:
    return replace(
        incident,
        state=IncidentState.OPEN,
        acknowledged_at=None,
        acknowledged_by=None,
        acknowledged_on=None,
        snoozed_until=None,
        acted_via=None,
    )


def pinged(turn: Turn, incident: Incident, verdict: Verdict, severity: Severity, route: Route) -> Incident:
    """News reopens an incident, and starts its escalation if none is under way."""
    receivers = verdict.receivers or ()
    # A pager stays silent on a key that is open, and may have been acknowledged there without a word.
    paged_at = incident.paged_at or incident.told_at or turn.now
    new_page = incident.pings > 0 and (
        verdict.is_news
        or incident.acknowledged_at is not None
        or turn.now - paged_at >= ACKNOWLEDGEMENT_LASTS
        or severity.rank > (incident.told_severity or severity).rank
        or (verdict.reason is Reason.ESCALATED and not incident.audience.keys().isdisjoint(receivers))
    )
    number, page = incident.pings + bool(receivers), incident.page + new_page
    audience = dict(incident.audience)
    for name in receivers:
        audience[name] = replace(audience.get(name, Listener()), ping=number, page=page)

    escalation = incident.escalation
    if escalation is None and route.escalate and incident.kind is not Kind.RETRYING:
        escalation = Escalation(since=turn.now)
        turn.state.set_timer(TimerKind.ESCALATION, incident.key, turn.now + route.escalate[0].after)
    return replace(
        unacknowledged(told(incident, severity, turn.now)),
        escalation=escalation,
        pings=number,
        news=verdict.text,
        page=page,
        paged_at=turn.now if new_page or not incident.pings else paged_at,
        audience=audience,
    )


def with_failed_run(incident: Incident, receivers: tuple[str, ...], now: datetime) -> Incident:
    if is_acknowledged(incident, now) or not incident.audience:
        return incident
    owed = (*receivers, *(incident.escalation.reached if incident.escalation else ()))
    audience = {
        name: replace(listener, failed_runs=listener.failed_runs + (name in owed))
        for name, listener in incident.audience.items()
    }
    return replace(incident, audience=audience, state=IncidentState.OPEN)


def resume(turn: Turn, incident: Incident) -> None:
    """Some quiet over it may have ended, so what was put off looks again."""
    for timer in incident.put_off:
        turn.state.set_timer(timer, incident.key, turn.now)
