"""The times during which a person's action or a rule keeps one failure from one receiver."""

from tests.simulator.model import DAY, LATE, MINUTE, NEVER, Silence, SilenceEnd, rank
from tests.simulator.oracle.routing import matches, may_share_incident, window_times

GRACE = 15 * MINUTE


def covers(evidence, failure, duty):
    found = [
        *_silences(evidence, failure),
        *(window_times(evidence.rules) if "hold_during" in duty.route else ()),
        *inhibitions(evidence, failure),
        *_acknowledgements(evidence, failure, duty),
        (_too_few_from(evidence, failure, duty.route), NEVER),
    ]
    return sorted(found)


def first_uncovered(covered, since, lasting):
    """The end of the first stretch of that length that nothing covers."""
    for start, end in covered:
        if start <= since + lasting:
            since = max(since, end)
    return since + lasting


def _silences(evidence, failure):
    ended = {step.name: step.at for step in evidence.steps if isinstance(step, SilenceEnd)}
    for step in evidence.steps:
        if isinstance(step, Silence) and matches(step.match, failure.attempt):
            end = min(step.end, ended.get(step.name, NEVER))
            if step.start < end:
                yield step.start, end


def inhibitions(evidence, failure):
    """A source inhibits while someone is shown it, or is shown that it flaps."""
    for rule in evidence.rules.get("inhibit", ()):
        if matches(rule["hold"], failure.attempt):
            for message in evidence.messages:
                had_source = False
                for view, until in message.spans():
                    has_source = any(each.dag in rule["while"]["dag"] for each in view.content.failing)
                    had_source |= has_source
                    if view.state != "resolved" and (has_source or (had_source and view.content.flapping)):
                        yield view.at, until + GRACE


def _acknowledgements(evidence, failure, duty):
    about = evidence.deeds_about(failure)
    for deed in evidence.deeds:
        # Who has seen a run's failure has also seen to the tasks that turn out to explain it.
        runs = [seen for seen in evidence.seen[deed] if not seen.instance.task]
        tasks = [t for run in runs for t in evidence.of_same_run(run) if t.known_at < failure.known_at]
        seen = [each for each in (*evidence.seen[deed], *tasks) if duty.receiver in evidence.duties[each]]
        follows = deed.at < failure.known_at < deed.at + DAY and _follows(evidence, failure, seen, duty)
        if deed.kind != "resolve" and (deed in about or follows):
            yield deed.at, deed.until or NEVER


def _follows(evidence, failure, seen, duty):
    """More of the same stays covered. Where a message shows it, `reaching` asks whether it is news."""
    shown = evidence.showing(failure.instance, duty.receiver)
    return (
        any(may_share_incident(duty.route, failure, each) for each in seen)
        and any(rank(failure.attempt.severity) <= rank(each.attempt.severity) for each in seen)
        and (duty.after or not any(failure.instance in each.failing_at(failure.known_at) for each in shown))
    )


def _too_few_from(evidence, failure, route):
    """Allowance: reports out of order blur what "in a row" is, so only an unbroken streak surely counts."""
    needed, instance = route.get("after_failures", 1), failure.instance
    if needed == 1 or instance.run == LATE:
        return NEVER
    alike = [
        each for each in evidence.reports if each.attempt.instance._replace(run=instance.run) == instance
    ]
    streak, successes = set(), []
    for attempt in (report.attempt for report in alike if report.at <= failure.known_at):
        is_in_line = attempt.run_type != "backfill" and not attempt.is_dated_ahead
        if attempt.state == "succeeded":
            streak.clear()
            successes.append(attempt)
        elif attempt.state == "failed" and is_in_line and all(attempt.run_at > s.run_at for s in successes):
            streak.add(attempt.instance)
    counted = {
        each.instance
        for each in evidence.known(streak, failure.known_at)
        if each.superseded_at > failure.known_at
        and any(duty.route is route for duty in evidence.duties[each].values())
        and (instance.task or not evidence.of_same_run(each))
    }
    if len(counted) < needed or instance not in counted:
        return failure.known_at
    later = (each.at for each in alike if each.at > failure.known_at and each.attempt.state == "succeeded")
    return next(later, NEVER)
