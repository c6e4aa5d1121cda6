"""An incident as it is now: what failed, why, and how far it reaches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, Select, bindparam, distinct, func, select

from tocsin.core.model.alerts import VERBS, Alert, Ending, Failure
from tocsin.core.model.incidents import (
    MOST_DAGS,
    Digest,
    Incident,
    IncidentLink,
    IncidentState,
    LinkType,
    Notifiable,
    Storm,
)
from tocsin.core.model.keys import key_of
from tocsin.core.model.subject import Kind
from tocsin.core.routing.pending_alerts import BLOCKED_BY
from tocsin.core.wording import counted
from tocsin.history.diagnoses import attempt_views, diagnosis_of, shown_failure
from tocsin.history.impact import impact_of
from tocsin.history.incident_dags import paused_among
from tocsin.history.views.incidents import (
    AlertView,
    IncidentReport,
    IncidentSummary,
    LinkedIncident,
    LinkView,
)
from tocsin.store import tables
from tocsin.store.records import RecordStore

MOST_NAMED = 8
MOST_MEMBERS = 18
MOST_LINKED = 20
MOST_LINKS = 100
_LINK, _OTHER = tables.links.c, tables.incidents.c
_OPEN_FIRST = _OTHER.urgency.is_(None), _LINK.type == LinkType.CAUSES, _LINK.other_id
_RANKED = (
    select(*_LINK, func.row_number().over(partition_by=_LINK.incident_id, order_by=_OPEN_FIRST).label("rank"))
    .where(_OTHER.key == _LINK.other_id, _LINK.incident_id.in_(bindparam("ids", expanding=True)))
    .subquery()
)
_FIRST_LINKS = select(_RANKED).where(_RANKED.c.rank <= MOST_LINKS).order_by(_RANKED.c.rank)
_ALERT = tables.alerts.c
_ALERTS = (
    select(_ALERT.body)
    .where(_ALERT.incident_id == bindparam("incident"), _ALERT.failures > 0)
    .order_by(_ALERT.open_incident.is_(None), *_ALERT["opened_at", "dag_id", "task_id", "key"])
)
_FIRST_ALERTS = _ALERTS.limit(bindparam("most"))
# Where enough are open, these give the same, and an index spares them the sorting.
_FIRST_OPEN_ALERTS = (
    select(_ALERT.body)
    .where(_ALERT.open_incident == bindparam("incident"), _ALERT.failures > 0)
    .order_by(*_ALERT["opened_at", "dag_id", "task_id", "key"])
    .limit(bindparam("most"))
)
_FIRST_OPEN_MEMBERS = (
    select(_OTHER.body)
    .where(_OTHER.open_storm == bindparam("storm"))
    .order_by(_OTHER.key)
    .limit(bindparam("most"))
)


def alerts_of(incident: Notifiable) -> Select[str]:
    return _ALERTS.params(incident=incident.key)


def members_of(storm: Notifiable) -> Select[str]:
    column = tables.incidents.c
    own = select(column.body).where(column.storm_id == storm.key)
    return own.order_by(column.open_storm.is_(None), column.key)


def links_of(connection: Connection, incident: Notifiable) -> list[LinkView]:
    """All of them, with each other incident once."""
    query = select(_LINK.type, _LINK.other_id).where(
        _OTHER.key == _LINK.other_id, _LINK.incident_id == incident.key
    )
    rows = connection.execute(query.order_by(*_OPEN_FIRST))
    return _each_once([LinkView(type=kind, incident_id=other) for kind, other in rows])


def summaries_of(connection: Connection, found: Sequence[Notifiable], url: str) -> list[IncidentSummary]:
    """Each with its first links, those to open incidents ahead of the others."""
    views = defaultdict(list)
    for row in connection.execute(_FIRST_LINKS, {"ids": [each.key for each in found]}):
        views[row.incident_id].append(LinkView(type=row.type, incident_id=row.other_id))
    return [summary_of(each, url, views[each.key]) for each in found]


def summary_of(incident: Notifiable, url: str, links: Sequence[LinkView] = ()) -> IncidentSummary:
    """The API gives storms and digests in the shape of an incident."""
    headline, cause, counts = "", "", {}
    match incident:
        case Incident():
            headline, cause = _headline(incident), incident.cause
            counts = {"task_count": _task_count(incident)}
        case Storm(incident_count=count):
            headline = f"Storm on route {incident.route}: {counted(count, 'more incident')}"
            counts = {"alert_count": count, "task_count": count, "open_alerts": incident.open_incidents}
        case Digest():
            headline, cause = f"{incident.title} of route {incident.route}", incident.totals
    if incident.resolved:  # The alerts of a large one follow it in slices.
        counts["open_alerts"] = 0
    return IncidentSummary.of(
        incident,
        id=incident.key,
        title=_title(headline, cause),
        headline=headline,
        cause=cause,
        pings=incident.notifications,
        told_at=incident.notified_at,
        url=f"{url}/incidents/{incident.key}",
        links=links,
        **counts,
    )


def _title(headline: str, cause: str) -> str:
    if headline.endswith(VERBS[Kind.BLOCKED]) and cause.startswith(BLOCKED_BY):
        return f"{headline} by {cause.removeprefix(BLOCKED_BY)}"
    return f"{headline}: {cause}" if cause else headline


def _task_count(incident: Incident) -> int:
    """A run beside its failed task is not one more."""
    return incident.alert_count - incident.run_alerts or incident.alert_count


def _headline(incident: Incident) -> str:
    if incident.kind is Kind.BROKEN and incident.alert_count > 1:
        return f"{incident.subject} is broken, with {counted(incident.alert_count - 1, 'more alert')}"
    one, many = ("is flapping", "failed, some flapping") if incident.flapping else VERBS[incident.kind]
    tasks = _task_count(incident)
    if incident.kind in (Kind.BLOCKED, Kind.AT_RISK) and tasks > 1:
        return f"{incident.subject} and {tasks - 1:,} more {many}"
    if incident.dag_count > 1 and tasks > 1:
        return f"{counted(tasks, 'task')} in {incident.dag_count:,} DAGs {many}"
    if tasks > 1:
        return f"{incident.subject} and {counted(tasks - 1, 'more task')} {many}"
    if incident.alert_count > 1:
        return f"{incident.subject} and its run {many}"
    return f"{incident.subject} {one}"


def report_on(connection: Connection, incident: Notifiable, url: str, most_alerts: int) -> IncidentReport:
    store, [summary] = RecordStore(connection), summaries_of(connection, [incident], url)
    if not isinstance(incident, Incident):
        most = max(most_alerts, MOST_MEMBERS)
        members = store.query(Incident, _FIRST_OPEN_MEMBERS, storm=incident.key, most=most)
        if len(members) < most:
            members = store.query(Incident, members_of(incident).limit(most))
        return IncidentReport.of(incident, summary, members=summaries_of(connection, members, url))
    first = _FIRST_OPEN_ALERTS if incident.open_alerts >= most_alerts else _FIRST_ALERTS
    alerts = store.query(Alert, first, incident=incident.key, most=most_alerts)
    lead, failure = diagnosed(store, incident, alerts)
    diagnosis = diagnosis_of(store, lead, failure, url)
    left_failed, left_failed_count = runs_left_failed(connection, incident, 0, MOST_NAMED)
    linked = list(linked_incidents(store, incident, _each_once(summary.links)[:MOST_LINKED], url))
    return IncidentReport.of(
        summary,
        # So that the title is of the very attempt that the rest shows.
        title=_title(summary.headline, diagnosis.cause),
        cause=diagnosis.cause,
        news=incident.news if incident.state is IncidentState.OPEN else "",
        linked=linked,
        page_waits=incident.notified_at is not None and any(each.waits_for_root for each in alerts),
        impact=impact_of(connection, incident, linked, most_alerts),
        paused=paused_among(
            connection,
            incident.deployment,
            {*incident.dag_ids[:MOST_DAGS], *(each.dag_id for each in alerts)},
        ),
        diagnosis=diagnosis,
        alerts=alert_views(connection, incident, alerts, lead),
        attempts=attempt_views(failure),
        runs_left_failed=left_failed,
        runs_left_failed_count=left_failed_count,
    )


def _each_once(links: Sequence[LinkView]) -> list[LinkView]:
    """That one blocks the other says more than that they share a cause."""
    by_id = {link.incident_id: link for link in links}
    by_id |= {link.incident_id: link for link in links if link.type is not LinkType.SAME_CAUSE}
    return list(by_id.values())


def linked_incidents(
    store: RecordStore, incident: Incident, links: Sequence[LinkView], url: str
) -> Iterator[LinkedIncident]:
    others = {each.key: each for each in store.fetch(Incident, "key", [link.incident_id for link in links])}
    upstream = [key_of(incident.key, LinkType.CAUSED_BY, key) for key in others]
    names = {each.other_id: each.name for each in store.fetch(IncidentLink, "key", upstream)}
    for link in links:
        if other := others.get(link.incident_id):
            name, held = names.get(other.key) or other.subject, other.notified_at is None
            yield LinkedIncident.of(other, summary_of(other, url), link, name=name, held=held)


def diagnosed(store: RecordStore, incident: Incident, alerts: Sequence[Alert] = ()) -> tuple[Alert, Failure]:
    """What the last notification was about, unless that has recovered and something else has not."""
    lead = {alert.key: alert for alert in alerts}.get(incident.lead) or store.get(Alert, incident.lead)
    if lead is None or (lead.ending and not incident.resolved):
        lead, *_ = alerts or store.query(Alert, alerts_of(incident).limit(1))
    return lead, shown_failure(store, lead)


def alert_views(
    connection: Connection, incident: Incident, alerts: list[Alert], lead: Alert
) -> list[AlertView]:
    column = tables.failures.c
    of_incident = column.incident_id == incident.key
    spreads = {}
    if wide := [alert.key for alert in alerts if alert.mapped and alert.failures > 1]:
        counts = select(column.alert, *(func.count(distinct(each)) for each in column["run_id", "map_index"]))
        rows = connection.execute(counts.where(of_incident, column.alert.in_(wide)).group_by(column.alert))
        spreads = {key: (runs, indexes) for key, runs, indexes in rows}
    views = []
    for index, alert in enumerate(alerts):
        runs, indexes = spreads.get(alert.key, (alert.failures, 1))
        named: list[int] = []
        if alert.mapped and index < MOST_NAMED:
            first = select(column.map_index).distinct().where(of_incident, column.alert == alert.key)
            named = list(connection.scalars(first.order_by(column.map_index).limit(MOST_NAMED)))
        derived = {
            "team": alert.subject.text("team"),
            "owner": alert.subject.text("owner"),
            "quiet": alert.hold and alert.hold.quiet.text,
            "held_by": alert.hold and alert.hold.quiet.reason,
            "other_cause": None if alert.cause in ("", lead.cause) else alert.title,
            "run_count": runs or alert.failures,
            "map_index_count": indexes if alert.mapped else 0,
            "map_indexes": named,
        }
        if incident.resolved and not alert.ending:
            derived |= {"ending": incident.ending, "open_failures": 0}
        views.append(AlertView.of(alert, **derived))
    return views


def runs_left_failed(
    connection: Connection, incident: Incident, start: int, most: int
) -> tuple[list[str], int]:
    if not incident.resolved:
        return [], 0
    failures, alerts = tables.failures.c, tables.alerts.c
    runs = (
        select(alerts.dag_id, failures.run_id)
        .join_from(tables.failures, tables.alerts, failures.alert == alerts.key)
        .where(
            failures.incident_id == incident.key, failures.ending.in_((Ending.LATER_RUN, Ending.INDEX_GONE))
        )
        .distinct()
    )
    first = connection.execute(runs.order_by(alerts.dag_id, failures.run_id).offset(start).limit(most))
    names = [f"{dag_id} {run_id}" if len(incident.dag_ids) > 1 else run_id for dag_id, run_id in first]
    if len(names) < most and not start:
        return names, len(names)
    return names, connection.execute(select(func.count()).select_from(runs.subquery())).scalar_one()
