"""Each true failure that the reports reveal, and when they reveal its end.

Between "may" and "must" lies what the reports leave undecidable. There Tocsin is right either way.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from tests.simulator.airflow import SHARED_ERRORS
from tests.simulator.model import NEVER, SKEW, Attempt


@dataclass(frozen=True)
class Recovery:
    may: datetime = NEVER
    must: datetime = NEVER


@dataclass(frozen=True, eq=False)
class Failure:
    attempt: Attempt
    known_at: datetime
    described_at: datetime
    """When its own report came, if a run's report named it first."""
    superseded_at: datetime
    """When a later attempt of its instance became known, which then speaks for it."""
    causes: frozenset
    by_rerun: Recovery
    by_any_run: Recovery

    @property
    def instance(self):
        return self.attempt.instance

    def recovery(self, route):
        return self.by_rerun if route.get("resolve") == "rerun" else self.by_any_run


def failures_in(reports):
    revealed, by_task = defaultdict(list), defaultdict(list)
    for report in reports:
        for attempt in report.reveals:
            revealed[attempt].append(report)
    for attempt, (first, *_) in revealed.items():
        by_task[attempt.instance.dag, attempt.instance.task].append((attempt, first))
    return [
        _failure(attempt, naming, by_task[attempt.instance.dag, attempt.instance.task], by_task)
        for attempt, naming in revealed.items()
        if attempt.state == "failed"
    ]


def _failure(failed, naming, of_task, by_task):
    known_at, clocks = naming[0].at, [report.clock for report in naming]
    own = [(attempt, report) for attempt, report in of_task if attempt.instance == failed.instance]
    # Allowance: a cause is read from the first error of some round of tries, and which may depend on arrival.
    errors = {attempt.error for attempt, _ in own if attempt.ended_at <= failed.ended_at}
    errors |= {None} if naming[0].attempt is not failed else set()
    run_ends = [report for attempt, report in by_task[failed.instance.dag, ""] if attempt.state != "started"]
    reruns, later_runs = [], []
    for success, report in of_task:
        if success.state == "succeeded":
            is_rerun = success.instance.run == failed.instance.run
            by_time = (
                _rerun(failed, known_at, clocks, report) if is_rerun else _later_run(failed, clocks, report)
            )
            by_index = _index(failed, known_at, report, of_task, run_ends)
            (reruns if is_rerun else later_runs).append(
                Recovery(max(known_at, by_time.may, by_index.may), max(known_at, by_time.must, by_index.must))
            )
    # Allowance: a run that was made anew names a failed try as it would one that was never cleared.
    before = [attempt for attempt, report in own if report.at < known_at]
    last = max(before, key=lambda attempt: attempt.ended_at, default=None)
    if (
        naming[0].attempt is not failed
        and last
        and (last.state, last.try_number) == ("failed", failed.try_number)
    ):
        reruns.append(Recovery(may=known_at))
    return Failure(
        failed,
        known_at,
        described_at=next((report.at for report in naming if report.attempt is failed), known_at),
        superseded_at=_superseded_at(failed, by_task),
        causes=frozenset(each if each in SHARED_ERRORS else (failed.instance.dag, each) for each in errors),
        by_rerun=_first(reruns),
        by_any_run=_first(reruns + later_runs),
    )


def _superseded_at(failed, by_task):
    def is_later(attempt):
        if failed.instance.task:
            return attempt.instance == failed.instance and attempt.ended_at > failed.ended_at
        return attempt.instance.run == failed.instance.run and attempt.run_started_at > failed.run_started_at

    of_dag = (each for (dag, _), known in by_task.items() if dag == failed.instance.dag for each in known)
    return min((report.at for attempt, report in of_dag if is_later(attempt)), default=NEVER)


def _first(recoveries):
    return Recovery(
        min((each.may for each in recoveries), default=NEVER),
        min((each.must for each in recoveries), default=NEVER),
    )


def _rerun(failed, known_at, clocks, report):
    success = report.attempt
    if success.ended_at < failed.ended_at:
        return Recovery()
    # Allowance: a failure that arrives last may notify, unless try number and clock agree that it is over.
    tries_agree = success.try_number > failed.try_number or not failed.instance.task
    is_clear = report.at > known_at or (tries_agree and report.clock > max(clocks))
    return Recovery(report.at, report.at if is_clear else NEVER)


def _later_run(failed, clocks, report):
    success = report.attempt
    if failed.run_type == "backfill" or success.run_type == "backfill":
        return Recovery()
    # Allowance: nothing says where a run that is dated in the future stands among those that follow it.
    is_unplaced = failed.run_at > failed.ended_at
    is_later = failed.run_at < success.run_at <= success.ended_at
    # Allowance: only clocks order the attempts of different runs.
    may = (is_later or is_unplaced) and (
        success.ended_at > failed.ended_at or report.clock >= min(clocks) - SKEW
    )
    must = is_later and report.clock > max(clocks) + SKEW
    return Recovery(report.at if may else NEVER, report.at if must else NEVER)


def _index(failed, known_at, report, of_task, run_ends):
    """When a success speaks for the failure's map index: it is that index, or the task no longer has it."""
    success, index = report.attempt, failed.instance.index
    if success.instance.index == index:
        return Recovery(report.at, report.at)
    run = success.instance.run
    ends = [end for end in run_ends if end.attempt.instance.run == run]
    is_counted = "map_count" in report.posted or success.instance.index < 0
    if index in success.indexes:
        # Allowance: without a count, an index that is silent when its run has ended may be gone.
        may_be_gone = not is_counted and index >= 0 and run != failed.instance.run
        return Recovery(may=min((end.at for end in ends), default=NEVER)) if may_be_gone else Recovery()
    of_run = [(each, of) for each, of in of_task if each.instance.run == run]
    only_succeeded = all(each.state == "succeeded" for each, _ in of_run)
    only_succeeded &= {each.instance.index for each, _ in of_run} >= set(success.indexes)
    clear_ends = [
        end for end in ends if is_counted or (end.attempt.state == "succeeded" and end.at > known_at)
    ]
    ended_at = min((end.at for end in clear_ends if end.attempt.ended_at > success.ended_at), default=NEVER)
    return Recovery(report.at, max(ended_at, of_run[-1][1].at) if only_succeeded else NEVER)
