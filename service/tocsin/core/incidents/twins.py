"""One failure on several routes: its record in each route's alert, and the incidents that share it."""

from collections.abc import Sequence

from tocsin.core.context import Context
from tocsin.core.model.alerts import Alert, Failure
from tocsin.core.model.events import TeamLimit
from tocsin.core.model.incidents import Incident, Notifiable, Storm
from tocsin.core.model.keys import failure_key
from tocsin.core.model.record import Key, replace
from tocsin.core.model.subject import Kind
from tocsin.core.routing.team_limits import covers_alert
from tocsin.core.slices import SLICE


def incidents_in(context: Context, notifiable: Notifiable) -> list[Key]:
    """A storm's open incidents, or else the incident itself."""
    is_storm = isinstance(notifiable, Storm)
    return context.incidents.keys("open_storm", notifiable.key) if is_storm else [notifiable.key]


def open_alert_keys(context: Context, incident: Notifiable) -> list[Key]:
    return context.alerts.keys("open_incident", *incidents_in(context, incident))


def open_failure_keys(context: Context, incident: Notifiable) -> list[Key]:
    return context.failures.open_in(*open_alert_keys(context, incident))


def with_twins(context: Context, failures: Sequence[Failure], teams: TeamLimit) -> list[Failure]:
    """These, and the open records of the same attempts on other routes, as far as they are those teams'."""
    alerts = {alert.key: alert for alert in context.alerts.each([failure.alert for failure in failures])}
    context.alerts.load("open_task", (alert.task for alert in alerts.values()))
    wanted = {
        failure_key(alert.key, failure.run, failure.map_index)
        for failure in failures
        for alert in context.alerts.find("open_task", alerts[failure.alert].task)
        if covers_alert(teams, alert.subject) and not _are_of_two_teams(context, alert, alerts[failure.alert])
    }
    seen = {(each.run, each.history, each.kind, each.attempts[-1].seq) for each in failures}
    return [
        each
        for each in context.failures.each(sorted(wanted))
        if not each.ending and (each.run, each.history, each.kind, each.attempts[-1].seq) in seen
    ]


def _are_of_two_teams(context: Context, one: Alert, other: Alert) -> bool:
    """Each may expect the same work, and then has a miss of its own."""
    team_of = context.rules.team_of
    return one.kind in (Kind.LATE, Kind.AT_RISK) and team_of(one.subject) is not team_of(other.subject)


def note_twins(context: Context, sharing: Sequence[int], opened: Sequence[int]) -> None:
    """These incidents have just taken one failure."""
    incidents = context.incidents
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


def followers_of(context: Context, whole: Notifiable) -> list[Incident]:
    """The incidents that have had no failure but this one's. Of a storm: the first of its open ones."""
    if not isinstance(whole, Incident):
        return list(context.incidents.each(incidents_in(context, whole)[:SLICE]))
    family = {whole.key, *whole.twins}
    unsearched = set(family)
    while unsearched:
        unsearched = {int(key) for key in context.incidents.keys("part_of", *unsearched)} - family
        family |= unsearched
    return [each for each in context.incidents.each(sorted(family)) if whole.key in each.twins]
