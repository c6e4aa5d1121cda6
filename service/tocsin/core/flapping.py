"""A task that keeps failing and mending."""

from datetime import timedelta

from tocsin.core.keys import key_of
from tocsin.core.quiet_records import Recoveries
from tocsin.core.records import Alert
from tocsin.core.rules import Route
from tocsin.core.subject import Kind
from tocsin.core.turn import Turn

RECOVERIES_THAT_FLAP = 2
SHORTEST_SETTLING = timedelta(hours=1)


def recoveries_key(route: str, task: str, kind: Kind) -> str:
    return key_of(route, task, kind)


def note_recovery(turn: Turn, alert: Alert) -> None:
    if alert.kind in (Kind.FAILED, Kind.LATE):
        key = recoveries_key(alert.route, alert.task, alert.kind)
        known = turn.state.recoveries.get(key) or Recoveries(key=key)
        # One success that mends two of the task's alerts is one recovery.
        times = tuple(dict.fromkeys((*known.times, turn.now)))[-RECOVERIES_THAT_FLAP:]
        turn.state.recoveries.put(Recoveries(key=key, times=times, longest_well=known.longest_well))


def settling_time(turn: Turn, alert: Alert, route: Route) -> timedelta | None:
    """For an alert that fails after being well: if it is flapping, how long it must now stay well to end."""
    known = turn.state.recoveries.get(recoveries_key(alert.route, alert.task, alert.kind))
    if known is None:
        return None
    recent = sum(turn.now - time <= route.flap_window for time in known.times)
    well = turn.now - known.times[-1]
    longest_well = (
        max(well, known.longest_well) if recent >= RECOVERIES_THAT_FLAP else min(well, route.flap_window)
    )
    turn.state.recoveries.put(Recoveries(key=known.key, times=known.times, longest_well=longest_well))
    if not route.flap_window or (recent < RECOVERIES_THAT_FLAP and not alert.settles_after):
        return None
    return min(max(2 * longest_well, SHORTEST_SETTLING), route.flap_window)
