"""When a mapped task has succeeded as a whole. One index's success says nothing of the others."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from tocsin.core.events import SUCCESSES, TIMED_OUT, Event, EventType
from tocsin.core.keys import dag_key, instance_key, task_key
from tocsin.core.meeting import meet_expectations
from tocsin.core.mending import is_gone, later_successes, mend_whole_task
from tocsin.core.records import Fact, Run
from tocsin.core.runs import tasks_of
from tocsin.core.turn import Turn


class _Indexes(Struct, frozen=True):
    """Of one task in one run."""

    outcomes: dict[int, Fact]
    count: int
    """0 if no event has said."""
    has_said_all: bool
    """The run has ended, so an index that has not reported can be taken not to exist."""

    @property
    def unfinished(self) -> list[int]:
        return sorted(index for index, fact in self.outcomes.items() if fact.type not in SUCCESSES)

    @property
    def is_whole(self) -> bool:
        is_complete = self.has_said_all or len(self.outcomes) == self.count
        return bool(self.outcomes) and is_complete and not self.unfinished

    @property
    def last(self) -> int:
        return max(self.count - 1, *self.outcomes)


def see_index_succeed(turn: Turn, event: Event, run: Run) -> None:
    awaited = run.awaited_indexes.get(event.task_id or "", event.map_index)
    if awaited != event.map_index and (event.map_count is None or awaited < event.map_count):
        return
    has_alert = turn.state.alerts.keys("open_task", task_key(event))
    if (has_alert or event.task_id in _expected_tasks(turn, event)) and (
        event.map_count or _end_of(turn, event)
    ):
        _look_at(turn, event, run, _mapped_tasks(turn, event, run)[event.task_id or ""])


def see_run_end(turn: Turn, event: Event, run: Run) -> None:
    failing = {alert.task_id for alert in turn.state.alerts.find("open_dag", dag_key(event))}
    if awaited := (failing | _expected_tasks(turn, event)) - {None}:
        for task_id, indexes in _mapped_tasks(turn, event, run).items():
            if task_id in awaited:
                _look_at(turn, replace(event, type=EventType.TASK_SUCCEEDED, task_id=task_id), run, indexes)


def has_succeeded_whole(turn: Turn, of_task: Event, run: Run) -> bool:
    indexes = _mapped_tasks(turn, of_task, run).get(of_task.task_id or "")
    return indexes is not None and indexes.is_whole


def has_vanished(turn: Turn, failed: Event, run: Run, after: datetime) -> bool:
    """Whether a later run's task has already succeeded as a whole, without this map index."""
    if failed.task_id is None or after >= turn.now:
        return False
    if failed.map_index >= 0 and later_successes(turn, replace(failed, map_index=-1), run, after):
        return True
    keys = [each.run for each in later_successes(turn, replace(failed, map_index=0), run, after)]
    found = (
        _mapped_tasks(turn, replace(failed, run_id=later.run_id), later).get(failed.task_id)
        for later in turn.state.runs.each(keys)
    )
    return any(each and each.is_whole and is_gone(failed.map_index, each.last) for each in found)


def _look_at(turn: Turn, of_task: Event, run: Run, indexes: _Indexes) -> None:
    run, task_id = turn.state.runs[run.key], of_task.task_id or ""
    awaited = {name: index for name, index in run.awaited_indexes.items() if name != task_id}
    if indexes.is_whole:
        success = max(indexes.outcomes.values(), key=lambda fact: (fact.at, fact.seq))
        of_task = replace(of_task, map_index=-1, at=success.at)
        meet_expectations(turn, of_task, run)
        if not of_task.imported:
            mend_whole_task(turn, of_task, success, run, indexes.last)
    elif left := indexes.unfinished or _unreported(indexes):
        # Waiting for the middle one makes for few looks, in whatever order they end.
        awaited[task_id] = left[len(left) // 2]
    if awaited != run.awaited_indexes:
        turn.state.runs.put(replace(run, awaited_indexes=awaited))


def _unreported(indexes: _Indexes) -> list[int]:
    """Only the first few, since a sender could set the count to anything."""
    return [
        index
        for index in range(min(indexes.count, 3 * len(indexes.outcomes)))
        if index not in indexes.outcomes
    ]


def _mapped_tasks(turn: Turn, event: Event, run: Run) -> dict[str, _Indexes]:
    tasks = tasks_of(turn, run.key)
    has_said_all = _has_said_all(_end_of(turn, event), [task.facts[-1] for task in tasks])
    by_task: defaultdict[str, dict[int, Fact]] = defaultdict(dict)
    for task in tasks:
        if task.task_id and task.map_index >= 0:
            by_task[task.task_id][task.map_index] = task.facts[-1]
    return {task_id: _indexes(outcomes, has_said_all) for task_id, outcomes in by_task.items()}


def _indexes(outcomes: dict[int, Fact], has_said_all: bool) -> _Indexes:
    # The newest count, since a task that is cleared may expand to fewer.
    _, count = max(
        ((fact.at, fact.map_count) for fact in outcomes.values() if fact.map_count), default=(None, 0)
    )
    return _Indexes(
        {index: fact for index, fact in outcomes.items() if not count or index < count}, count, has_said_all
    )


def _expected_tasks(turn: Turn, event: Event) -> set[str | None]:
    return {watch.expectation.task_id for watch in turn.state.watches.find("dag", dag_key(event))}


def _end_of(turn: Turn, event: Event) -> Fact | None:
    """Of the run, unless it has started again since."""
    ended = turn.state.instances.get(instance_key(replace(event, task_id=None, map_index=-1)))
    if ended is None:
        return None
    last, started_at = ended.facts[-1], turn.state.runs[ended.run].started_at
    return None if started_at and started_at > (last.run_started_at or last.at) else last


def _has_said_all(end: Fact | None, outcomes: Sequence[Fact]) -> bool:
    if end is None or end.type is EventType.RUN_SUCCEEDED:
        return end is not None
    return end.reason != TIMED_OUT and any(fact.type is EventType.TASK_FAILED for fact in outcomes)
