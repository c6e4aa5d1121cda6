"""`after_failures`: counting a task's failed runs in a row."""

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.keys import lane_key, run_key
from tocsin.core.records import Alert, Lane, Quiet
from tocsin.core.rules import MOST_AFTER_FAILURES, Route
from tocsin.core.runs import stands_alone
from tocsin.core.subject import Kind
from tocsin.core.trouble import Trouble
from tocsin.core.turn import Turn


def count_failed_run(turn: Turn, trouble: Trouble) -> None:
    if (
        turn.rules.count_failed_runs
        and trouble.kind is Kind.FAILED
        and trouble.run_order
        and not trouble.mended_by
        and not stands_alone(turn.state.runs[run_key(trouble.event)], turn.now)
    ):
        key = lane_key(trouble.event)
        lane = turn.state.lanes.get(key) or Lane(key=key)
        if trouble.run_order not in lane.failed_runs:
            failed_runs = (*lane.failed_runs, trouble.run_order)[-MOST_AFTER_FAILURES:]
            turn.state.lanes.put(replace(lane, failed_runs=failed_runs))


def too_few_failures(turn: Turn, alert: Alert, route: Route) -> Quiet | None:
    if route.after_failures == 1 or alert.kind is not Kind.FAILED:
        return None
    # It has reached the count if something else is what holds it.
    if alert.hold and alert.hold.quiet.reason in (Reason.SILENCED, Reason.WINDOW):
        return None
    # Its other failures have pinged, and a hold would stop their escalation.
    if alert.hold is None and alert.open_failures > 1:
        return None
    failure = turn.state.failures[alert.latest_failure]
    # No next run will either mend it or add to its count.
    if (run := turn.state.runs.get(failure.run)) and stands_alone(run, turn.now):
        return None
    lane = turn.state.lanes.get(failure.lane)
    if (count := len(lane.failed_runs) if lane else 0) >= route.after_failures:
        return None
    text = f"route {route.name} waits for {route.after_failures} failed runs in a row. This makes {count}."
    return Quiet(reason=Reason.TOO_FEW_FAILURES, text=text)
