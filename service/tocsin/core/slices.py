"""Work on many records goes on in slices, between which other events are decided.

Each later slice is a timer. So it outlasts a restart, and a replay puts it between the same events.
"""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TypeVar

from tocsin.core.records import Failure, Key, TimerKind
from tocsin.core.timers import Job, Slice
from tocsin.core.turn import Turn

SLICE = 250
BETWEEN_SLICES = timedelta(milliseconds=500)
# Within a slice, what is this small is not worth a timer of its own.
FEW = 8

J = TypeVar("J", bound=Job)


def in_slices(turn: Turn, do: Callable[[Turn, J, Sequence[Key]], None], job: J, keys: Sequence[Key]) -> None:
    """`do` must look again at each record, which may have changed or gone before its slice comes."""
    room = max(SLICE - len(turn.worked_on), FEW)
    for place, start in enumerate(range(room, len(keys), SLICE), 1):
        number = turn.state.next_number("slice")
        later = Slice(job, tuple(keys[start : start + SLICE]), turn.began_at or turn.now)
        turn.state.set_timer(TimerKind.SLICE, number, turn.now + place * BETWEEN_SLICES, later)
    if first := keys[:room]:
        turn.worked_on.extend(first)
        do(turn, job, first)


def still_open(turn: Turn, keys: Sequence[Key]) -> list[Failure]:
    """Those of a slice's failures that have neither ended nor failed anew since the work began."""
    return [
        failure
        for failure in turn.state.failures.each(keys)
        if not failure.ending and (turn.began_at is None or failure.arrived_at <= turn.began_at)
    ]
