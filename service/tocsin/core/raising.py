"""Routing a trouble, and raising an alert on each route that takes it."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from tocsin.core.causes import FINGERPRINT_VERSION
from tocsin.core.decisions import Reason
from tocsin.core.ending import end_failures
from tocsin.core.entering import alert_for, enter_alert, enter_failure, enter_run
from tocsin.core.grouping import Place, gather_at, group_key, open_alerts_of_task, place
from tocsin.core.inhibiting import inhibition_of, source_of
from tocsin.core.keys import run_key, task_key
from tocsin.core.pings import Claim, is_acknowledged
from tocsin.core.quiet import quiet_time
from tocsin.core.records import Alert, Ending, Failure, Incident, Key, Listener, Way
from tocsin.core.rules import BY_CAUSE, ResolveOn, Route
from tocsin.core.severity import Severity, gravest
from tocsin.core.slices import in_slices
from tocsin.core.streaks import count_failed_run
from tocsin.core.subject import Kind, Subject
from tocsin.core.telling import settle
from tocsin.core.timers import MoveOut
from tocsin.core.trouble import Trouble, as_grouped, trouble_of
from tocsin.core.turn import Turn
from tocsin.core.twins import failures_of_instance, note_twins

_MOST_CAUSES = 50


def raise_alerts(turn: Turn, trouble: Trouble) -> None:
    count_failed_run(turn, trouble)
    subject = trouble.subject()
    for alert in open_alerts_of_task(turn, trouble):
        if alert.guest and alert.open_failures and not inhibition_of(turn, alert):
            move_out(turn, alert)
    _raise(turn, trouble, subject)
    if turn.rules.inhibitions and trouble.kind is Kind.FAILED and trouble.event.task_id:
        _explain_run(turn, trouble, lambda failure: turn.state.alerts[failure.alert].guest)


def _raise(turn: Turn, trouble: Trouble, subject: Subject) -> None:
    """A dependent is one alert in its source's incident, in place of those that its routes lack."""
    routes = list(turn.rules.route(subject, turn.now))
    alerts = open_alerts_of_task(turn, trouble)
    waiting = (alert for alert in alerts if alert.guest and inhibition_of(turn, alert))
    host = source_of(turn, subject) or next(waiting, None)
    own = {alert.route for alert in alerts if not alert.guest}
    visiting = next((route for route, _ in routes if route.name not in own), None)
    places = []
    for route, receivers in routes:
        if host is None or route.name in own:
            places.append(_raise_on_route(turn, trouble, subject, route, receivers))
        elif route is visiting:
            # It stands for several routes, and must not be mended sooner than any would have it.
            strict = any(each.resolve is ResolveOn.RERUN for each, _ in routes)
            standing_in = replace(route, resolve=ResolveOn.RERUN) if strict else route
            places.append(_raise_on_route(turn, trouble, subject, standing_in, receivers, host))
    _note_twins(turn, places)


def raise_on_routes(
    turn: Turn, trouble: Trouble, subject: Subject, routes: Iterable[tuple[Route, tuple[str, ...]]]
) -> None:
    _note_twins(turn, [_raise_on_route(turn, trouble, subject, *each) for each in routes])


def _note_twins(turn: Turn, places: Sequence[Place]) -> None:
    opened = [each.incident.key for each in places if each.way is Way.OPENS]
    note_twins(turn, sorted({each.incident.key for each in places}), opened)


def move_out(turn: Turn, guest: Alert) -> None:
    """A dependent has outlasted its source."""
    text = f"{guest.name} has outlasted what it depends on, and goes its own way."
    turn.note(Reason.RELEASED, text, guest.incident_id)
    in_slices(turn, move_slice, MoveOut(), turn.state.failures.keys("open_alert", guest.key))


def move_slice(turn: Turn, job: MoveOut, keys: Sequence[Key]) -> None:
    """Raise a dependent's failures afresh, each on its own routes."""
    failures = [failure for failure in turn.state.failures.each(keys) if not failure.ending]
    failures.sort(key=lambda each: (each.arrived_at, each.attempts[-1].seq))
    end_failures(turn, [(failure, Ending.MOVED) for failure in failures])
    for failure in failures:
        guest = turn.state.alerts[failure.alert]
        _raise(turn, trouble_of(guest, failure), failure.subject or guest.subject)


def _raise_on_route(
    turn: Turn,
    trouble: Trouble,
    subject: Subject,
    route: Route,
    receivers: tuple[str, ...],
    host: Alert | None = None,
) -> Place:
    if trouble.mended_by is Ending.LATER_RUN and route.resolve is ResolveOn.RERUN:
        trouble = replace(trouble, mended_by=None)
    own_cause = trouble.cause(turn.rules, subject)
    cause = as_grouped(own_cause, subject, route)
    found = place(turn, trouble, cause, route, host)
    before = found.alert or alert_for(turn, trouble, cause, subject, route, found.incident)
    if found.way is Way.REPEATS and before.cause != cause.key:
        before = replace(before, cause=cause.key, fingerprint_version=FINGERPRINT_VERSION, title=cause.title)
    if not before.open_failures:
        is_guest = host is not None and found.way is Way.JOINS
        # With no source left, it waits out the grace of the guest that it follows.
        before = replace(
            before, guest=is_guest, hold=host.hold if host and is_guest and host.task == before.task else None
        )
    alert, failure, failed_before = enter_failure(turn, trouble, subject, route, before)
    incident = enter_alert(turn, trouble, found, alert, cause, before)
    fails_anew = enter_run(turn, trouble, alert) or failed_before
    claim = Claim(alert, found.way, subject.severity, route, receivers)
    if (
        BY_CAUSE not in route.group_by
        and (key := group_key(trouble.kind, trouble.event, own_cause)) not in incident.causes
    ):
        if incident.causes and is_acknowledged(incident, turn.now) and found.way is not Way.JOINS_RUN:
            claim = replace(claim, way=Way.DIFFERS)
        incident = replace(incident, causes=(*incident.causes[1 - _MOST_CAUSES :], key))

    if trouble.mended_by:
        _record_as_mended(turn, claim, incident)
    else:
        settle(
            turn, claim, replace(incident, severity=gravest(incident.severity, subject.severity)), fails_anew
        )
    if found.way in (Way.OPENS, Way.JOINS_RUN):
        gather_at(turn, trouble, cause, route, incident)
    if found.way is Way.JOINS_RUN:
        _explain_run(turn, trouble, lambda each: each.incident_id == incident.key)
    if trouble.mended_by:
        end_failures(turn, [(failure, trouble.mended_by)])
    return found


def _record_as_mended(turn: Turn, claim: Claim, incident: Incident) -> None:
    """Nobody is paged for what is over, but chat and mail hear that it happened."""
    is_hushed = claim.route.after_failures > 1 or quiet_time(turn, claim.alert.subject, claim.route)
    if claim.way is Way.OPENS and not is_hushed:
        incident = replace(incident, audience=dict.fromkeys(claim.receivers, Listener()))
    turn.save(incident)
    turn.note(
        Reason.ALREADY_MENDED, f"{claim.alert.name} had already been mended when this came.", incident.key
    )


def _explain_run(turn: Turn, trouble: Trouble, is_explained: Callable[[Failure], bool]) -> None:
    """Leave things as they would be had the task's failure come before its run's."""
    of_runs = task_key(replace(trouble.event, task_id=None))
    severity = trouble.event.severity or Severity.ERROR
    explained = [
        failure
        for failure in failures_of_instance(turn, of_runs, run_key(trouble.event), -1)
        if failure.kind is Kind.FAILED
        and is_explained(failure)
        and (failure.attempts[-1].severity or severity).rank <= severity.rank
    ]
    end_failures(turn, [(failure, Ending.EXPLAINED) for failure in explained])
