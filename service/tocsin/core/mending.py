"""Which failures a success mends."""

from collections.abc import Sequence
from datetime import datetime

from tocsin.core.deployments import is_from_another_airflow
from tocsin.core.ending import end_failures
from tocsin.core.events import MARKED_BY_HAND, Event
from tocsin.core.facts import newer_outcome
from tocsin.core.keys import lane_key, task_key
from tocsin.core.ordering import CLOCK_SKEW, has_come, is_later
from tocsin.core.records import Ending, Fact, Failure, Key, Lane, Run, RunOrder, Success
from tocsin.core.runs import is_ahead_of_its_date
from tocsin.core.slices import in_slices, still_open
from tocsin.core.subject import Kind
from tocsin.core.timers import Recover
from tocsin.core.turn import Turn
from tocsin.core.twins import failures_of_instance

MOST_SUCCESSES = 8


def mend(turn: Turn, event: Event, success: Fact, facts: Sequence[Fact], run: Run) -> None:
    alerts = turn.state.alerts.find("open_task", task_key(event))
    if not alerts:
        return
    job = _recovery(event, success, run)
    own = [
        failure
        for failure in failures_of_instance(turn, task_key(event), run.key, event.map_index)
        if failure.kind is Kind.FAILED and not newer_outcome(success, facts)
    ]
    ending = Ending.MARKED if success.reason == MARKED_BY_HAND else Ending.RERUN
    end_failures(turn, [(each, ending) for each in own if not _is_anothers(turn, each, job)])
    _mend_lane(turn, event, job, run)
    if event.task_id and event.map_index < 0 and any(alert.mapped for alert in alerts):
        _mend_vanished(turn, event, _recovery(event, success, run, last_index=-1), run)


def mend_whole_task(turn: Turn, event: Event, success: Fact, run: Run, last_index: int) -> None:
    """Each index has succeeded. That ends the task's misses, and the failures of indexes that are gone."""
    remember_success(turn, event, success, run)
    _mend_lane(turn, event, _recovery(event, success, run), run)
    _mend_vanished(turn, event, _recovery(event, success, run, last_index), run)


def _follows_no_other(run: Run, now: datetime) -> bool:
    """A backfill with no date is of the past, although it was seen last."""
    return is_ahead_of_its_date(run, now) or (run.is_backfill and not run.dated)


def _recovery(event: Event, success: Fact, run: Run, last_index: int | None = None) -> Recover:
    return Recover(
        success=success,
        deployment=event.deployment,
        run=run.key,
        run_order=run.order,
        is_backfill=run.is_backfill,
        last_index=last_index,
    )


def _mend_lane(turn: Turn, event: Event, job: Recover, run: Run) -> None:
    if _follows_no_other(run, turn.now):
        own = failures_of_instance(turn, task_key(event), run.key, event.map_index)
        keys = [failure.key for failure in own]
    else:
        keys = turn.state.failures.keys_in_lane(lane_key(event), run.order.due)
    in_slices(turn, recover, job, keys)


def _mend_vanished(turn: Turn, event: Event, job: Recover, run: Run) -> None:
    if not _follows_no_other(run, turn.now):
        alerts = turn.state.alerts.keys("open_task", task_key(event))
        in_slices(turn, recover, job, turn.state.failures.keys("open_alert", *alerts))


def recover(turn: Turn, job: Recover, keys: Sequence[Key]) -> None:
    endings = [
        (failure, ending)
        for failure in still_open(turn, keys)
        if not failure.watch and (ending := _ending_of(failure, job)) and not _is_anothers(turn, failure, job)
    ]
    end_failures(turn, endings)


def _ending_of(failure: Failure, job: Recover) -> Ending | None:
    if job.last_index is not None:
        if failure.kind is not Kind.FAILED or not is_gone(failure.map_index, job.last_index):
            return None
        if failure.run == job.run:
            return Ending.RERUN if is_later(job.success, failure.attempts[-1]) else None
        return Ending.INDEX_GONE if _is_mended_by_later_run(failure, job) else None
    if failure.kind is Kind.LATE:
        is_as_late = job.run_order >= failure.run_order if failure.run_order else not job.is_backfill
        return Ending.FINISHED if failure.run == job.run or is_as_late else None
    return Ending.LATER_RUN if failure.kind is Kind.FAILED and _is_mended_by_later_run(failure, job) else None


def is_gone(map_index: int, last_index: int) -> bool:
    """A task that is not mapped has the one index -1."""
    return map_index > last_index or map_index < 0 <= last_index


def _is_mended_by_later_run(failure: Failure, job: Recover) -> bool:
    if failure.needs_rerun or failure.run_order is None or job.run_order <= failure.run_order:
        return False
    # No success comes before its run, whatever a slow clock says.
    success, run_began = job.success, job.success.run_started_at or job.run_order.due
    return max(success.at, min(run_began, success.at + CLOCK_SKEW)) >= failure.attempts[-1].at


def _is_anothers(turn: Turn, failure: Failure, job: Recover) -> bool:
    return is_from_another_airflow(turn, job.deployment, job.success, failure.attempts[-1])


def remember_success(turn: Turn, event: Event, success: Fact, run: Run) -> None:
    """Keep only successes that no other outdoes in both run and time. Forgetting one errs toward a ping."""
    if _follows_no_other(run, turn.now):
        return
    key = lane_key(event)
    lane = turn.state.lanes.get(key) or Lane(key=key)
    kept: list[Success] = []
    for known in sorted(
        [*lane.successes, Success(run.order, success.at, run.key if event.map_index == 0 else "")],
        reverse=True,
    ):
        if not kept or known.at > kept[-1].at:
            kept.append(known)
    failed_runs = tuple(order for order in lane.failed_runs if order > run.order)
    turn.state.lanes.put(Lane(key=key, successes=tuple(kept[:MOST_SUCCESSES]), failed_runs=failed_runs))


def later_run_has_mended(turn: Turn, event: Event, run: Run, after: datetime) -> bool:
    return bool(later_successes(turn, event, run, after))


def later_successes(turn: Turn, event: Event, run: Run, after: datetime) -> list[Success]:
    successes = () if run.is_backfill else _successes(turn, event)
    return [each for each in successes if each.run_order > run.order and each.at > after]


def has_finished(turn: Turn, event: Event, run_order: RunOrder) -> bool:
    return any(
        each.run_order >= run_order and has_come(each.run_order, turn.now) for each in _successes(turn, event)
    )


def _successes(turn: Turn, event: Event) -> tuple[Success, ...]:
    lane = turn.state.lanes.get(lane_key(event))
    return lane.successes if lane else ()
