"""Each deadline that the work did not surely meet, as a failure like any other."""

from collections import defaultdict

from tests.simulator.model import HOUR, LATE, MINUTE, NEVER, START, Attempt, Instance
from tests.simulator.oracle.failures import Failure
from tests.simulator.oracle.recoveries import Recovery
from tests.simulator.rules import DEADLINE_MINUTE


def misses_in(reports, expectation, end):
    dag, task = expectation["dag"], expectation.get("task", "")
    of_dag = [report for report in reports if report.attempt.instance.dag == dag]
    of_run = next((report for report in of_dag if not report.attempt.instance.task), None)
    perhaps_done, done = _completions(of_dag, task)
    for hour in range((end - START) // HOUR + 1):
        run_at = START + hour * HOUR
        deadline = run_at + DEADLINE_MINUTE * MINUTE
        if done.get(run_at, NEVER) < deadline:
            continue
        # Allowance: any other success since the deadline before may count too. And until a run has reported,
        # nothing says how severe the DAG is.
        may = min((at for at in perhaps_done if at > deadline - HOUR), default=NEVER)
        if not of_run or of_run.at > deadline:
            may = deadline
        must = min((at for due, at in done.items() if due >= run_at), default=NEVER)
        recovery = Recovery(max(may, deadline), max(must, deadline))
        team, severity = (of_run.attempt.team, of_run.attempt.severity) if of_run else ("", "error")
        miss = Attempt(Instance(dag, LATE, task), "failed", deadline, team, severity)
        yield Failure(miss, deadline, deadline, NEVER, frozenset([(dag, LATE)]), recovery, recovery)


def _completions(reports, task):
    """When some run's work may have been done, and by `run_at` when that of each scheduled run surely was."""
    perhaps_done, done, by_run = [], {}, defaultdict(list)
    for report in reports:
        attempt, so_far = report.attempt, by_run[report.attempt.instance.run]
        so_far.append(attempt)
        work = [each for each in so_far if each.instance.task == task and each.state != "started"]
        successes = [each for each in work if each.state == "succeeded"]
        if not successes or attempt.run_type == "backfill":
            continue
        run_successes = [each for each in so_far if each.state == "succeeded" and not each.instance.task]
        is_whole = {each.instance.index for each in successes} >= set(successes[-1].indexes)
        is_counted = next(each.is_counted for each in reports if each.attempt is successes[-1])
        run_says_so = any(
            all(each.instance.task != task for each in end.failed_tasks) for end in run_successes
        )
        # Allowance: without a count, nobody can tell whether more indexes are to come.
        if not is_counted or ((is_whole or run_says_so) and attempt in successes + run_successes):
            perhaps_done.append(report.at)
        latest = {each.instance: each.state for each in sorted(work, key=lambda each: each.ended_at)}
        is_sure = is_whole and (is_counted or run_successes) and set(latest.values()) == {"succeeded"}
        if is_sure and attempt.run_type == "scheduled":
            done.setdefault(attempt.run_at, report.at)
    return perhaps_done, done
