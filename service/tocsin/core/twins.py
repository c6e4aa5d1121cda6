"""One failure on several routes: its record in each route's alert, and the incidents that share it."""

from collections.abc import Sequence

from msgspec.structs import replace

from tocsin.core.keys import failure_key
from tocsin.core.records import Failure, Incident, Key
from tocsin.core.slices import SLICE
from tocsin.core.subject import Kind
from tocsin.core.turn import Turn


def failures_of_instance(turn: Turn, task: str, run: str, map_index: int) -> list[Failure]:
    """The open ones, of every kind and route."""
    keys = [failure_key(alert.key, run, map_index) for alert in turn.state.alerts.find("open_task", task)]
    return [failure for failure in turn.state.failures.each(keys) if not failure.ending]


def open_alert_keys(turn: Turn, incident: Incident) -> list[Key]:
    """Of a storm: those of its incidents."""
    is_storm = incident.kind is Kind.STORM
    members = turn.state.incidents.keys("open_storm", incident.key) if is_storm else [incident.key]
    return turn.state.alerts.keys("open_incident", *members)


def own_alert_keys(turn: Turn, incident: Incident) -> list[Key]:
    """Without those of the dependents that wait in it."""
    keys = turn.state.alerts.keys("open_incident", incident.key)
    return (
        [each.key for each in turn.state.alerts.each(keys) if not each.guest] if incident.has_guests else keys
    )


def open_failure_keys(turn: Turn, incident: Incident) -> list[Key]:
    return turn.state.failures.keys("open_alert", *open_alert_keys(turn, incident))


def with_twins(turn: Turn, failures: Sequence[Failure]) -> list[Failure]:
    """These, and the open records of the same attempts on other routes."""
    state = turn.state
    tasks = {alert.key: alert.task for alert in state.alerts.each([failure.alert for failure in failures])}
    state.alerts.load("open_task", tasks.values())
    wanted = {
        failure_key(alert.key, failure.run, failure.map_index)
        for failure in failures
        for alert in state.alerts.find("open_task", tasks[failure.alert])
    }
    seen = {(each.run, each.lane, each.kind, each.attempts[-1].seq) for each in failures}
    return [
        each
        for each in state.failures.each(sorted(wanted))
        if not each.ending and (each.run, each.lane, each.kind, each.attempts[-1].seq) in seen
    ]


def note_twins(turn: Turn, sharing: Sequence[int], opened: Sequence[int]) -> None:
    """These incidents have just taken one failure."""
    incidents = turn.state.incidents
    changed: set[int] = set()
    for incident in incidents.each(sharing):
        possible = sharing if incident.key in opened else incident.twins
        twins = tuple(key for key in possible if key in sharing and key != incident.key)
        if twins != incident.twins:
            incidents.put(replace(incident, twins=twins))
            changed.update((incident.key, *incident.twins))
    for incident in incidents.each(sorted(changed)):
        wholes = [
            twin.key
            for twin in incidents.each(incident.twins)
            if incident.key not in twin.twins or twin.key < incident.key
        ]
        if (whole := min(wholes, default=None)) != incident.part_of:
            incidents.put(replace(incident, part_of=whole))


def followers_of(turn: Turn, whole: Incident) -> list[Incident]:
    """The incidents that have had no failure but this one's. Of a storm: the first of its open ones."""
    if whole.kind is Kind.STORM:
        return list(turn.state.incidents.each(turn.state.incidents.keys("open_storm", whole.key)[:SLICE]))
    family = {whole.key, *whole.twins}
    unsearched = set(family)
    while unsearched:
        unsearched = {int(key) for key in turn.state.incidents.keys("part_of", *unsearched)} - family
        family |= unsearched
    return [each for each in turn.state.incidents.each(sorted(family)) if whole.key in each.twins]
