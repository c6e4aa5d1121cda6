"""When a mapped task has succeeded as a whole. One index's success says nothing of the others."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from tocsin.core.events import TIMED_OUT, Event, EventType
from tocsin.core.keys import dag_key, instance_key
from tocsin.core.meeting import meet_expectations
from tocsin.core.mending import is_gone, later_successes, mend_whole_task
from tocsin.core.records import Fact, Instance, Run
from tocsin.core.runs import tasks_of
from tocsin.core.turn import Turn


def see_index_succeed(turn: Turn, event: Event, run: Run) -> None:
    if event.task_id not in _awaited_tasks(turn, event):
        return
    last_index = replace(event, map_index=(event.map_count or 0) - 1)
    may_be_all = event.map_count and turn.state.instances.get(instance_key(last_index))
    if may_be_all or _end_of(turn, event):
        _see_whole(turn, event, run)


def see_run_end(turn: Turn, event: Event, run: Run) -> None:
    for task_id in sorted(_awaited_tasks(turn, event)):
        _see_whole(turn, replace(event, type=EventType.TASK_SUCCEEDED, task_id=task_id), run)


def whole_success(turn: Turn, of_task: Event, run: Run) -> tuple[Fact, int] | None:
    """The success of its last index to end, and its highest index, if it has only succeeded in this run."""
    tasks = tasks_of(turn, run.key)
    indexes = [each for each in tasks if each.task_id == of_task.task_id and each.map_index >= 0]
    # The newest count, since a task that is cleared may expand to fewer.
    counts = [(fact.at, fact.map_count) for each in indexes if (fact := each.facts[-1]).map_count]
    count = max(counts)[1] or 0 if counts else 0
    indexes = [each for each in indexes if not count or each.map_index < count]
    if not indexes or any(each.facts[-1].type is not EventType.TASK_SUCCEEDED for each in indexes):
        return None
    if len(indexes) != count and not _has_said_all(_end_of(turn, of_task), tasks):
        return None
    last = max((each.facts[-1] for each in indexes), key=lambda fact: (fact.at, fact.seq))
    return last, max(count - 1, *(each.map_index for each in indexes))


def has_vanished(turn: Turn, failed: Event, run: Run, after: datetime) -> bool:
    """Whether a later run's task has already succeeded as a whole, without this map index."""
    if failed.task_id is None or after >= turn.now:
        return False
    if failed.map_index >= 0 and later_successes(turn, replace(failed, map_index=-1), run, after):
        return True
    keys = [each.run for each in later_successes(turn, replace(failed, map_index=0), run, after)]
    wholes = (
        whole_success(turn, replace(failed, run_id=later.run_id), later)
        for later in turn.state.runs.each(keys)
    )
    return any(whole and is_gone(failed.map_index, whole[1]) for whole in wholes)


def _see_whole(turn: Turn, of_task: Event, run: Run) -> None:
    if whole := whole_success(turn, of_task, run):
        success, last_index = whole
        of_task = replace(of_task, map_index=-1, at=success.at)
        meet_expectations(turn, of_task, run)
        if not of_task.imported:
            mend_whole_task(turn, of_task, success, run, last_index)


def _awaited_tasks(turn: Turn, event: Event) -> set[str]:
    """Those of the DAG with an open alert or an expectation."""
    alerts = turn.state.alerts.find("open_dag", dag_key(event))
    watches = turn.state.watches.find("dag", dag_key(event))
    names = [*(alert.task_id for alert in alerts), *(watch.expectation.task_id for watch in watches)]
    return set(filter(None, names))


def _end_of(turn: Turn, event: Event) -> Fact | None:
    """Of the run, unless it has started again since."""
    ended = turn.state.instances.get(instance_key(replace(event, task_id=None, map_index=-1)))
    if ended is None:
        return None
    last, started_at = ended.facts[-1], turn.state.runs[ended.run].started_at
    return None if started_at and started_at > (last.run_started_at or last.at) else last


def _has_said_all(end: Fact | None, tasks: Sequence[Instance]) -> bool:
    """Whether a task instance that the run has not reported can be taken not to exist."""
    if end is None or end.type is EventType.RUN_SUCCEEDED:
        return end is not None
    return end.reason != TIMED_OUT and any(task.facts[-1].type is EventType.TASK_FAILED for task in tasks)
