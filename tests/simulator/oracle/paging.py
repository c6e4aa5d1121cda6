"""Properties 2 and 4: nobody is paged for an attempt that is retried, or for what is acknowledged."""

from tests.simulator.model import DAY, LATE, rank
from tests.simulator.oracle.finding import Finding


def paged_without_failure(evidence):
    for message in evidence.messages:
        for view in message.views:
            for instance in sorted(view.content.failing):
                if not evidence.known([instance], view.at):
                    kind = "late, though in time" if instance.run == LATE else "shown, but has not failed"
                    yield Finding(2, kind, view.at, f"{message.receiver} shows {instance}")


def paged_after_acknowledgement(evidence):
    for message in evidence.messages:
        if not message.is_page:
            continue
        where = f"incident {message.incident} at {message.receiver}"
        for view in message.views:
            failures = evidence.known(view.content.failing, view.at) if view.woke else []
            if failures and all(_is_acknowledged(evidence, each, view.at) for each in failures):
                yield Finding(4, "paged for what is acknowledged", view.at, f"{where} has paged")
        for deed in evidence.deeds:
            failing = message.failing_at(deed.at)
            is_followed = deed.kind != "resolve" and failing and failing <= deed.saw
            if is_followed and message.view_at(deed.at).state == "open":
                yield Finding(4, "rings on after an acknowledgement", deed.at, f"{where} is not acknowledged")


def _is_acknowledged(evidence, failure, time):
    """The last word on it counts, unless something new has been learnt of it since."""
    deeds = [deed for deed in evidence.deeds if deed.at < time and failure in evidence.seen[deed]]
    if not deeds or deeds[-1].kind == "resolve":
        return False
    since = deeds[-1].at
    # Allowance: after both a snooze and an acknowledgement at different receivers, the snooze may still end.
    if time >= since + DAY or any(deed.until and since < deed.until <= time for deed in deeds):
        return False
    more_severe = [
        other
        for other in evidence.of_same_run(failure)
        if rank(other.attempt.severity) > rank(failure.attempt.severity)
    ]
    return not any(
        since < at <= time for at in (failure.described_at, *(each.known_at for each in more_severe))
    )
