"""Property 1: each failure reaches every receiver that it is routed to, as soon as nothing covers it."""

from datetime import timedelta

from tests.simulator.model import DAY, HOUR, MINUTE, rank
from tests.simulator.oracle.covers import covers, first_uncovered
from tests.simulator.oracle.finding import Finding
from tests.simulator.oracle.routing import may_share_incident

GROUP_WINDOW = HOUR
STORM_WINDOW = 5 * MINUTE
LONGEST_STORM = HOUR + MINUTE


def unheard(evidence):
    for failure in evidence.failures:
        for duty in evidence.duties[failure].values():
            yield from _check(evidence, failure, duty)


def _check(evidence, failure, duty):
    covered = covers(evidence, failure, duty)
    over = min(failure.superseded_at, evidence.may_end(failure, duty.route), evidence.end)
    messages = evidence.showing(failure.instance, duty.receiver)
    due = first_uncovered(covered, failure.known_at, duty.after)
    if _waits_in_storm(evidence, failure, duty, due):
        due = first_uncovered(covered, due + LONGEST_STORM, duty.after)
    if _is_spoken_for(evidence, failure, duty, due):
        return
    if due < over and not any(_conveys(evidence, message, failure, duty, due) for message in messages):
        shown = any(failure.instance in message.failing_at(due) for message in messages)
        kind = "not escalated" if duty.after else "shown, but woke nobody" if shown else "never shown"
        yield Finding(1, kind, due, f"{failure.instance} has not reached {duty.receiver}")

    for deed in evidence.deeds_about(failure):
        if deed.kind == "snooze" and not duty.after:
            due = first_uncovered(covered, deed.until, timedelta())
            for message in messages:
                is_of_route = message.views[0].content.route == duty.route["name"]
                if due < over and is_of_route and _sleeps(message, failure, deed, due):
                    text = f"{failure.instance} has not reached {duty.receiver} again"
                    yield Finding(1, "silent after a snooze", due, text)


def _is_spoken_for(evidence, failure, duty, due):
    """A run's failure adds nothing where one of its tasks stands for it, or all that failed it are over."""
    if failure.instance.task:
        return False
    tasks = [task for task in evidence.of_same_run(failure) if duty.receiver in evidence.duties[task]]
    if any(
        task.known_at <= failure.known_at < task.recovery(duty.route).must
        and not any(
            deed.kind == "resolve" and deed.at < failure.known_at for deed in evidence.deeds_about(task)
        )
        for task in tasks
    ):
        return True
    if any(failure.known_at < task.known_at <= due for task in tasks):
        return True
    known = {task.attempt: task for task in evidence.of_same_run(failure) if task.known_at <= due}
    culprits = failure.attempt.failed_tasks
    return (
        bool(culprits)
        and not failure.attempt.timed_out
        and all(each in known and evidence.may_end(known[each], duty.route) <= due for each in culprits)
    )


def _waits_in_storm(evidence, failure, duty, due):
    """A storm's members wait for its summary, unless they are more severe or someone has acted on it."""
    showing = evidence.showing(failure.instance, None if duty.after else duty.receiver)
    storms = [message for message in showing if message.views[0].content.kind == "storm"]
    if duty.after:
        return bool(storms)
    for storm in storms:
        if failure.instance in storm.failing_at(due):
            woke_at = max(view.at for view in storm.views if view.woke and view.at <= due)
            acted = any(
                deed.incident == storm.incident and woke_at < deed.at < due for deed in evidence.deeds
            )
            woken = evidence.wakings(duty.receiver, due)
            if not acted and _is_no_worse(
                failure, [v for v in woken if v.at >= storm.views[0].at - STORM_WINDOW]
            ):
                return True
    return False


def _conveys(evidence, message, failure, duty, due):
    for view, until in message.spans():
        if view.at > due or until <= failure.known_at:
            continue
        if view.state != "resolved" and failure.instance in view.content.failing:
            is_ringing = message.is_page and view.state == "open"
            if is_ringing or duty.after or (view.woke and view.at >= failure.known_at):
                return True
            if _is_no_news(evidence, message, failure, duty, max(view.at, failure.known_at)):
                return True
    return False


def _is_no_news(evidence, message, failure, duty, time):
    """Whether this message has lately had someone's attention for the like of it."""
    earlier = [(view, until) for view, until in message.spans() if view.at < time]
    shown = frozenset().union(*(view.content.failing for view, _ in earlier))
    woken = [view for view in evidence.wakings(duty.receiver, time) if view.content.failing & shown]
    acted = [deed.at for deed in evidence.deeds if deed.at < time and deed.saw & message.lines_at(deed.at)]
    if not _is_no_worse(failure, [*woken, *map(message.view_at, acted)]):
        return False
    pagers = [other for other in evidence.messages if other.is_page and other.incident == message.incident]
    paged = [view.at for other in pagers for view in other.views if view.woke and view.at < time]
    rang = [until for view, until in earlier if message.is_page and view.state == "open"]
    attention = max([*(view.at for view in woken), *paged, *rang, *acted])
    company = [other for other in evidence.known(shown, time) if other is not failure]
    of_task = [other for other in company if other.instance[::2] == failure.instance[::2]]
    of_run = set(company) & set(evidence.of_same_run(failure))
    if time - attention > (DAY if of_task or of_run else GROUP_WINDOW):
        return False
    if any(may_share_incident(duty.route, failure, other) for other in company):
        return True
    is_acknowledged = acted and message.view_at(time).state == "acknowledged"
    return bool(of_task) and not is_acknowledged and _has_many_causes(evidence, failure, time)


def _is_no_worse(failure, views):
    return any(rank(failure.attempt.severity) <= rank(view.content.severity) for view in views)


def _has_many_causes(evidence, failure, time):
    """A task opens two incidents at most, and its further causes go to the second."""
    of_task = [each for each in evidence.failures if each.instance[::2] == failure.instance[::2]]
    return sum(each.known_at < time for each in of_task if each is not failure) >= 2


def _sleeps(message, failure, snooze, until):
    """Whether the snooze put it to sleep, and it has not woken anyone since."""
    return (
        failure.instance in message.failing_at(snooze.at) & message.failing_at(until)
        and message.lines_at(snooze.at) <= snooze.saw
        and not any(view.woke and snooze.at < view.at <= until for view in message.views)
    )
