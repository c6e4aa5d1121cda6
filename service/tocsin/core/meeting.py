"""Which successes meet a recurring expectation, and which only make up for a missed deadline."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from tocsin.core.events import Event
from tocsin.core.keys import dag_key
from tocsin.core.ordering import has_come
from tocsin.core.records import LONG_AGO, Ending, Run, Watch
from tocsin.core.runs import is_ahead_of_its_date
from tocsin.core.turn import Turn
from tocsin.core.watching import end_misses, keep_watching, stop_watching


def meet_expectations(turn: Turn, success: Event, run: Run) -> None:
    if success.is_backfill:
        return
    for watch in turn.state.watches.find("dag", dag_key(success)):
        if watch.expectation.task_id != success.task_id:
            continue
        if watch.read != (success.source is not None) and not success.imported:
            watch = turn.state.watches.put(replace(watch, read=not watch.read))
        # A sender's time from before the watch began tells nothing of its deadlines.
        happened = success.at if success.at >= watch.since or success.imported else turn.now
        if watch.expectation.every:
            _meet_interval(turn, watch, happened)
        elif watch.expectation.cron and not is_ahead_of_its_date(run, turn.now):
            _meet_deadline(turn, watch, success, run, happened)
        elif watch.run == run.key:
            stop_watching(turn, watch)


def _meet_interval(turn: Turn, watch: Watch, happened: datetime) -> None:
    assert watch.expectation.every
    due_at = max(happened, watch.since) + watch.expectation.every
    if happened <= (watch.met_at or LONG_AGO):
        return
    if not watch.misses:
        # The timer stays as it is, and moves on when it finds the work done.
        turn.state.watches.put(replace(watch, met_at=happened, due_at=due_at))
    elif due_at > turn.now:
        keep_watching(turn, replace(watch, met_at=happened, due_at=due_at, misses=0))
        _end_misses(turn, watch)


def _meet_deadline(turn: Turn, watch: Watch, success: Event, run: Run, happened: datetime) -> None:
    latest = watch.last_run if watch.last_run and has_come(watch.last_run, turn.now) else None
    # An extra manual run may be newer than the scheduled one that this deadline waits for.
    is_stale = latest and run.order < latest and run.order.due < _last_deadline(watch)
    if is_stale or run.order == watch.last_run:
        return
    _end_misses(turn, watch)
    is_scheduled = success.run_type == "scheduled"
    watch = replace(watch, last_run=max(run.order, latest or run.order))
    if _is_for_the_last_deadline(watch, success, run):
        turn.state.watches.put(replace(watch, misses=max(watch.misses - 1, 0)))
    else:
        met_at = max(_for_one_deadline(watch, happened, turn.now), watch.met_at or LONG_AGO)
        turn.state.watches.put(
            replace(watch, met_at=met_at, misses=0, scheduled=watch.scheduled or is_scheduled)
        )


def _is_for_the_last_deadline(watch: Watch, success: Event, run: Run) -> bool:
    """Yesterday's late run, or one that somebody started soon after, says nothing of today's."""
    if not (watch.misses or (watch.scheduled and success.run_type == "manual")):
        return False
    last = _last_deadline(watch)
    return run.order.due < (last if success.run_type == "scheduled" else last + (watch.due_at - last) / 2)


def _for_one_deadline(watch: Watch, happened: datetime, now: datetime) -> datetime:
    """A success that meets a deadline whose check was put off must not meet the next one too."""
    if watch.due_at >= happened:
        return happened
    deadline = watch.expectation.last_deadline(now)
    is_met = (watch.met_at or LONG_AGO) > watch.expectation.counts_from(deadline)
    return happened if is_met else min(happened, deadline)


def _last_deadline(watch: Watch) -> datetime:
    return watch.expectation.last_deadline(watch.due_at - timedelta.resolution)


def _end_misses(turn: Turn, watch: Watch) -> None:
    if watch.misses:
        end_misses(turn, watch, Ending.FINISHED)
