"""Counts of what a night held, to show that a run without findings has tried something."""

from tests.simulator.model import Report, Silence


def figures_of(record):
    reports = [step for step in record.night.steps if isinstance(step, Report)]
    attempts = {report.attempt for report in reports}
    failed = {
        each for attempt in attempts for each in (attempt, *attempt.failed_tasks) if each.state == "failed"
    }
    woken = [message for message in record.messages for view in message.views if view.woke]
    kinds = list({message.incident: message.views[0].content.kind for message in record.messages}.values())
    deeds = [deed.kind for deed in record.deeds]
    return {
        "nights": 1,
        "reports": len(reports),
        "reports that were copies": len(reports) - len(attempts),
        "retries": sum(attempt.state == "retrying" for attempt in attempts),
        "failures": len(failed),
        "failures by a kill": sum(attempt.killed for attempt in failed),
        "failures by a run's timeout": sum(attempt.timed_out for attempt in failed),
        "failures of a map index": sum(attempt.instance.index >= 0 for attempt in failed),
        "failures in a backfill": sum(attempt.run_type == "backfill" for attempt in failed),
        "incidents shown": len(kinds),
        "incidents that were storms": kinds.count("storm"),
        "incidents of late work": kinds.count("late"),
        "pages": sum(message.is_page for message in woken),
        "chat notifications": sum(not message.is_page for message in woken),
        "acknowledgements": deeds.count("acknowledge"),
        "acknowledgements at the pager alone": deeds.count("acknowledge at the pager"),
        "snoozes": deeds.count("snooze"),
        "resolves by hand": deeds.count("resolve"),
        "silences": sum(isinstance(step, Silence) for step in record.night.steps),
    }
