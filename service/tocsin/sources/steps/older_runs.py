"""The successes of runs that the feeds leave out by their date: long ones, backfills, and those cleared.

The more that a way to find them costs Airflow's database, the less often it is taken:

| when             | Airflow reads      | to find                                                        |
| each poll        | a few runs' tasks  | what succeeds in a run that is running, or has an open failure |
| every tenth poll | every run          | the runs that have ended, and what has succeeded in those      |
| every hour       | every task         | all else, such as a task that was marked in a run long over    |

No page must wait for the hour. So the tenth poll also reads whatever could end an open alert, and is brought
forward for a deadline that is about to be missed.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from tocsin.core.deadlines.misses import SOURCES_LAG
from tocsin.core.deadlines.successes import is_met
from tocsin.core.model.record import replace
from tocsin.core.model.times import LONG_AGO
from tocsin.sources.api.budget import Budget
from tocsin.sources.api.client import NotFound, Refused, SourceError
from tocsin.sources.api.pagination import Listing
from tocsin.sources.api.rows import RunRow, TaskInstanceRow
from tocsin.sources.source import run_path
from tocsin.sources.steps.feeds import (
    RUN_SUCCESSES,
    SECOND_LOOK_AFTER,
    TASK_SUCCESSES,
    Poll,
    runs,
    task_instances,
)
from tocsin.store.sources import lookups

RUNS, TASKS = "older runs", "older task successes"
MOST_IN_EACH_POLL = 5
MOST_ONE_BY_ONE = 50
_POLLS_BETWEEN_LOOKS = 10
_BETWEEN_WHOLE_READINGS = timedelta(hours=1)
_SECONDS = 2

ANY_RUN = "~"

_Run = tuple[str, str]


class _FailureCount:
    """Tells from Airflow's index alone whether a failed task instance has been marked or cleared."""

    def __init__(self) -> None:
        self._last: tuple[datetime, int] | None = None
        self._changed_at = LONG_AGO

    def has_changed_since(self, poll: Poll, since: datetime) -> bool:
        """Only among those that had failed by the last call."""
        last, counted = self._last, (poll.horizon, self._count(poll, poll.horizon))
        if last is None or last[1] != self._count(poll, last[0]):
            self._changed_at = poll.source.now
        self._last = counted
        return self._changed_at > since

    @staticmethod
    def _count(poll: Poll, until: datetime) -> int:
        return task_instances("failed").page(poll.source.api, 0, 1, updated_at_lte=until)[0].total_entries


class OlderRuns:
    def __init__(self) -> None:
        self._running: list[_Run] = []
        self._failures = _FailureCount()
        self._stirred_at: datetime | None = None
        """When a run was seen to have ended, or may have. The next look at every run comes right after."""
        self._ended: tuple[list[RunRow], datetime] | None = None

    def read_tasks(self, poll: Poll) -> None:
        _begin(poll)
        border = poll.oldest_recent_date(max(map(poll.read_until, (TASK_SUCCESSES.name, RUN_SUCCESSES.name))))
        self._follow_running(poll, border)
        is_stirred = self._stirred_at is not None and self._stirred_at <= poll.horizon
        overdue = _overdue_dags(poll)
        if is_stirred or overdue or poll.horizon - poll.read_until(RUNS) >= _pause(poll):
            self._look_at_every_run(poll, border, overdue)
            return
        # One may have been marked before it came to be among these.
        self._read_one_by_one(poll, _failed(poll, MOST_IN_EACH_POLL, border), poll.read_until(RUNS))
        self._read_one_by_one(poll, self._running[:MOST_IN_EACH_POLL], poll.read_until(TASK_SUCCESSES.name))

    def report_runs(self, poll: Poll) -> None:
        """Apart from their tasks, so that each run's end follows its tasks' failures."""
        if self._ended:
            rows, until = self._ended
            poll.report([row for row in rows if row.state == "success"], until, RUNS)
            self._ended = None

    def _follow_running(self, poll: Poll, border: datetime) -> None:
        # With those that are about to be old, or one could end unseen just as it crosses the border.
        rows = runs("running").whole(poll.source.api, **_older_than(poll, border + SECOND_LOOK_AFTER))
        running = list(map(_run_of, sorted(rows, key=lambda row: row.start_date or LONG_AGO, reverse=True)))
        if set(self._running).difference(running):
            self._stir(poll)
        self._running = running

    def _look_at_every_run(self, poll: Poll, border: datetime, overdue: set[str]) -> None:
        api, after, older = poll.source.api, poll.read_until(RUNS), _older_than(poll, border)
        stretches = runs("success", "failed").stretches(api, "updated_at", after, poll.horizon, **older)
        ended = [row for _, rows in stretches for row in rows]
        with poll.source.node.database.read() as connection:
            late = lookups.late_dags(connection, poll.source.settings.deployment)
        awaited = {(dag_id, ANY_RUN) for dag_id in overdue | late if dag_id}
        wanted = {*map(_run_of, ended), *self._running, *self._may_have_recovered(poll, border), *awaited}
        if (
            poll.horizon - poll.read_until(TASKS) >= _BETWEEN_WHOLE_READINGS
            or len(wanted) > MOST_ONE_BY_ONE
            or not self._read_one_by_one(poll, wanted, after - SECOND_LOOK_AFTER)
        ):
            since = poll.read_until(TASKS) - SECOND_LOOK_AFTER
            for end, rows in task_instances("success").stretches(
                api, "updated_at", since, poll.horizon, **older
            ):
                poll.report(rows, end, TASKS if end > poll.read_until(TASKS) else None)
        self._ended = ended, poll.horizon
        if self._stirred_at and self._stirred_at <= poll.horizon:
            self._stirred_at = None

    def _read_one_by_one(self, poll: Poll, some: Iterable[_Run], after: datetime) -> bool:
        """Whether it read them all. No failure must wait long for this."""
        api, budget = poll.source.api, Budget(MOST_ONE_BY_ONE, _SECONDS)
        is_whole = True
        for run in dict.fromkeys(some):
            if budget.is_spent:
                return False
            try:
                with budget.request(), api.in_a_hurry():
                    stretches = list(successes_in(*run).stretches(api, "updated_at", after, poll.horizon))
            except (NotFound, Refused):  # It was deleted, or is not the role's to see.
                continue
            except SourceError:
                is_whole = False
                continue
            if sum(poll.report(rows, end) for end, rows in stretches) and run not in self._running:
                self._stir(poll)
        return is_whole

    def _may_have_recovered(self, poll: Poll, border: datetime) -> list[_Run]:
        """Of the runs with open failures. Abandoned ones may be hundreds, and are left while nobody acts."""
        after, most = poll.read_until(RUNS), MOST_ONE_BY_ONE + 1
        failed = _failed(poll, most)
        if len(failed) <= MOST_IN_EACH_POLL:
            self._failures = _FailureCount()
            return failed
        if self._failures.has_changed_since(poll, after):
            return failed
        return _failed(poll, most, border, since=after - 2 * _pause(poll))

    def _stir(self, poll: Poll) -> None:
        self._stirred_at = self._stirred_at or poll.source.now


def successes_in(dag_id: str, run_id: str) -> Listing[TaskInstanceRow]:
    return Listing(TaskInstanceRow, [*run_path(dag_id, run_id), "taskInstances"], {"state": "success"})


def _begin(poll: Poll) -> None:
    """Where the feeds stand. An earlier release read the older runs with them."""
    cursor = poll.lease.cursor
    first = {RUNS: poll.read_until(RUN_SUCCESSES.name), TASKS: poll.read_until(TASK_SUCCESSES.name)}
    poll.lease.save(replace(cursor, read_until={**first, **cursor.read_until}))


def _pause(poll: Poll) -> timedelta:
    return _POLLS_BETWEEN_LOOKS * poll.source.settings.every


def _failed(poll: Poll, most: int, border: datetime | None = None, since: datetime = LONG_AGO) -> list[_Run]:
    """The runs whose open failures came last. With a border, those that the feeds leave out."""
    source = poll.source
    due_by = (
        None if source.api.is_2 else border
    )  # While it is idle, no feed sees a mark in a recent run either.
    with source.node.database.read() as connection:
        return lookups.runs_with_open_failures(connection, source.settings.deployment, most, due_by, since)


def _overdue_dags(poll: Poll) -> set[str]:
    """Those whose deadline has passed since the last look, and waits for this source. An asset's is ""."""
    source, after = poll.source, poll.read_until(RUNS)
    with source.node.database.read() as connection:
        soon = source.node.clock() + SOURCES_LAG
        deadlines = lookups.deadlines_checked_by(connection, source.settings.deployment, soon)
    waiting = (each for each in deadlines if each.read and after < each.due_at <= poll.horizon)
    return {each.expectation.dag_id for each in waiting if not is_met(each)}


def _older_than(poll: Poll, border: datetime) -> dict[str, datetime]:
    return {f"{poll.run_date}_lte": border}


def _run_of(row: RunRow) -> _Run:
    return row.dag_id, row.dag_run_id
