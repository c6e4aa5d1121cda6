"""The reasons to put off a ping."""

from datetime import datetime

from tocsin.core.decisions import Reason
from tocsin.core.holds import held_until
from tocsin.core.inhibiting import inhibition_of
from tocsin.core.records import Alert, Quiet
from tocsin.core.rules import Route
from tocsin.core.silences import silence_over
from tocsin.core.streaks import too_few_failures
from tocsin.core.subject import Subject
from tocsin.core.turn import Turn
from tocsin.core.windows import closing_time, opening_time
from tocsin.core.wording import clock_time, listed


def quiet_for(turn: Turn, alert: Alert, route: Route) -> Quiet | None:
    return (
        inhibition_of(turn, alert)
        or too_few_failures(turn, alert, route)
        or quiet_time(turn, alert.subject, route)
    )


def quiet_time(turn: Turn, subject: Subject, route: Route | None) -> Quiet | None:
    return silence_over(turn, subject) or (_window_of(route, turn.now) if route else None)


def _window_of(route: Route, now: datetime) -> Quiet | None:
    if open_now := [window.name for window in route.hold_during if window.is_open(now)]:
        until, when = closing_time(route.hold_during, now), f"during {listed(open_now)}"
    elif route.hold_outside:
        until = opening_time(route.hold_outside, now)
        when = f"outside {listed([window.name for window in route.hold_outside])}"
    else:
        return None
    if until is None or until <= now:
        return None
    text = f"route {route.name} is quiet {when}, until {clock_time(until, now)}."
    return Quiet(reason=Reason.WINDOW, text=text, until=until, by=held_until(until))
