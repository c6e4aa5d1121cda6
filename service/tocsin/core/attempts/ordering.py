"""Whether two reports are of one attempt, and which is the later, although workers' clocks differ.

Where the evidence disagrees, a failure is taken as the later, so that it notifies.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from tocsin.core.causes.evidence import are_one_fault
from tocsin.core.model.events import SUCCESSES
from tocsin.core.model.record import replace
from tocsin.core.model.runs import Attempt, RunOrder

CLOCK_SKEW = timedelta(minutes=5)
COPY_WINDOW = timedelta(minutes=10)
_ROUNDING = timedelta(seconds=1)


def has_come(order: RunOrder, now: datetime) -> bool:
    """Whether a run's date has."""
    return order.due <= now + CLOCK_SKEW


def surely_ended_by(failure: Attempt) -> datetime:
    """A success that arrived before the failure is the later only if it is dated after this.

    A posted failure that comes second may be from a slow clock. A source reads successes first, so there the
    order says nothing. Only a restart of the run, which the scheduler dates, shows a slow clock.
    """
    latest = failure.at + CLOCK_SKEW
    return max(failure.at, min(failure.run_started_at or failure.at, latest)) if failure.read else latest


def is_same_start(one: Attempt, other: Attempt) -> bool:
    return bool(one.started_at and other.started_at and abs(one.started_at - other.started_at) < _ROUNDING)


def _starts_differ(one: Attempt, other: Attempt) -> bool:
    comparable = one.started_at and other.started_at and one.read == other.read
    return bool(comparable) and not is_same_start(one, other)


def is_after_restart(attempt: Attempt, other: Attempt) -> bool:
    """Whether the run has started again between the other and this one. The scheduler's clock says so."""
    start = attempt.run_started_at
    # A report that is made late gives the run's present start, which its attempt may not have seen.
    if start is None or start > attempt.at + CLOCK_SKEW:
        return False
    return start > other.run_started_at if other.run_started_at else start >= other.at


def is_same_attempt(new: Attempt, known: Attempt) -> bool:
    if new.listed or known.listed:
        if None in (new.try_number, known.try_number):
            return not is_after_restart(new, known)
        # A run lists a failed task at each of its ends, until the task is cleared.
        return new.try_number == known.try_number and (new.listed or not is_after_restart(new, known))
    if new.try_number != known.try_number or _starts_differ(new, known):
        return False
    if is_same_start(new, known):
        return True
    has_restarted = is_after_restart(new, known) or is_after_restart(known, new)
    return not has_restarted and abs(new.at - known.at) <= COPY_WINDOW and not _errors_differ(new, known)


def _errors_differ(one: Attempt, other: Attempt) -> bool:
    """Airflow's own word of a dead task has no type, and may follow the task's."""
    if not (one.error and one.error.type and other.error and other.error.type):
        return False
    return one.read == other.read and not are_one_fault(one.error, other.error)


def after_earlier_tries(attempt: Attempt, attempts: Sequence[Attempt], now: datetime) -> Attempt:
    """An earlier try that lies ahead shows that the clock has stepped back, and must not count as newer."""
    if attempts and attempts[-1].at > now and (attempt.try_number or 0) > (attempts[-1].try_number or 0):
        return replace(attempt, at=attempts[-1].at)
    return attempt


def is_later(new: Attempt, known: Attempt) -> bool:
    """`new` is the one that arrived last."""
    tries = new.try_number - known.try_number if new.try_number and known.try_number else 0
    ahead = new.at - known.at
    if not tries and is_same_start(new, known):
        return ahead >= timedelta()
    if is_after_restart(new, known) != is_after_restart(known, new):
        return is_after_restart(new, known)
    if not tries and not _starts_differ(new, known):
        return ahead >= timedelta()
    if new.type in SUCCESSES:
        return ahead >= -CLOCK_SKEW if tries > 0 else ahead > CLOCK_SKEW
    if tries < 0:
        # A run that is made anew counts its tries anew.
        return ahead > timedelta() and (new.final or not _is_of_an_earlier_try(new, known))
    return ahead >= -CLOCK_SKEW or (tries > 0 and new.final)


def _is_of_an_earlier_try(retry: Attempt, known: Attempt) -> bool:
    """Airflow 3 may report a killed try only after the next has ended, and dates it then."""
    if retry.run_started_at and retry.run_started_at == known.run_started_at:
        return True
    return bool(retry.started_at and known.started_at and retry.started_at < known.started_at)
