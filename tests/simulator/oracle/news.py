"""When a failure need not wake anyone, because another has done so or will: the documented limits."""

from tests.simulator.model import DAY, HOUR, MINUTE, rank
from tests.simulator.oracle.routing import may_share_incident

GROUP_WINDOW = HOUR
STORM_WINDOW = 5 * MINUTE


def is_no_news(evidence, message, failure, duty, time):
    """Whether this message has lately had someone's attention for the like of it."""
    shown = frozenset().union(*(view.content.failing for view in message.views if view.at < time))
    company = [other for other in evidence.known(shown, time) if other is not failure]
    twins = {twin for instance in shown for twin in evidence.showing(instance, duty.receiver)}
    woken = [view for twin in twins for view in twin.views if view.woke and view.at <= time]
    acted = [deed.at for deed in evidence.deeds if deed.at < time and deed.saw & message.lines_at(deed.at)]
    if not _is_no_worse(failure, [*woken, *map(message.view_at, acted)]):
        return False
    has_its_task = any(_is_same_task(failure, other) for other in company)
    joins = not has_its_task and set(company).isdisjoint(evidence.of_same_run(failure))
    attention = max([*(view.at for view in woken), *acted, *_pagings(evidence, message, time)])
    if time - attention > (GROUP_WINDOW if joins else DAY):
        return False
    if any(may_share_incident(duty.route, failure, other) for other in company):
        return True
    # A task opens two incidents at most. Its further causes go to the second, unless that is acknowledged.
    is_acknowledged = acted and message.view_at(time).state == "acknowledged"
    earlier = [other for other in evidence.failures if other is not failure and other.known_at < time]
    return has_its_task and not is_acknowledged and sum(_is_same_task(failure, each) for each in earlier) >= 2


def _pagings(evidence, message, time):
    """When its incident paged anyone, and until when it rang here."""
    for page in evidence.messages:
        if page.is_page and page.incident == message.incident:
            for view, until in page.spans():
                if view.at < time and view.woke:
                    yield view.at
                if view.at < time and view.state == "open" and page is message:
                    yield until


def waits_in_storm(evidence, failure, duty, time):
    """A storm's members wait for its summary, unless they are more severe or someone has acted on it."""
    showing = evidence.showing(failure.instance, None if duty.after else duty.receiver)
    storms = [message for message in showing if message.views[0].content.kind == "storm"]
    if duty.after:
        return bool(storms)
    for storm in storms:
        if failure.instance in storm.failing_at(time):
            woke_at = max(view.at for view in storm.views if view.woke and view.at <= time)
            deeds = [deed for deed in evidence.deeds if woke_at < deed.at < time]
            began = storm.views[0].at - STORM_WINDOW
            views = (
                view for each in evidence.messages if each.receiver == duty.receiver for view in each.views
            )
            woken = [view for view in views if view.woke and began <= view.at <= time]
            if _is_no_worse(failure, woken) and all(deed.incident != storm.incident for deed in deeds):
                return True
    return False


def is_spoken_for(evidence, failure, duty, time):
    """Allowance: a run's failure may be no more than those of its tasks."""
    if failure.instance.task:
        return False
    tasks = {task.attempt: task for task in evidence.of_same_run(failure) if task.known_at <= time}
    for task in tasks.values():
        if duty.receiver in evidence.duties[task] and _stands_for(evidence, task, failure, duty, time):
            return True
    culprits = () if failure.attempt.timed_out else failure.attempt.failed_tasks
    are_over = [each in tasks and evidence.may_end(tasks[each], duty.route) <= time for each in culprits]
    return bool(are_over) and all(are_over)


def _stands_for(evidence, task, run, duty, time):
    here = evidence.showing(task.instance, duty.receiver)
    if task.known_at > run.known_at or any(task.instance in each.failing_at(run.known_at) for each in here):
        return True
    if task.recovery(duty.route).must <= run.known_at:
        return False
    # Who resolves a task's failure when its run has already failed has dealt with both.
    since = run.known_at if run.attempt.timed_out else run.attempt.ended_at
    messages = evidence.showing(task.instance)
    is_shown = any(
        task.instance in each.failing_at(run.known_at) | each.failing_at(time) for each in messages
    )
    return is_shown or evidence.resolved_at(task) > since


def _is_no_worse(failure, views):
    return any(rank(failure.attempt.severity) <= rank(view.content.severity) for view in views)


def _is_same_task(one, other):
    return (one.instance.dag, one.instance.task) == (other.instance.dag, other.instance.task)
