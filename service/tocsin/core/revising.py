"""Adding to a failure what is only learned after it was told."""

from msgspec.structs import replace

from tocsin.core.causes import FINGERPRINT_VERSION
from tocsin.core.events import Event
from tocsin.core.facts import first_error, round_of
from tocsin.core.grouping import gather_at, group_key
from tocsin.core.keys import task_key
from tocsin.core.raising import raise_on_routes
from tocsin.core.records import Alert, Failure, Instance
from tocsin.core.subject import Subject
from tocsin.core.trouble import Trouble, as_grouped, trouble_of
from tocsin.core.turn import Turn
from tocsin.core.twins import failures_of_instance


def revise_failures(turn: Turn, event: Event, instance: Instance) -> None:
    """Bring in a late retry, the detail of a copy or a log. It pings only on a route that its error opens."""
    facts = {fact.seq: fact for fact in instance.facts}
    failures = failures_of_instance(turn, task_key(event), instance.run, event.map_index)
    with_new_error: tuple[Alert, Failure] | None = None
    for failure in failures:
        final = facts.get(failure.attempts[-1].seq)
        if final and (attempts := round_of(final, instance.facts)) != failure.attempts:
            revised = turn.state.failures.put(replace(failure, attempts=attempts))
            if first_error(attempts) != first_error(failure.attempts):
                with_new_error = turn.state.alerts[failure.alert], revised
                _revise_cause(turn, *with_new_error)
            turn.touch(failure.incident_id)
    if with_new_error and not with_new_error[0].guest:
        _route_again(turn, *with_new_error)


def _with_errors(subject: Subject, trouble: Trouble) -> Subject:
    errors = {name: values for name, values in trouble.subject().fields.items() if name.startswith("error")}
    return Subject({**subject.fields, **errors})


def _route_again(turn: Turn, alert: Alert, failure: Failure) -> None:
    trouble = trouble_of(alert, failure)
    subject = _with_errors(alert.subject, trouble)
    taken = {route.name for route, _ in turn.rules.route(alert.subject, turn.now)}
    new = [each for each in turn.rules.route(subject, turn.now) if each[0].name not in taken]
    raise_on_routes(turn, trouble, subject, new)


def _revise_cause(turn: Turn, alert: Alert, failure: Failure) -> None:
    """So that the task's next failure, whose retries may come in time, finds this alert."""
    route = turn.rules.by_name.get(alert.route)
    if alert.failures > 1 or route is None:
        return
    trouble = trouble_of(alert, failure)
    subject = _with_errors(alert.subject, trouble)
    cause = as_grouped(trouble.cause(turn.rules, subject), subject, route)
    turn.state.alerts.put(
        replace(
            alert,
            cause=cause.key,
            fingerprint_version=FINGERPRINT_VERSION,
            title=cause.title,
            subject=subject,
        )
    )
    incident = turn.state.incidents[alert.incident_id]
    if incident.alert_count == 1:
        cause_key = group_key(trouble.kind, trouble.event, cause)
        incident = turn.state.incidents.put(replace(incident, cause=cause.title, cause_key=cause_key))
        gather_at(turn, trouble, cause, route, incident)
