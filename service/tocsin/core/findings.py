"""What the reader of Airflow's API finds beside outcomes: the end of a log, and work that is gone."""

from msgspec.structs import replace

from tocsin.core.decisions import Reason
from tocsin.core.ending import end_alert, end_all
from tocsin.core.events import SUCCESSES, Event
from tocsin.core.expectations import NOTHING_DECLARED
from tocsin.core.facts import with_fact
from tocsin.core.keys import dag_key, instance_key, task_key
from tocsin.core.records import Ending, Findings
from tocsin.core.revising import revise_failures
from tocsin.core.subject import Kind
from tocsin.core.turn import Turn
from tocsin.core.watching import take_declaration
from tocsin.core.wording import one_line

_MOST_OF_A_LINE = 500


def take_inspection(turn: Turn, event: Event) -> None:
    instance = turn.state.instances.get(instance_key(event))
    failed = [fact for fact in (instance.facts if instance else ()) if fact.type not in SUCCESSES]
    attempt = next((fact for fact in reversed(failed) if fact.try_number in (event.try_number, None)), None)
    if instance is None or attempt is None:
        turn.note(Reason.NO_CHANGE, "No such failed attempt is known.")
        return
    line = one_line(str(event.error), _MOST_OF_A_LINE) if event.error else None
    findings = Findings(seq=event.seq, log_error=line, blocks=event.blocks)
    attempt = replace(attempt, findings=findings, reason=attempt.reason or event.reason)
    instance = turn.state.instances.put(replace(instance, facts=with_fact(instance.facts, attempt)))
    revise_failures(turn, event, instance)
    turn.note(Reason.INSPECTED, f"Added what Airflow shows of it to event {attempt.seq}.")


def take_removal(turn: Turn, event: Event) -> None:
    """What the rules still expect stays late."""
    if event.task_id is None and (dag := turn.state.dags.get(dag_key(event))):
        take_declaration(turn, dag, NOTHING_DECLARED, Ending.REMOVED)
    index, key = ("open_task", task_key(event)) if event.task_id else ("open_dag", dag_key(event))
    alerts = [alert for alert in turn.state.alerts.find(index, key) if alert.kind is not Kind.BROKEN]
    for alert in alerts:
        if not alert.open_failures:
            end_alert(turn, alert, Ending.REMOVED)
    end_all(turn, alerts, Ending.REMOVED)
    if not turn.notes:
        turn.note(Reason.NO_CHANGE, "No alert was open for it.")
