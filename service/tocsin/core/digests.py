"""Keeping count of what stays quiet on a route, and telling it on that route's schedule."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from tocsin.core.causes import Cause, cause_of
from tocsin.core.decisions import Reason
from tocsin.core.events import OWN_DEPLOYMENT, Event
from tocsin.core.facts import first_error, time_spent_retrying
from tocsin.core.keys import key_of, task_key
from tocsin.core.pings import Claim
from tocsin.core.quiet_records import Tally
from tocsin.core.records import Fact, IncidentState, Listener, TimerKind
from tocsin.core.rules import Route
from tocsin.core.severity import Severity
from tocsin.core.subject import Kind, Subject
from tocsin.core.turn import Turn
from tocsin.core.wording import counted, listed, span, work_name

MOST_FLAKY_LINES = 12
MOST_QUIET_LINES = 6
_MOST_ERRORS = 8
_WHY_QUIET = {
    Reason.SILENCED: "silenced",
    Reason.WINDOW: "in a quiet window",
    Reason.INHIBITED: "behind another alert",
    Reason.TOO_FEW_FAILURES: "too few in a row",
    Reason.NOBODY: "routed to nobody",
}


def tally_retried_success(turn: Turn, event: Event, attempts: Sequence[Fact]) -> None:
    if len(attempts) < 2:
        return
    lost = time_spent_retrying(attempts)
    error = first_error(attempts)
    for route, _ in turn.rules.route(Subject.of(Kind.FAILED, event, [error]), turn.now):
        if tally := _tally(turn, route, task_key(event), work_name(event.dag_id, event.task_id)):
            tally = replace(tally, retried_runs=tally.retried_runs + 1, time_lost=tally.time_lost + lost)
            turn.state.tallies.put(_with_error(tally, cause_of(error)))


def tally_quiet_failure(turn: Turn, claim: Claim, reason: Reason) -> None:
    heard_elsewhere = reason is Reason.NOBODY and claim.route.to
    if claim.alert.kind is Kind.RETRYING or heard_elsewhere:
        return
    if tally := _tally(turn, claim.route, claim.alert.task, claim.alert.name):
        counts = {**tally.quiet_failures, reason: tally.quiet_failures.get(reason, 0) + 1}
        turn.state.tallies.put(replace(tally, quiet_failures=counts))


def _tally(turn: Turn, route: Route, task: str, name: str) -> Tally | None:
    if route.digest is None:
        return None
    # Set anew each time, so that it follows a change of the schedule. Nothing to tell makes no digest.
    turn.state.set_timer(TimerKind.DIGEST, route.name, route.digest.schedule.next_after(turn.now))
    key = key_of(route.name, task)
    return turn.state.tallies.get(key) or Tally(key=key, route=route.name, name=name, since=turn.now)


def _with_error(tally: Tally, cause: Cause) -> Tally:
    if not cause.title or (cause.key not in tally.errors and len(tally.errors) >= _MOST_ERRORS):
        return tally
    _, count = tally.errors.get(cause.key, ("", 0))
    return replace(tally, errors={**tally.errors, cause.key: (cause.title, count + 1)})


def send_digest(turn: Turn, route_name: str) -> None:
    tallies = turn.state.tallies.find("route", route_name)
    for tally in tallies:
        turn.state.tallies.drop(tally.key)
    route = turn.rules.by_name.get(route_name)
    if route is None or route.digest is None or not tallies:
        return
    flaky = sorted(
        (each for each in tallies if each.retried_runs), key=lambda each: (-each.time_lost, each.name)
    )
    quiet = sorted(
        (each for each in tallies if each.quiet_failures), key=lambda each: (-_quiet_count(each), each.name)
    )
    lines = _capped([_flaky_line(each) for each in flaky], MOST_FLAKY_LINES, "that needed retries")
    lines += _capped([_quiet_line(each) for each in quiet], MOST_QUIET_LINES, "with quiet failures")
    digest = turn.new_incident(Kind.DIGEST, route.name, OWN_DEPLOYMENT, Severity.INFO)
    # Over from the start, so that it is one message, and no pager hears of it.
    turn.save(
        replace(
            digest,
            state=IncidentState.RESOLVED,
            resolved_at=turn.now,
            subject="Daily digest" if len(route.digest.schedule.days) > 1 else "Weekly digest",
            cause=_totals(flaky, quiet),
            lines=tuple(lines),
            audience=dict.fromkeys(route.digest.to, Listener()),
        )
    )
    turn.note(
        Reason.DIGEST, f"Sent the digest of route {route.name} to {listed(route.digest.to)}.", digest.key
    )


def _quiet_count(tally: Tally) -> int:
    return sum(tally.quiet_failures.values())


def _totals(flaky: Sequence[Tally], quiet: Sequence[Tally]) -> str:
    parts = []
    if flaky:
        lost = span(sum((each.time_lost for each in flaky), timedelta()))
        parts.append(f"{counted(len(flaky), 'task')} succeeded only after retries, losing {lost}.")
    if quiet:
        parts.append(f"{counted(sum(map(_quiet_count, quiet)), 'failure')} stayed quiet.")
    return " ".join(parts)


def _flaky_line(tally: Tally) -> str:
    line = (
        f"{tally.name} needed retries {counted(tally.retried_runs, 'time')}, losing {span(tally.time_lost)}"
    )
    usual = max(tally.errors.values(), key=lambda error: error[1], default=None)
    return f"{line}. Usually {usual[0]}" if usual else line


def _quiet_line(tally: Tally) -> str:
    why = ", ".join(f"{count:,} {_WHY_QUIET[reason]}" for reason, count in tally.quiet_failures.items())
    return f"{tally.name} failed quietly: {why}"


def _capped(lines: list[str], most: int, rest: str) -> list[str]:
    return (
        lines
        if len(lines) <= most
        else [*lines[:most], f"and {counted(len(lines) - most, 'more task')} {rest}"]
    )
