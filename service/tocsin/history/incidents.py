"""One incident, with everything that happened to it."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from tocsin.core.model.alerts import Alert, Failure
from tocsin.core.model.events import Event, RoutedEvent, TaskInspected, TaskReport
from tocsin.core.model.incidents import Incident, Notifiable, Storm
from tocsin.core.model.subject import Kind
from tocsin.errors import NotThere
from tocsin.history.changes import first_bad, last_good
from tocsin.history.diagnoses import attempt_views
from tocsin.history.filters import LARGEST_ID
from tocsin.history.impact import impact_of
from tocsin.history.impact_graph import MOST_NODES, downstream_of, upstream_of
from tocsin.history.incident_dags import paused_among, with_all_dags
from tocsin.history.incident_lists import rows_of
from tocsin.history.reports import (
    MOST_NAMED,
    alert_views,
    alerts_of,
    diagnosed,
    linked_incidents,
    links_of,
    members_of,
    report_on,
    runs_left_failed,
)
from tocsin.history.same_cause import MOST_NOTES, earlier_incidents, notes_on_cause, own_notes
from tocsin.history.sections import Sections, Start, Starts
from tocsin.history.timelines import deliveries_of, timeline_left_out, timeline_of
from tocsin.history.views.diagnoses import AttemptView
from tocsin.history.views.errors import ErrorView
from tocsin.history.views.graphs import ImpactView
from tocsin.history.views.incidents import IncidentDetail, IncidentReport
from tocsin.store.events.event_log import by_seq
from tocsin.store.records import RecordStore
from tocsin.store.tables import failures, incidents

SIZES = {
    "alerts": 1_000,
    "members": 1_000,
    "attempts": 50,
    "linked": 20,
    "earlier": 8,
    "notes": MOST_NOTES,
    "cause_notes": 10,
    "runs_left_failed": 50,
    "impact": 1_000,
    "deadlines": 100,
    "downstream": MOST_NODES,
    "upstream": 8,
    "roots": 3,
}
_MOST_DAGS = 10_000


class DetailStarts(Starts):
    alerts_from: Start = 0
    members_from: Start = 0
    attempts_from: Start = 0
    """Counts failures, each with all its attempts."""
    linked_from: Start = 0
    earlier_from: Start = 0
    notes_from: Start = 0
    """Counts back from the latest."""
    cause_notes_from: Start = 0
    runs_left_failed_from: Start = 0
    impact_from: Start = 0
    """Of `impact.dag_ids`."""
    deadlines_from: Start = 0
    """Of `impact.deadlines`."""
    downstream_from: Start = 0
    upstream_from: Start = 0
    """Counts the incident's own DAGs in that graph."""
    roots_from: Start = 0
    """Counts the roots in `upstream`."""


def find_incident(connection: Connection, incident_id: int) -> Notifiable:
    if incident := RecordStore(connection).get(Notifiable, min(incident_id, LARGEST_ID)):
        return incident
    raise NotThere(f"There is no incident {incident_id}.")


def incident_detail(
    connection: Connection,
    incident: Notifiable,
    url: str,
    starts: DetailStarts | None = None,
    sizes: Mapping[str, int] = SIZES,
) -> IncidentDetail:
    sections, incident = Sections(starts or DetailStarts(), sizes), with_all_dags(connection, incident)
    report = report_on(connection, incident, url, MOST_NAMED)
    if isinstance(incident, Incident):
        report = _with_long_lists(connection, incident, report, url, sections)
    elif isinstance(incident, Storm):
        store = RecordStore(connection)
        members = sections.read(
            "members", connection, members_of(incident), lambda query: store.query(Incident, query)
        )
        report = IncidentReport.of(report, members=rows_of(connection, members, url))
    [row], impact = rows_of(connection, [incident], url), report.impact
    good, bad = _good_and_bad(connection, incident)
    return IncidentDetail.of(
        report,
        page_waits=report.page_waits or row.page_waits,
        delivery=row.delivery,
        impact=ImpactView.of(
            impact,
            dag_ids=sections.cut("impact", impact.dag_ids),
            deadlines=sections.cut("deadlines", impact.deadlines),
        ),
        upstream=upstream_of(connection, incident, impact.deadlines, sections),
        downstream=downstream_of(connection, incident, impact.deadlines, sections),
        last_good=good,
        first_bad=bad,
        attempts=_attempts(connection, incident, sections),
        deliveries=deliveries_of(connection, incident),
        timeline=timeline_of(connection, incident),
        timeline_left_out=timeline_left_out(connection, incident),
        notes=own_notes(connection, incident, sections),
        cause_notes=notes_on_cause(connection, incident, sections),
        earlier=earlier_incidents(connection, incident, url, sections),
        parts=sections.parts,
    )


def _with_long_lists(
    connection: Connection, incident: Incident, report: IncidentReport, url: str, sections: Sections
) -> IncidentReport:
    """A message has only the first few of each."""
    store = RecordStore(connection)
    alerts = sections.read("alerts", connection, alerts_of(incident), lambda query: store.query(Alert, query))
    links = sections.cut("linked", links_of(connection, incident))
    name = "runs_left_failed"
    runs, run_count = runs_left_failed(connection, incident, sections.start(name), sections.sizes[name])
    sections.note(name, len(runs), run_count)
    return IncidentReport.of(
        report,
        alerts=alert_views(connection, incident, alerts, diagnosed(store, incident)[0]),
        linked=list(linked_incidents(store, incident, links, url)),
        runs_left_failed=runs,
        impact=impact_of(connection, incident, report.linked, _MOST_DAGS),
        paused=paused_among(connection, incident.deployment, incident.dag_ids),
    )


def _good_and_bad(
    connection: Connection, incident: Notifiable
) -> tuple[AttemptView | None, AttemptView | None]:
    if not isinstance(incident, Incident) or incident.kind is not Kind.FAILED:
        return None, None
    _, failure = diagnosed(RecordStore(connection), incident)
    good = last_good(connection, failure)
    return (
        (attempt_views(good)[0], attempt_views(first_bad(connection, failure))[0]) if good else (None, None)
    )


def _attempts(connection: Connection, incident: Notifiable, sections: Sections) -> list[AttemptView]:
    """Those of its latest failures, each round in order, with their tracebacks and the ends of their logs."""
    if incident.kind in (Kind.BLOCKED, Kind.AT_RISK):
        return []  # Nothing has been tried.
    own = select(failures.c.body).where(failures.c.incident_id == incident.key)
    latest, store = (
        own.order_by(failures.c.arrived_at.desc(), *failures.c["map_index", "key"]),
        RecordStore(connection),
    )
    found = sections.read("attempts", connection, latest, lambda query: store.query(Failure, query))
    views = [view for each in found for view in attempt_views(each)]
    seqs = [seq for view in views for seq in (view.event_seq, view.log_seq) if seq]
    known = by_seq(connection, seqs)
    return [_in_full(view, known.get(view.event_seq), known.get(view.log_seq or 0)) for view in views]


def _in_full(view: AttemptView, report: Event | None, with_log: Event | None) -> AttemptView:
    errors = [each.error for each in (report, with_log) if isinstance(each, RoutedEvent) and each.error]
    traceback = next(filter(None, (each.traceback for each in errors)), "")
    log_tail = with_log.log_tail if isinstance(with_log, TaskInspected | TaskReport) else None
    # A source's reading is shown also where the attempt's own error stands.
    read = with_log.error.summary if isinstance(with_log, TaskInspected) and with_log.error else None
    error = view.error and ErrorView.of(view.error, traceback=traceback)
    return AttemptView.of(view, error=error, log_tail=log_tail, log_error=view.log_error or read)


def failed_incidents(connection: Connection, incident: Notifiable) -> list[int]:
    """The open incidents that a rerun of it is about: itself, or a storm's."""
    if incident.resolved:
        return []
    if not isinstance(incident, Storm):
        return [incident.key] if incident.kind is Kind.FAILED else []
    members = select(incidents.c.key).filter_by(open_storm=incident.key, deployment=incident.deployment)
    return list(connection.scalars(members.filter_by(kind=Kind.FAILED)))
