"""Which failures a success resolves."""

from collections.abc import Sequence

from tocsin.core.attempts.deployments import is_from_another_airflow
from tocsin.core.attempts.mapped_tasks import WholeTask, is_gone
from tocsin.core.attempts.ordering import CLOCK_SKEW, is_later
from tocsin.core.attempts.rounds import newer_outcome
from tocsin.core.attempts.runs import failures_of_instance, has_no_place_in_time
from tocsin.core.attempts.task_history import remember_success
from tocsin.core.context import Context
from tocsin.core.incidents.ending import end_failures
from tocsin.core.model.alerts import Ending, Failure
from tocsin.core.model.events import MARKED_BY_HAND, Report
from tocsin.core.model.keys import history_key, task_key
from tocsin.core.model.record import Key, replace
from tocsin.core.model.runs import Attempt, Run
from tocsin.core.model.subject import Kind
from tocsin.core.model.timers import Recover, RecoverHistory
from tocsin.core.slices import go_on_later, in_slices, room_left, still_open


def resolve_by_success(
    context: Context, event: Report, success: Attempt, attempts: Sequence[Attempt], run: Run
) -> None:
    alerts = context.alerts.find("open_task", task_key(event))
    if not alerts:
        return
    job = _recovery(event, success, run)
    if not newer_outcome(success, attempts):
        failures = failures_of_instance(context, task_key(event), run.key, event.map_index)
        own = [each for each in failures if each.kind is Kind.FAILED and not _is_anothers(context, each, job)]
        ending = Ending.MARKED if success.reason == MARKED_BY_HAND else Ending.RERUN
        end_failures(context, [(each, ending) for each in own])
    _recover_history(context, event, job, run)
    if event.task_id and event.map_index < 0 and any(alert.mapped for alert in alerts):
        _recover_vanished(context, event, replace(job, last_index=-1), run)


def resolve_whole_task(context: Context, whole: WholeTask, run: Run) -> None:
    """That ends the task's misses, and the failures of indexes that are gone."""
    remember_success(context, whole.report, whole.success, run)
    job = _recovery(whole.report, whole.success, run)
    _recover_history(context, whole.report, job, run)
    _recover_vanished(context, whole.report, replace(job, last_index=whole.last_index), run)


def _recovery(event: Report, success: Attempt, run: Run) -> Recover:
    return Recover(
        success=success,
        deployment=event.deployment,
        run=run.key,
        run_order=run.order,
        is_backfill=run.is_backfill,
    )


def _recover_history(context: Context, event: Report, job: Recover, run: Run) -> None:
    if has_no_place_in_time(run, context.now):
        own = failures_of_instance(context, task_key(event), run.key, event.map_index)
        in_slices(context, recover, job, [failure.key for failure in own])
    else:
        recover_history(context, RecoverHistory(recovery=job, history=history_key(event)))


def recover_history(context: Context, job: RecoverHistory) -> None:
    room = room_left(context)
    places = context.failures.in_history(job.history, job.recovery.run_order.due, job.after, room + 1)
    if places[room:]:
        go_on_later(context, replace(job, after=places[room - 1]))
    in_slices(context, recover, job.recovery, sorted(key for _, key in places[:room]))


def _recover_vanished(context: Context, event: Report, job: Recover, run: Run) -> None:
    if not has_no_place_in_time(run, context.now):
        alerts = context.alerts.keys("open_task", task_key(event))
        in_slices(context, recover, job, context.failures.open_in(*alerts))


def recover(context: Context, job: Recover, keys: Sequence[Key]) -> None:
    failures = (each for each in still_open(context, keys) if not each.deadline)
    own = [each for each in failures if not _is_anothers(context, each, job)]
    end_failures(context, [(failure, ending) for failure in own if (ending := _ending_of(failure, job))])


def _ending_of(failure: Failure, job: Recover) -> Ending | None:
    if job.last_index is not None:
        if failure.kind is not Kind.FAILED or not is_gone(failure.map_index, job.last_index):
            return None
        if failure.run == job.run:
            return Ending.RERUN if is_later(job.success, failure.attempts[-1]) else None
        return Ending.INDEX_GONE if _is_resolved_by_later_run(failure, job) else None
    if failure.kind is Kind.LATE:
        is_as_late = job.run_order >= failure.run_order if failure.run_order else not job.is_backfill
        return Ending.FINISHED if failure.run == job.run or is_as_late else None
    is_resolved = failure.kind is Kind.FAILED and _is_resolved_by_later_run(failure, job)
    return Ending.LATER_RUN if is_resolved else None


def _is_resolved_by_later_run(failure: Failure, job: Recover) -> bool:
    if failure.needs_rerun or failure.run_order is None or job.run_order <= failure.run_order:
        return False
    # No success comes before its run, whatever a slow clock says.
    success, run_began = job.success, job.success.run_started_at or job.run_order.due
    return max(success.at, min(run_began, success.at + CLOCK_SKEW)) >= failure.attempts[-1].at


def _is_anothers(context: Context, failure: Failure, job: Recover) -> bool:
    return is_from_another_airflow(context, job.deployment, job.success, failure.attempts[-1])
