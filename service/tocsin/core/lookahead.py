"""Reading in a few queries what a batch of events would look up one by one. A wrong guess only costs time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

from tocsin.core.causes import Cause, cause_of
from tocsin.core.dependencies.explanations import own_misses_of
from tocsin.core.incidents.flapping import recoveries_key
from tocsin.core.model.alerts import Alert
from tocsin.core.model.events import FAILURES, SUCCESSES, Event, Report, RunEnded, TaskRetrying
from tocsin.core.model.incidents import MOST_DAGS
from tocsin.core.model.keys import (
    alert_key,
    dag_key,
    failure_key,
    history_key,
    incident_dag_key,
    instance_key,
    key_of_names,
    run_key,
    task_key,
)
from tocsin.core.model.record import LAST_INCIDENT, SILENCES_MARK
from tocsin.core.model.subject import Kind
from tocsin.core.routing.pending_alerts import group_key
from tocsin.core.slices import FEW
from tocsin.core.state import State

_FEW_FAILURES = 20


def load_ahead(state: State, events: Sequence[Event]) -> None:
    reports = [event for event in events if isinstance(event, Report)]
    finals = [each for each in reports if not isinstance(each, TaskRetrying)]
    failures = [(each, cause_of(each.error)) for each in finals if each.type in FAILURES]
    _by_their_own_keys(state, reports, finals)
    _by_the_keys_of_failures(state, failures)
    dags = [*state.dags.each([*{*map(dag_key, reports)}])]
    state.deadlines.expect("recurring", (dag.key for dag in dags if dag.schedule))
    _for_the_graph(state, {dag.key for dag in dags if dag.has_edges}, reports)
    _for_failures(state, failures)
    _for_successes(state, [event for event in finals if event.type in SUCCESSES])


def _by_their_own_keys(state: State, reports: Sequence[Report], finals: Sequence[Report]) -> None:
    state.deployments.expect("key", map(key_of_names, {each.deployment for each in reports}))
    state.dags.expect("key", map(dag_key, reports))
    state.deadlines.expect("recurring", map(dag_key, finals))
    state.runs.expect("key", runs := {*map(run_key, reports)})
    if len(reports) > FEW:
        state.deadlines.expect("run", runs)
    state.instances.expect("key", map(instance_key, reports))
    state.task_histories.expect("key", map(history_key, finals))
    state.alerts.expect("open_task", map(task_key, finals))
    state.alerts.expect("open_dag", (dag_key(each) for each in reports if isinstance(each, RunEnded)))


def _by_the_keys_of_failures(state: State, failures: Sequence[tuple[Report, Cause]]) -> None:
    if failing := {dag_key(event) for event, _ in failures}:
        state.counters.expect("key", (LAST_INCIDENT, SILENCES_MARK))
        state.edges.expect("awaited", failing)
        state.unexplained.expect("dag", (*failing, *map(own_misses_of, failing)))
        state.groups.expect("key", starmap(_group_key, failures))


def _group_key(failure: Report, cause: Cause) -> str:
    return group_key(failure.deployment, Kind.FAILED, failure.dag_id, cause)


def _for_the_graph(state: State, with_edges: set[str], reports: Sequence[Report]) -> None:
    if with_edges:
        state.impacts.expect("open_dag", with_edges)
        stating = (each for each in reports if (each.waits_for, each.consumes, each.produces) != (None,) * 3)
        state.edges.expect("dag", with_edges.intersection(map(dag_key, stating)))


def _for_failures(state: State, failures: Sequence[tuple[Report, Cause]]) -> None:
    state.failures.expect("key", _own_failures(state, [event for event, _ in failures]))
    incident_ids, firsts, recoveries, joining = [], [], [], []
    for event, cause in failures:
        alerts = state.alerts.find("open_task", task_key(event))
        incident_ids += [alert.incident_id for alert in alerts]
        recoveries += _recoveries(each for each in alerts if not each.open_failures)
        if not alerts:
            firsts.append(event)
            group = state.groups.get(_group_key(event, cause))
            for route, number in group.incidents.items() if group else ():
                incident_ids.append(number)
                recoveries.append(recoveries_key(route, task_key(event), Kind.FAILED))
                joining.append(alert_key(number, route, Kind.FAILED, event.dag_id, event.task_id, cause.key))
    state.recoveries.expect("key", recoveries)
    state.alerts.expect("key", joining)
    state.incidents.expect("key", incident_ids)
    wide = [each for each in state.incidents.each([*{*incident_ids}]) if len(each.dag_ids) >= MOST_DAGS]
    state.incident_dags.expect(
        "key", (incident_dag_key(each.key, event.dag_id) for each in wide[:FEW] for event in firsts)
    )


def _recoveries(alerts: Iterable[Alert]) -> list[str]:
    return [recoveries_key(alert.route, alert.task, alert.kind) for alert in alerts]


def _own_failures(state: State, events: Sequence[Report]) -> Iterator[str]:
    for event in events:
        for alert in state.alerts.find("open_task", task_key(event)):
            yield failure_key(alert.key, run_key(event), event.map_index)


def _for_successes(state: State, successes: Sequence[Report]) -> None:
    events = [each for each in successes if state.alerts.find("open_task", task_key(each))]
    histories = {
        history_key(event)
        for event in events
        if (alerts := state.alerts.find("open_task", task_key(event)))
        and all(alert.open_failures <= _FEW_FAILURES or alert.mapped for alert in alerts)
    }
    state.failures.expect("open_history", histories)
    failing = (alert for event in events for alert in state.alerts.find("open_task", task_key(event)))
    state.recoveries.expect("key", _recoveries(failing))
    state.failures.expect("key", _own_failures(state, events))
    failures = [failure for history in histories for failure in state.failures.find("open_history", history)]
    state.incidents.expect("key", (failure.incident_id for failure in failures))
