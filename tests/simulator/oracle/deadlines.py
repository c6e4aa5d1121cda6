"""Each deadline that the work did not surely meet, as a failure like any other."""

from collections import defaultdict

from tests.simulator.model import HOUR, LATE, MINUTE, NEVER, START, Attempt, Instance
from tests.simulator.oracle.failures import Failure, Recovery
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
    perhaps_done, done, succeeded, latest = [], {}, defaultdict(set), {}
    for report in reports:
        attempt, (_, run, name, index) = report.attempt, report.attempt.instance
        if name == task and attempt.state == "succeeded" and attempt.run_type != "backfill":
            succeeded[run].add(index)
            is_counted = "map_count" in report.posted or index < 0
            # Allowance: without a count, nobody can tell whether more indexes are to come.
            if not is_counted or succeeded[run] >= set(attempt.indexes):
                perhaps_done.append(report.at)
        if name == task and attempt.ended_at >= latest.get((run, index), attempt).ended_at:
            latest[run, index] = attempt
            states = {each.state for (of, _), each in latest.items() if of == run}
            is_whole = ("map_count" in report.posted or index < 0) and succeeded[run] >= set(attempt.indexes)
            if is_whole and states == {"succeeded"} and attempt.run_type == "scheduled":
                done.setdefault(attempt.run_at, report.at)
        if not name and attempt.state != "started" and succeeded[run]:
            perhaps_done += [report.at] if task and "failed_tasks" not in report.posted else []
            if attempt.state == "succeeded" and attempt.run_type == "scheduled" and not attempt.failed_tasks:
                states = {each.state for (of, _), each in latest.items() if of == run}
                if states == {"succeeded"} and "failed_tasks" not in report.posted:
                    done.setdefault(attempt.run_at, report.at)
    return perhaps_done, done
