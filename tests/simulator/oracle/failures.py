"""Each true failure that the reports reveal."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from tests.simulator.airflow import SHARED_ERRORS
from tests.simulator.model import NEVER, Attempt
from tests.simulator.oracle.recoveries import Recovery, first_of, recovery_by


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
    naming, by_dag = defaultdict(list), defaultdict(dict)
    for report in reports:
        for attempt in report.reveals:
            naming[attempt].append(report)
            by_dag[attempt.instance.dag].setdefault(attempt, report)
    return [
        _failure(each, naming[each], by_dag[each.instance.dag]) for each in naming if each.state == "failed"
    ]


def _failure(failed, naming, of_dag):
    """`of_dag` gives the first report to reveal each attempt of its DAG."""
    instance, known_at = failed.instance, naming[0].at
    own = [attempt for attempt in of_dag if attempt.instance == instance]
    reruns, later_runs = [], []
    for attempt, report in of_dag.items():
        if attempt.state == "succeeded" and attempt.instance.task == instance.task:
            found = reruns if attempt.instance.run == instance.run else later_runs
            found.append(recovery_by(report, failed, naming, of_dag))
    # Allowance: a cause is read from the first error of some round of tries, and which may depend on arrival.
    errors = {attempt.error for attempt in own if attempt.ended_at <= failed.ended_at}
    if naming[0].attempt is not failed:
        errors.add(None)
        # Allowance: a run that was made anew names a failed try as it would one that was never cleared.
        before = sorted((each for each in own if of_dag[each].at < known_at), key=lambda each: each.ended_at)
        if before and before[-1].state == "failed" and before[-1].try_number == failed.try_number:
            reruns.append(Recovery(may=known_at))
    return Failure(
        failed,
        known_at,
        described_at=next((report.at for report in naming if report.attempt is failed), known_at),
        superseded_at=min((of_dag[each].at for each in of_dag if _supersedes(each, failed)), default=NEVER),
        causes=frozenset(each if each in SHARED_ERRORS else (instance.dag, each) for each in errors),
        by_rerun=first_of(reruns),
        by_any_run=first_of(reruns + later_runs),
    )


def _supersedes(attempt, failed):
    if failed.instance.task:
        return attempt.instance == failed.instance and attempt.ended_at > failed.ended_at
    return attempt.instance.run == failed.instance.run and attempt.run_started_at > failed.run_started_at
