"""When the reports reveal that a failure has recovered.

Between "may" and "must" lies what they leave undecidable. There Tocsin is right either way.
"""

from dataclasses import dataclass
from datetime import datetime

from tests.simulator.model import NEVER, SKEW


@dataclass(frozen=True)
class Recovery:
    may: datetime = NEVER
    must: datetime = NEVER


def first_of(recoveries):
    recoveries = [*recoveries, Recovery()]
    return Recovery(min(each.may for each in recoveries), min(each.must for each in recoveries))


def last_of(*recoveries):
    return Recovery(max(each.may for each in recoveries), max(each.must for each in recoveries))


def recovery_by(report, failed, naming, of_dag):
    """`report` is of a success of the same task. `naming` are the reports that reveal the failure."""
    known_at, clocks = naming[0].at, [each.clock for each in naming]
    if report.attempt.instance.run == failed.instance.run:
        in_order = _by_rerun(report, failed, known_at, clocks)
    else:
        in_order = _by_later_run(report, failed, clocks)
    if in_order.may == NEVER:
        return in_order
    return last_of(Recovery(known_at, known_at), in_order, _of_its_index(report, failed, known_at, of_dag))


def _by_rerun(report, failed, known_at, clocks):
    success = report.attempt
    if success.ended_at < failed.ended_at:
        return Recovery()
    # Allowance: a failure that arrives last may notify, unless try number and clock agree that it is over.
    tries_agree = success.try_number > failed.try_number or not failed.instance.task
    is_clear = report.at > known_at or (tries_agree and report.clock > max(clocks))
    return Recovery(report.at, report.at if is_clear else NEVER)


def _by_later_run(report, failed, clocks):
    success = report.attempt
    if "backfill" in (failed.run_type, success.run_type):
        return Recovery()
    is_later_run = failed.run_at < success.run_at and not success.is_dated_ahead
    # Allowance: only clocks order the attempts of different runs.
    may_be_later = success.ended_at > failed.ended_at or report.clock >= min(clocks) - SKEW
    # Allowance: nothing says where a run that is dated in the future stands among those that follow it.
    may = may_be_later and (is_later_run or failed.is_dated_ahead)
    must = is_later_run and report.clock > max(clocks) + SKEW
    return Recovery(report.at if may else NEVER, report.at if must else NEVER)


def _of_its_index(report, failed, known_at, of_dag):
    """A success speaks for its own map index, and for one that the task no longer has."""
    success, index = report.attempt, failed.instance.index
    if success.instance.index == index:
        return Recovery(report.at, report.at)
    _, run, task, _ = success.instance
    of_run = {attempt: first.at for attempt, first in of_dag.items() if attempt.instance.run == run}
    ends = {end: at for end, at in of_run.items() if not end.instance.task and end.state != "started"}
    if index in success.indexes:
        # Allowance: without a count, an index that is silent when its run has ended may be gone.
        may_be_gone = not report.is_counted and run != failed.instance.run
        return Recovery(may=min(ends.values(), default=NEVER) if may_be_gone else NEVER)
    of_task = {attempt: at for attempt, at in of_run.items() if attempt.instance.task == task}
    if {(each.instance.index, each.state) for each in of_task} != {(n, "succeeded") for n in success.indexes}:
        return Recovery(may=report.at)
    proofs = [
        max(at, *of_task.values())
        for end, at in ends.items()
        if end.ended_at > success.ended_at
        and (report.is_counted or (end.state == "succeeded" and at > known_at))
    ]
    return Recovery(report.at, min(proofs, default=NEVER))
