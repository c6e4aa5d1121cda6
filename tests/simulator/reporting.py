"""What the client posts of each attempt: late, twice, out of order and by the clock of some worker."""

from tests.simulator.model import SECOND, SKEW, Report


def reports_of(attempts, random):
    slowest = -random.randint(0, SKEW // SECOND) * SECOND
    clock_errors = random.choice([[0 * SECOND], [slowest, 0 * SECOND, slowest + SKEW]])
    late_share, copied_share = random.choice((0, 0.05, 0.3)), random.choice((0, 0.1))
    has_details = random.random() < 0.6
    for attempt in attempts:
        if attempt.killed and attempt.state == "failed":
            continue  # Airflow 3 calls no callback.
        # A run's times are the scheduler's.
        clock_error = random.choice(clock_errors) if attempt.instance.task else 0 * SECOND
        delay = random.randint(0, random.choice((60, 600, 7_200)) if random.random() < late_share else 2)
        yield report_of(attempt, delay * SECOND, clock_error, has_details)
        if random.random() < copied_share:
            delay += random.randint(1, random.choice((10, 1_800)))
            yield report_of(attempt, delay * SECOND, clock_error, has_details)


def report_of(attempt, delay=0 * SECOND, clock_error=0 * SECOND, has_details=True):
    posted = _posted(attempt, clock_error) | (_details(attempt) if has_details else {})
    return Report(attempt.ended_at + delay, attempt, posted)


def _posted(attempt, clock_error):
    dag, run, task, index = attempt.instance
    posted = {
        "type": f"{'task' if task else 'run'}.{attempt.state}",
        "at": (attempt.ended_at + clock_error).isoformat(),
        "dag_id": dag,
        "run_id": run,
        "run_type": attempt.run_type,
        "run_at": attempt.run_at.isoformat(),
        "run_started_at": attempt.run_started_at.isoformat(),
        "team": attempt.team,
        "severity": attempt.severity,
    }
    if task:
        started_at = (attempt.started_at + clock_error).isoformat()
        posted |= {
            "task_id": task,
            "map_index": index,
            "try_number": attempt.try_number,
            "started_at": started_at,
        }
    elif attempt.state == "failed":
        posted["reason"] = "timed_out" if attempt.timed_out else "task_failure"
    if attempt.error:
        posted["error"] = dict(zip(("type", "message"), attempt.error.split(": ", 1), strict=True))
    return posted


def _details(attempt):
    """The fields that older clients do not send."""
    if attempt.instance.task:
        return {"map_count": len(attempt.indexes)} if attempt.instance.index >= 0 else {}
    if attempt.state == "started":
        return {}
    return {
        "failed_tasks": [
            {
                "task_id": failed.instance.task,
                "map_index": failed.instance.index,
                "try_number": failed.try_number,
                "team": failed.team,
                "severity": failed.severity,
            }
            for failed in attempt.failed_tasks
        ]
    }
