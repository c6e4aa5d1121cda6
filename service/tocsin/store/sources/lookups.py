"""What Tocsin already knows of the work that the reader finds, or that a rerun clears."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from sqlalchemy import ColumnElement, Connection, exists, func, select, true

from tocsin.core.model.alerts import Alert, Failure
from tocsin.core.model.deadlines import Deadline
from tocsin.core.model.decisions import Reason
from tocsin.core.model.events import REPORT_CLASSES, EventType, Report, SlaMissed
from tocsin.core.model.incidents import LinkType
from tocsin.core.model.keys import key_of
from tocsin.core.model.subject import Kind
from tocsin.core.model.timers import TimerKind
from tocsin.store.events.backlog import first_pending_seq
from tocsin.store.events.event_log import STORED, read
from tocsin.store.records import RecordStore
from tocsin.store.sources.cursors import Uninspected
from tocsin.store.tables import alerts, events, failures, impacts, links

_EVENTS_SEARCHED = 50
_MOST_TIMERS = 20_000


def decided_until(connection: Connection, arrived_by: datetime) -> int:
    """The last event that had arrived by then, and has no undecided one before it."""
    seq = events.c.seq
    arrived = select(seq).where(events.c.arrived_at <= arrived_by)
    last = connection.scalar(arrived.order_by(events.c.arrived_at.desc(), seq.desc()).limit(1)) or 0
    pending = first_pending_seq(connection)
    return min(last, pending - 1) if pending else last


def task_failures(connection: Connection, deployment: str, first: int, last: int) -> list[Uninspected]:
    found = select(events.c.seq, events.c.dag_id).where(
        events.c.seq.between(first, last),
        events.c.deployment == deployment,
        events.c.type == EventType.TASK_FAILED,
        events.c.reason != Reason.IMPORTED,
    )
    return [Uninspected(*row) for row in connection.execute(found)]


def is_stored(connection: Connection, deployment: str, event_id: str) -> bool:
    key = key_of(deployment, event_id)
    return bool(connection.scalar(select(events.c.seq).where(events.c.sender_key == key)))


def has_callbacks(connection: Connection, deployment: str, dag_id: str) -> bool:
    return _last_posted(connection, deployment, events.c.dag_id == dag_id) is not None


def last_callback(connection: Connection, deployment: str, dag_id: str, task_id: str | None) -> Report | None:
    """With no task, one about a run."""
    return _last_posted(connection, deployment, events.c.dag_id == dag_id, events.c.task_id == task_id)


def _last_posted(connection: Connection, deployment: str, *conditions: ColumnElement[bool]) -> Report | None:
    # Joined to nothing, the deployment cannot draw SQLite away from the DAG's far smaller index.
    reports = STORED.where((events.c.deployment + "") == deployment, events.c.type.in_(REPORT_CLASSES))
    latest = reports.where(*conditions).order_by(events.c.seq.desc()).limit(_EVENTS_SEARCHED)
    for stored in read(connection, latest):
        event = stored.decode()
        if isinstance(event, Report) and not event.source and not isinstance(event, SlaMissed):
            return event
    return None


def dags_with_open_alerts(connection: Connection, deployment: str) -> set[str]:
    found = select(alerts.c.dag_id, alerts.c.open_dag).where(alerts.c.open_dag.is_not(None)).distinct()
    return {dag for dag, key in connection.execute(found) if dag and key == key_of(deployment, dag)}


def runs_with_open_failures(
    connection: Connection, deployment: str, most: int, due_by: datetime | None, since: datetime
) -> list[tuple[str, str]]:
    """Each as its DAG's id and its own. The run that failed last comes first."""
    latest = (
        select(alerts.c.dag_id, alerts.c.open_dag, failures.c.run_id)
        .join(failures, failures.c.open_alert == alerts.c.key)
        .where(alerts.c.open_dag.is_not(None), failures.c.run_id.is_not(None))
        .where(failures.c.arrived_at >= since, failures.c.run_due <= due_by if due_by else true())
        .group_by(alerts.c.dag_id, alerts.c.open_dag, failures.c.run_id)
        .order_by(func.max(failures.c.arrived_at).desc())
    )
    ours = ((dag, run) for dag, key, run in connection.execute(latest) if key == key_of(deployment, dag))
    return list(islice(ours, most))


def late_dags(connection: Connection, deployment: str) -> set[str]:
    """Those with an open miss that names no run."""
    of_no_run = exists().where(failures.c.open_alert == alerts.c.key, failures.c.run_id.is_(None))
    found = select(alerts.c.body).where(alerts.c.open_dag.is_not(None), of_no_run)
    late = (each for each in RecordStore(connection).query(Alert, found) if each.kind is Kind.LATE)
    return {alert.dag_id for alert in late if alert.deployment == deployment and alert.dag_id}


def deadlines_checked_by(connection: Connection, deployment: str, until: datetime) -> list[Deadline]:
    records = RecordStore(connection)
    keys = [
        each.subject for each in records.due_timers(until, _MOST_TIMERS) if each.kind is TimerKind.DEADLINE
    ]
    return [
        each for each in records.fetch(Deadline, "key", keys) if each.expectation.deployment == deployment
    ]


def open_failures(connection: Connection, incident_ids: Sequence[int]) -> list[tuple[Alert, str, int]]:
    """Each with its run's id and its map index, the oldest run first."""
    found = RecordStore(connection).fetch(Alert, "open_incident", incident_ids)
    failed, column = {alert.key: alert for alert in found if alert.kind is Kind.FAILED}, failures.c
    rows = connection.execute(
        select(column.alert, column.run_id, column.map_index)
        .join(alerts, alerts.c.key == column.alert)
        .where(column.incident_id.in_(incident_ids), column.ending.is_(None), column.run_id.is_not(None))
        .order_by(column.run_due, alerts.c.dag_id, column.run_id)
    )
    return [(failed[key], run_id, map_index) for key, run_id, map_index in rows if key in failed]


def blocked_failures(connection: Connection, incident_ids: Sequence[int]) -> list[Failure]:
    """The open ones of the incidents that these have caused, the oldest run first."""
    caused = select(links.c.other_id).where(
        links.c.incident_id.in_(incident_ids), links.c.type == LinkType.CAUSES
    )
    column = failures.c
    found = select(column.body).where(
        column.incident_id.in_(caused), column.incident_id.not_in(incident_ids), column.ending.is_(None)
    )
    return RecordStore(connection).query(Failure, found.order_by(column.run_due, column.key))


def depths(connection: Connection, incident_ids: Sequence[int]) -> dict[str, int]:
    """How far downstream of these incidents each DAG lies."""
    found = select(impacts.c.dag_id, func.max(impacts.c.depth)).where(impacts.c.incident_id.in_(incident_ids))
    return dict(connection.execute(found.group_by(impacts.c.dag_id)).all())
