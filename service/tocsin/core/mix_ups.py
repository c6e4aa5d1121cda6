"""Mistakes in naming deployments, which would have one Airflow's success end another's failure."""

from datetime import timedelta

from msgspec.structs import replace

from tocsin.core.deployments import SHARED_NAME, base_url_of
from tocsin.core.events import Error, Event, EventType
from tocsin.core.faults import end_fault, take_fault
from tocsin.core.keys import instance_key, key_of
from tocsin.core.records import Deployment, TimerKind
from tocsin.core.turn import Turn
from tocsin.core.wording import listed

FIXED_AFTER = timedelta(days=2)
_RAISED_EVERY = timedelta(hours=1)
_MOST_BASE_URLS = 5


def check_set_up(turn: Turn, event: Event) -> None:
    if event.imported:
        return
    if not event.source:
        _check_base_url(turn, event)
    elif other := _clients_deployment(turn, event):
        text = (
            f'Source {event.source} reads as deployment "{event.deployment}" an Airflow whose client reports '
            f'as "{other}", so each failure notifies twice. Set `deployment: {other}` on the source.'
        )
        _raise(turn, event, f"The deployment of source {event.source}", text)


def _check_base_url(turn: Turn, event: Event) -> None:
    """A change of address is no mistake. A change back is."""
    if (base_url := base_url_of(event.log_url)) is None:
        return
    known = _deployment(turn, event.deployment)
    if known.base_urls[-1:] == (base_url,) or (base_url in known.base_urls and event.at < known.changed_at):
        return
    others = [each for each in known.base_urls if each != base_url]
    base_urls = (*others, base_url)[-_MOST_BASE_URLS:]
    turn.state.deployments.put(replace(known, base_urls=base_urls, changed_at=event.at))
    if base_url in known.base_urls:
        text = (
            f"The Airflows at {listed(sorted(base_urls[-2:]))} both report as deployment "
            f'"{event.deployment}", so their runs are confused. Give each its own TOCSIN_DEPLOYMENT.'
        )
        _raise(turn, event, SHARED_NAME, text)


def _clients_deployment(turn: Turn, read: Event) -> str | None:
    """Another deployment whose client has reported this very start, or links to this very Airflow."""
    state, base_url = turn.state, base_url_of(read.log_url)
    if base_url in _deployment(turn, read.deployment).base_urls:
        return None
    for dag in state.dags.find("dag_id", read.dag_id):
        if dag.deployment == read.deployment:
            continue
        there = replace(read, deployment=dag.deployment)
        instance = state.instances.get(instance_key(there))
        posted = [fact for fact in (instance.facts if instance else ()) if not fact.read]
        if base_url in _deployment(turn, dag.deployment).base_urls or any(
            read.started_at and fact.started_at == read.started_at and fact.try_number == read.try_number
            for fact in posted
        ):
            return dag.deployment
    return None


def _deployment(turn: Turn, name: str) -> Deployment:
    return turn.state.deployments.get(key := key_of(name)) or Deployment(key=key)


def _raise(turn: Turn, event: Event, mistake: str, text: str) -> None:
    known = _deployment(turn, event.deployment)
    if mistake in known.mistakes and turn.now - known.mistakes[mistake] < _RAISED_EVERY:
        return
    known = turn.state.deployments.put(replace(known, mistakes={**known.mistakes, mistake: turn.now}))
    turn.state.set_timer(TimerKind.MIX_UP, event.deployment, min(known.mistakes.values()) + FIXED_AFTER)
    take_fault(turn, replace(_fault(turn, event.deployment, mistake), error=Error(message=text)))


def end_mix_ups(turn: Turn, deployment: str) -> None:
    known = _deployment(turn, deployment)
    left = {mistake: at for mistake, at in known.mistakes.items() if turn.now - at < FIXED_AFTER}
    turn.state.deployments.put(replace(known, mistakes=left))
    for mistake in sorted(known.mistakes.keys() - left.keys()):
        end_fault(turn, _fault(turn, deployment, mistake))
    if left:
        turn.state.set_timer(TimerKind.MIX_UP, deployment, min(left.values()) + FIXED_AFTER)


def _fault(turn: Turn, deployment: str, mistake: str) -> Event:
    return Event(
        type=EventType.AIRFLOW_BROKEN,
        at=turn.now,
        arrived_at=turn.now,
        deployment=deployment,
        task_id=mistake,
    )
