"""What kept alerts quiet is over. Each that is still failing is weighed as if it had just come."""

from collections.abc import Sequence

from tocsin.core.pings import Claim, resume
from tocsin.core.raising import move_out
from tocsin.core.records import Alert, Hold, Key
from tocsin.core.rules import Route
from tocsin.core.slices import in_slices
from tocsin.core.subject import Kind
from tocsin.core.telling import settle_again
from tocsin.core.timers import Release, Resume
from tocsin.core.turn import Turn


def release(turn: Turn, held_by: str) -> None:
    in_slices(turn, release_slice, Release(held_by=held_by), turn.state.alerts.keys("held_by", held_by))


def release_slice(turn: Turn, job: Release, keys: Sequence[Key]) -> None:
    state = turn.state
    state.incidents.load("key", (alert.incident_id for alert in state.alerts.each(keys)))
    state.failures.load("key", (alert.latest_failure for alert in state.alerts.each(keys)))
    for alert in state.alerts.each(keys):
        hold = alert.hold
        if hold is None or alert.held_by != job.held_by or state.incidents[alert.incident_id].resolved:
            continue
        if alert.guest:
            move_out(turn, alert)
        else:
            settle_again(turn, Claim(alert, hold.way, hold.severity, *_route_of(turn, alert, hold)))


def _route_of(turn: Turn, alert: Alert, hold: Hold) -> tuple[Route, tuple[str, ...]]:
    """The rules may have changed while it was held."""
    taken = {each.name: (each, names) for each, names in turn.rules.route(alert.subject, turn.now)}
    own = turn.rules.by_name.get(alert.route)
    if alert.route in taken:
        route, receivers = taken[alert.route]
    elif own and set(hold.receivers) == set(own.to):
        route, receivers = own, hold.receivers
    else:
        route, receivers = turn.rules.route_as_one(alert.subject, turn.now)
    return route, route.warns if alert.kind is Kind.RETRYING else receivers


def resume_all(turn: Turn) -> None:
    in_slices(turn, resume_slice, Resume(), turn.state.incidents.keys("waiting", 1))


def resume_slice(turn: Turn, job: Resume, keys: Sequence[Key]) -> None:
    for incident in turn.state.incidents.each(keys):
        resume(turn, incident)
