"""What is broken now: a row for each cause, and what has lately been resolved."""

from collections import Counter
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, exists, func, select

from tocsin.core.model.alerts import Ending
from tocsin.core.model.incidents import Incident, IncidentState, Notifiable
from tocsin.core.model.record import replace
from tocsin.core.model.severity import Severity
from tocsin.core.model.subject import Kind
from tocsin.history.incident_dags import with_all_dags
from tocsin.history.incident_lists import rows_of
from tocsin.history.open_causes import OpenCause, open_causes, weight, wholes
from tocsin.history.reports import summary_of
from tocsin.history.sections import Sections, Start, Starts
from tocsin.history.teams import of_team
from tocsin.history.views.base import Part
from tocsin.history.views.incidents import IncidentSummary
from tocsin.history.views.notifications import IncidentStatus, worst_first
from tocsin.history.views.now import CauseRow, NowView, Target
from tocsin.store.records import RecordStore
from tocsin.store.tables import alerts, deliveries, incident_teams, incidents

MOST_ROWS = 50
MOST_WITHIN = 5
MOST_RESOLVED = 5
_SIZES = {"rows": MOST_ROWS, "incidents": 100}
_REACH = {"headline", "dag_ids", "dag_count", "alert_count", "task_count", "open_alerts"}
_STORM = incidents.alias("storm").c
_ENDED_WITH_STORM = exists().where(_STORM.key == incidents.c.storm_id, _STORM.resolved_at.is_not(None))
# Such a warning has made way for the incident that it warned of.
_CAME_TRUE = incidents.c.ending.in_((Ending.MISSED, Ending.FAILED_FOR_GOOD))
_REFUSED = select(deliveries.c.incident_id).where(deliveries.c.failing_since.is_not(None))
_RESOLVED = (
    select(incidents.c.body)
    .where(incidents.c.resolved_at.is_not(None), incidents.c.kind != Kind.DIGEST)
    # The `coalesce` keeps the database from choosing that column's index.
    .where(func.coalesce(incidents.c.part_of, 0) == 0, ~_CAME_TRUE, ~_ENDED_WITH_STORM)
    .order_by(incidents.c.resolved_at.desc(), incidents.c.key.desc())
)


class NowStarts(Starts):
    rows_from: Start = 0
    resolved_from: Start = 0
    incidents_from: Start = 0


def open_rows(connection: Connection, url: str, starts: NowStarts, team: str | None = None) -> NowView:
    (causes, elsewhere), sections = open_causes(connection, team), Sections(starts, _SIZES)
    shown = sections.cut("rows", causes)
    ordered = [_in_order(cause) for cause in shown]
    refused = set(connection.scalars(_REFUSED))
    wanted = {each.key: each for cause in ordered for each in _named(cause, refused)}
    summaries = {each.id: each for each in rows_of(connection, list(wanted.values()), url, with_links=False)}
    return NowView(
        rows=[_row(connection, cause, summaries, url) for cause in ordered],
        part=sections.parts["rows"],
        counts=Counter(list(Severity)[cause.urgency] for cause in causes),
        elsewhere=elsewhere,
    )


def row_with(
    connection: Connection, incident_id: int, url: str, starts: NowStarts, team: str | None = None
) -> tuple[list[IncidentSummary], Part]:
    """Every incident of the row that has this one. None, once it is resolved."""
    rows, _ = open_causes(connection, team)
    causes = (each for each in rows if incident_id in {one.key for one in each.everything})
    cause, sections = _in_order(next(causes, OpenCause([]))), Sections(starts, _SIZES)
    return rows_of(connection, sections.cut("incidents", cause.everything), url), sections.parts["incidents"]


def lately_resolved(
    connection: Connection, url: str, start: int = 0, team: str | None = None
) -> tuple[list[IncidentSummary], int | None]:
    """And where the next ones begin. What several routes shared, or a storm, is one of them."""
    size = MOST_ROWS if start else MOST_RESOLVED
    query = _RESOLVED
    if team:
        ended, key = incident_teams.c["resolved_at", "incident_id"]
        query = of_team(query, incidents.c.key, team).where(ended.is_not(None))
        query = query.order_by(None).order_by(ended.desc(), key.desc())
    found = RecordStore(connection).query(Notifiable, query.offset(start).limit(size + 1))
    return rows_of(connection, found[:size], url), start + size if found[size:] else None


def _in_order(cause: OpenCause) -> OpenCause:
    """What nobody has taken comes first, so that a row never looks taken while a part of it is not."""

    def ordered(listed: Sequence[Notifiable]) -> list[Notifiable]:
        whole = {each.key for each in wholes(listed)}
        return sorted(
            listed,
            key=lambda each: (each.key in whole, each.state is IncidentState.OPEN, weight(each)),
            reverse=True,
        )

    return OpenCause(ordered(cause.own), ordered(cause.in_storm), ordered(cause.blocked))


def _named(cause: OpenCause, refused: set[int]) -> list[Notifiable]:
    """Those that the row shows, and the first whose messages are refused."""
    failing = [each for each in (*cause.own, *cause.in_storm) if each.key in refused]
    lists = cause.own, wholes(cause.in_storm), wholes(cause.blocked), failing
    return [each for listed in lists for each in listed[:MOST_WITHIN]]


def _row(
    connection: Connection, cause: OpenCause, summaries: Mapping[int, IncidentSummary], url: str
) -> CauseRow:
    own, in_storm, blocked = wholes(cause.own), wholes(cause.in_storm), wholes(cause.blocked)
    together = summary_of(_as_one(connection, own), url)
    widest = max(in_storm, key=weight, default=None)
    within = [*cause.own, *in_storm] if cause.own[1:] else in_storm
    return CauseRow.of(
        summaries[own[0].key],
        **together.model_dump(include=_REACH),
        key=cause.key,
        delivery=_delivery(
            [summaries[each.key] for each in (*cause.own, *cause.in_storm) if each.key in summaries]
        ),
        severity=list(Severity)[max(each.severity.rank for each in (*cause.own, *cause.in_storm))],
        urgency=list(Severity)[cause.urgency],
        teams=sorted({team for each in (*cause.own, *cause.in_storm) for team in each.teams}),
        stands_for=[Target.of(each, id=each.key) for each in own],
        routes=sorted({each.route for each in cause.own}),
        widest=widest and summary_of(widest, url),
        within=[summaries[each.key] for each in within[:MOST_WITHIN]],
        within_count=len(within),
        blocked=[summaries[each.key] for each in blocked[:MOST_WITHIN]],
        blocked_count=len(blocked),
    )


def _delivery(listed: Sequence[IncidentSummary]) -> IncidentStatus:
    """One team's message that arrived must not hide another's that did not."""
    statuses = [each.delivery for each in listed if each.delivery]
    notifications = {(one.receiver, one.state): one for each in statuses for one in each.notifications}
    reached = any(each.reached for each in statuses)
    return IncidentStatus(reached=reached, notifications=worst_first(notifications.values()))


def _as_one(connection: Connection, own: Sequence[Notifiable]) -> Notifiable:
    """The first, with the reach of all. A task that two of them have counts once."""
    if len(own) == 1 or not isinstance(own[0], Incident):
        return own[0]
    of_them = alerts.c.incident_id.in_([each.key for each in own]), alerts.c.failures > 0
    names, open_in = alerts.c["dag_id", "task_id"], func.max(alerts.c.open_incident).label("open_in")
    work = select(*names, open_in).where(*of_them).group_by(*names).subquery()
    counts = select(func.count(), func.count(work.c.task_id), func.count(work.c.open_in))
    count, tasks, still_open = connection.execute(counts).one()
    dag_ids = tuple(
        dict.fromkeys(dag_id for each in own for dag_id in with_all_dags(connection, each).dag_ids)
    )
    runs = count - tasks if any(isinstance(each, Incident) and each.run_alerts for each in own) else 0
    return replace(
        own[0], dag_ids=dag_ids, more_dags=0, alert_count=count, open_alerts=still_open, run_alerts=runs
    )
