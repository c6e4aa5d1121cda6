"""Telling chat of a task that is still retrying, where a route asks for that."""

from msgspec.structs import replace

from tocsin.core.ending import end_failures
from tocsin.core.events import Event
from tocsin.core.facts import round_of
from tocsin.core.keys import run_key, task_key
from tocsin.core.raising import raise_on_routes
from tocsin.core.records import Ending, Instance, TimerKind
from tocsin.core.rules import EarlyWarning
from tocsin.core.subject import Kind
from tocsin.core.trouble import Trouble
from tocsin.core.turn import Turn
from tocsin.core.twins import failures_of_instance


def take_retry(turn: Turn, event: Event, instance: Instance) -> None:
    if turn.rules.warn_early and instance.facts[-1].seq == event.seq:
        retry = replace(event, error=None)
        _warn(turn, replace(instance, retry=retry, retrying_since=instance.retrying_since or turn.now))


def check_retrying(turn: Turn, instance_key: str) -> None:
    _warn(turn, turn.state.instances[instance_key], only_on_time=True)


def _warn(turn: Turn, instance: Instance, only_on_time: bool = False) -> None:
    event, since, last = instance.retry, instance.retrying_since, instance.facts[-1]
    if event is None or since is None or last.final:
        return
    attempts = round_of(last, instance.facts)
    trouble = Trouble(
        kind=Kind.RETRYING,
        event=replace(event, arrived_at=turn.now),
        attempts=attempts,
        run_order=turn.state.runs[instance.run].order,
    )
    subject = trouble.subject()
    routes = [
        (route, route.early_warning)
        for route, _ in turn.rules.route(subject, turn.now)
        if route.early_warning
    ]
    if not routes:
        return
    turn.state.instances.put(instance)
    # Tries count on after a task is cleared, so the retries of this round are what counts.
    retries = max(len(attempts), (last.try_number or 0) - _tries_before(instance))
    named: set[str] = set()
    due = []
    for route, warning in routes:
        on_time = warning.after is not None and turn.now >= since + warning.after
        if on_time or (not only_on_time and _is_reached(warning, retries)):
            due.append((route, tuple(name for name in warning.to if name not in named)))
            named.update(warning.to)
    raise_on_routes(turn, trouble, subject, due)
    if coming := [since + each.after for _, each in routes if each.after and since + each.after > turn.now]:
        turn.state.set_timer(TimerKind.WARNING, instance.key, min(coming))


def _is_reached(warning: EarlyWarning, retries: int) -> bool:
    return warning.on_retry is not None and retries >= warning.on_retry


def _tries_before(instance: Instance) -> int:
    return next((fact.try_number or 0 for fact in reversed(instance.facts) if fact.final), 0)


def end_warning(turn: Turn, event: Event, instance: Instance, ending: Ending) -> None:
    if instance.retry is None or not instance.facts[-1].final:
        return
    turn.state.instances.put(replace(instance, retry=None, retrying_since=None))
    failures = failures_of_instance(turn, task_key(event), instance.run, event.map_index)
    end_failures(turn, [(each, ending) for each in failures if each.kind is Kind.RETRYING])


def end_warnings_of_run(turn: Turn, event: Event) -> None:
    """A task that was killed or skipped never says how it ended."""
    if not turn.rules.warn_early:
        return
    for instance in turn.state.instances.find("run", run_key(event)):
        if instance.retry and instance.facts[-1].at <= event.at:
            turn.state.instances.put(replace(instance, retry=None, retrying_since=None))
    failures = turn.state.failures.find("open_run", run_key(event))
    over = [each for each in failures if each.kind is Kind.RETRYING and each.attempts[-1].at <= event.at]
    end_failures(turn, [(each, Ending.RUN_ENDED) for each in over])
