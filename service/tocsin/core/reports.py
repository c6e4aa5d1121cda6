"""What Airflow's reports lead to: starts, retries, failures and successes."""

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.digests import tally_retried_success
from tocsin.core.early_warnings import end_warning, end_warnings_of_run, take_retry
from tocsin.core.events import FAILURES, RUN_TYPES, SUCCESSES, TASK_TYPES, Event, EventType
from tocsin.core.facts import fact_of, is_graver, newer_outcome, original_of, round_of, with_detail, with_fact
from tocsin.core.keys import dag_key, instance_key, run_key, task_key
from tocsin.core.lateness import take_miss
from tocsin.core.mapped_tasks import has_vanished, see_index_succeed, see_run_end
from tocsin.core.meeting import meet_expectations
from tocsin.core.mending import later_run_has_mended, mend, remember_success
from tocsin.core.mix_ups import check_set_up
from tocsin.core.ordering import CLOCK_SKEW, after_earlier_tries
from tocsin.core.raising import raise_alerts
from tocsin.core.records import Ending, Fact, Instance, Run
from tocsin.core.revising import revise_failures
from tocsin.core.run_failures import add_to_failed_tasks, remark_on
from tocsin.core.run_times import note_duration, see_progress
from tocsin.core.runs import see_run, was_rerun
from tocsin.core.subject import Kind
from tocsin.core.trouble import Trouble
from tocsin.core.turn import Turn
from tocsin.core.twins import failures_of_instance
from tocsin.core.watching import take_declaration


def take_report(turn: Turn, event: Event) -> None:
    check_set_up(turn, event)
    if event.expect is not None:
        take_declaration(turn, turn.state.dags[dag_key(event)], event.expect)
    if event.type is EventType.SLA_MISSED:
        if new := _keep(turn, event, fact_of(event)):
            take_miss(turn, event, new[0])
        return
    run = see_progress(turn, event, see_run(turn, event))
    if event.type is EventType.RUN_STARTED:
        turn.note(Reason.IMPORTED if event.imported else Reason.STARTED, "The run has started.")
        return
    if event.type in SUCCESSES and event.map_index < 0:
        meet_expectations(turn, event, run)
    _take_failed_tasks(turn, event, run)
    if new := _keep(turn, event, fact_of(event, run), run):
        _take_outcome(turn, event, *new, run)


def _take_failed_tasks(turn: Turn, end: Event, run: Run) -> None:
    """A task that is killed reports nothing, and only its run's end names it."""
    for task in end.failed_tasks:
        event = replace(
            end,
            type=EventType.TASK_FAILED,
            task_id=task.task_id,
            map_index=task.map_index,
            try_number=task.try_number,
            team=task.team or end.team,
            severity=task.severity or end.severity,
            started_at=None,
            error=None,
            reason=None,
            failed_tasks=(),
        )
        fact = replace(fact_of(event, run), listed=True)
        if not _is_known(turn, event, fact) and (new := _keep(turn, event, fact, run)):
            _take_outcome(turn, event, *new, run)


def _is_known(turn: Turn, event: Event, listed: Fact) -> bool:
    """With no try, a rerun that was killed looks like an uncleared task. An open alert covers both."""
    instance = turn.state.instances.get(instance_key(event))
    if instance is None:
        return False
    if listed.try_number is None and instance.facts[-1].type is EventType.TASK_FAILED:
        failures = failures_of_instance(turn, task_key(event), instance.run, event.map_index)
        if any(failure.kind is Kind.FAILED for failure in failures):
            return True
    return original_of(listed, instance.facts) is not None


def _keep(turn: Turn, event: Event, fact: Fact, run: Run | None = None) -> tuple[Fact, Instance] | None:
    """Store the fact with its instance, and give both unless it is a mere copy."""
    instance = turn.state.instances.get(instance_key(event)) or _new_instance(event, run)
    fact = after_earlier_tries(fact, instance.facts, turn.now)
    original = original_of(fact, instance.facts)
    if original and event.type in RUN_TYPES and was_rerun(turn, event, since=original.at):
        original = None
    is_copy = original is not None and not _says_more(fact, original)
    if original:
        fact = with_detail(original, fact)
    if fact != original:
        instance = turn.state.instances.put(replace(instance, facts=with_fact(instance.facts, fact)))
    if not is_copy:
        return fact, instance
    turn.note(Reason.DUPLICATE, f"A copy of event {fact.seq}, so it counts once.")
    if fact != original:
        revise_failures(turn, event, instance)
    return None


def _says_more(copy: Fact, original: Fact) -> bool:
    if original.imported:
        return not copy.imported
    return copy.type in FAILURES and is_graver(copy, original)


def _new_instance(event: Event, run: Run | None) -> Instance:
    of_task = event.type in TASK_TYPES
    return Instance(
        key=instance_key(event),
        run=run_key(event),
        run_id=event.run_id,
        run_due=run.order.due if run and of_task else None,
        task=task_key(event) if of_task else None,
        task_id=event.task_id,
        map_index=event.map_index,
    )


def _take_outcome(turn: Turn, event: Event, fact: Fact, instance: Instance, run: Run) -> None:
    if event.type in SUCCESSES:
        remember_success(turn, event, fact, run)
    if event.type is EventType.RUN_SUCCEEDED:
        note_duration(turn, event, run)
    if event.type in RUN_TYPES:
        see_run_end(turn, event, run)
    if event.imported:
        turn.note(Reason.IMPORTED, "It is from the past, so nobody is told.")
        return
    if event.type in RUN_TYPES:
        end_warnings_of_run(turn, event)
    end_warning(
        turn, event, instance, Ending.RETRY_WORKED if event.type in SUCCESSES else Ending.FAILED_FOR_GOOD
    )

    if event.type in SUCCESSES:
        mend(turn, event, fact, instance.facts, run)
        if event.map_index >= 0:
            see_index_succeed(turn, event, run)
        if turn.rules.keep_digests:
            tally_retried_success(turn, event, round_of(fact, instance.facts))
        if not turn.notes:
            turn.note(Reason.SUCCESS, "A success that mends nothing.")
    elif not fact.final:
        take_retry(turn, event, instance)
        if not turn.notes:
            turn.note(Reason.RETRY, "Airflow will try again, so nobody is told. The error is kept.")
        if newer_outcome(fact, instance.facts):
            revise_failures(turn, event, instance)
    elif newer := newer_outcome(fact, instance.facts):
        outcome = "succeeded" if newer.type in SUCCESSES else "failed again"
        turn.note(Reason.OUTDATED, f"It has since {outcome} (event {newer.seq}), so this is only history.")
    elif event.type is EventType.TASK_FAILED:
        _failed(turn, event, round_of(fact, instance.facts), run)
    elif not add_to_failed_tasks(turn, event, run, fact, instance.facts):
        _failed(turn, event, (fact,), run, remark_on(turn, event, run))


def _failed(turn: Turn, event: Event, attempts: tuple[Fact, ...], run: Run, remark: str = "") -> None:
    # A worker's clock may be slow, so only a success that is clearly later keeps this from notifying.
    after = event.at + CLOCK_SKEW
    is_mended = later_run_has_mended(turn, event, run, after) or has_vanished(turn, event, run, after)
    trouble = Trouble(
        kind=Kind.FAILED,
        event=event,
        attempts=attempts,
        run_order=run.order,
        remark=remark,
        mended_by=Ending.LATER_RUN if is_mended else None,
    )
    raise_alerts(turn, trouble)
