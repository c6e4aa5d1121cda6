"""Putting an alert on hold. All that one thing holds share one timer, however many they are."""

from datetime import datetime

from msgspec.structs import replace

from tocsin.core.records import Alert, Hold, TimerKind
from tocsin.core.turn import Turn


def held_until(moment: datetime) -> str:
    """What holds an alert that only waits for a time."""
    return f"until {moment.timestamp():.6f}"


def put_on_hold(turn: Turn, alert: Alert, hold: Hold) -> None:
    turn.state.alerts.put(replace(alert, hold=hold))
    if hold.quiet.until and hold.quiet.by:
        turn.state.set_timer(TimerKind.RELEASE, hold.quiet.by, max(hold.quiet.until, turn.now))
