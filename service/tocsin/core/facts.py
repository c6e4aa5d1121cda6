"""One instance's facts: which are copies, which is newest, and which make up a round of attempts."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from tocsin.core.events import SUCCESSES, Error, Event
from tocsin.core.ordering import is_after_restart, is_later, is_same_attempt, is_same_start
from tocsin.core.records import Fact, Run
from tocsin.core.severity import Severity

MOST_FACTS = 24


def fact_of(event: Event, run: Run | None = None) -> Fact:
    run_started_at = event.run_started_at
    if not run_started_at and run and run.start_is_stated and run.started_at and run.started_at <= event.at:
        run_started_at = run.started_at
    return Fact(
        type=event.type,
        at=event.at,
        seq=event.seq,
        try_number=event.try_number,
        max_attempts=event.max_attempts,
        map_count=event.map_count,
        started_at=event.started_at,
        run_started_at=run_started_at,
        severity=event.severity,
        error=event.error and event.error.with_traceback(""),
        log_url=event.log_url,
        reason=event.reason,
        imported=event.imported,
        read=event.source is not None,
    )


def original_of(copy: Fact, facts: Sequence[Fact]) -> Fact | None:
    """The known fact that this one repeats: the same end of the same attempt, with no outcome between."""
    for known in reversed(facts):
        if copy.listed and known is not facts[-1] and is_after_restart(copy, known):
            break  # The task has moved on since, so the run was made anew and counts its tries anew.
        if known.type is copy.type and is_same_attempt(copy, known):
            first, last = sorted((fact.at, fact.seq) for fact in (known, copy))
            between = [other for other in facts if first < (other.at, other.seq) < last]
            if is_same_start(copy, known) or copy.listed or known.listed:
                # Only a person's marks can come between two ends of one attempt.
                between = [other for other in between if other.final and other.try_number == known.try_number]
            # A retry between two like failures shows that the run was made again.
            if not any(other.final or copy.final for other in between):
                return known
    return None


def is_graver(copy: Fact, original: Fact) -> bool:
    return (copy.severity or Severity.ERROR).rank > (original.severity or Severity.ERROR).rank


def with_detail(original: Fact, copy: Fact) -> Fact:
    """The original, with what only the copy knows."""
    if original.listed and not copy.listed:
        original = replace(original, at=copy.at, try_number=copy.try_number, listed=False)
    better_error = _detail(copy.error) > _detail(original.error)
    return replace(
        original,
        error=copy.error if better_error else original.error,
        max_attempts=original.max_attempts or copy.max_attempts,
        map_count=original.map_count or copy.map_count,
        started_at=original.started_at or copy.started_at,
        log_url=original.log_url or copy.log_url,
        reason=original.reason or copy.reason,
        imported=original.imported and copy.imported,
        severity=copy.severity if is_graver(copy, original) else original.severity,
    )


def _detail(error: Error | None) -> int:
    return bool(error.type) + bool(error.message) if error else 0


def with_fact(facts: Sequence[Fact], fact: Fact) -> tuple[Fact, ...]:
    """The fact in place of its former self, or else after the last that it follows. At most `MOST_FACTS`."""
    kept = [fact if known.seq == fact.seq else known for known in facts]
    if all(known.seq != fact.seq for known in facts):
        place = next((place for place in range(len(kept), 0, -1) if is_later(fact, kept[place - 1])), 0)
        kept.insert(place, fact)
    if len(kept) > MOST_FACTS:
        # A round's first attempt holds its cause, so a very long round loses its second.
        one_round = not any(known.final for known in kept[:-1])
        del kept[1 if one_round else 0]
    return tuple(kept)


def before(fact: Fact, facts: Sequence[Fact]) -> Sequence[Fact]:
    """One that is too old to have been kept has none before it."""
    return facts[: next((place for place, known in enumerate(facts) if known.seq == fact.seq), 0)]


def newer_outcome(fact: Fact, facts: Sequence[Fact]) -> Fact | None:
    later = facts[len(before(fact, facts)) :]
    return next((known for known in reversed(later) if known.final and known.seq != fact.seq), None)


def round_of(failure: Fact, facts: Sequence[Fact]) -> tuple[Fact, ...]:
    """The attempts since the last final outcome, up to this failure."""
    retries: list[Fact] = []
    tries_before = 0
    for known in before(failure, facts):
        if known.final:
            retries, tries_before = [], known.try_number or 0
        else:
            retries.append(known)
    if failure.try_number is None:
        return (*retries, failure)
    if tries_before >= failure.try_number:
        tries_before = 0  # The run was made again, and counts its tries anew.
    by_try = {
        retry.try_number: retry
        for retry in retries
        if retry.try_number is not None and tries_before < retry.try_number < failure.try_number
    }
    return (*(by_try[number] for number in sorted(by_try)), failure)


def first_error(attempts: Sequence[Fact]) -> Error | None:
    return next((attempt.error for attempt in attempts if attempt.error), None)


def time_spent_retrying(attempts: Sequence[Fact]) -> timedelta:
    """How much sooner the outcome would have come from the first attempt."""
    first, last = attempts[0], attempts[-1]
    if last.type in SUCCESSES and first.started_at and last.started_at:
        return max(last.started_at - first.started_at, timedelta())
    return max(last.at - first.at, timedelta())
