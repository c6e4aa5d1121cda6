"""Whose a finding is. It must be routed as the DAG's callbacks would have been."""

from msgspec.structs import replace
from sqlalchemy import ColumnElement, select

from tocsin.core.events import AIRFLOW_TYPES, Event, EventType
from tocsin.core.keys import key_of
from tocsin.core.records import LONG_AGO, Dag
from tocsin.core.severity import Severity
from tocsin.sources.client import is_opted_out, team_and_severity
from tocsin.sources.rows import DagRow
from tocsin.sources.source import Source
from tocsin.store.event_log import StoredEvent
from tocsin.store.records import RecordStore
from tocsin.store.tables import events

_EVENTS_SEARCHED = 50
_MOST_TAGS = 50
_TROUBLES = (EventType.TASK_RETRYING, EventType.TASK_FAILED, EventType.RUN_FAILED, EventType.AIRFLOW_BROKEN)


class Ownership:
    """Serves one batch of events, and looks each DAG and task up once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._posted: dict[tuple[str, str | None], Event | None] = {}
        self._dags: dict[str, Dag] = {}
        self._with_callbacks: dict[str, bool] = {}

    def of(self, event: Event, dag: DagRow | None = None) -> Event | None:
        """The event with its team and the rest. None for a trouble of a DAG that has opted out."""
        task_id = event.task_id if event.type in (EventType.TASK_FAILED, EventType.TASK_RETRYING) else None
        posted = (task_id and self._last_posted(event.dag_id, task_id)) or self._last_posted(
            event.dag_id, None
        )
        if posted:
            return replace(
                event,
                owner=posted.owner,
                tags=posted.tags,
                team=posted.team,
                severity=posted.severity,
                runbook=posted.runbook,
                labels=posted.labels,
            )
        dag = dag or self._source.dag(event.dag_id) or DagRow(dag_id=event.dag_id)
        has_callbacks = self._has_callbacks(event.dag_id)
        if event.type in _TROUBLES and is_opted_out(dag.tag_names) and not has_callbacks:
            return None
        task = self._source.tasks(event.dag_id).get(task_id) if task_id and len(dag.owners) > 1 else None
        owner = (task and task.owner) or ", ".join(sorted(dag.owners))
        known = self._known_dag(event.dag_id)
        owners = () if known.team or has_callbacks else owner.split(",")
        team, severity = team_and_severity(dag.tag_names, owners)
        return replace(
            event,
            owner=owner or None,
            tags=dag.tag_names[:_MOST_TAGS],
            team=team or known.team,
            severity=Severity(severity) if severity else known.severity,
            runbook=known.runbook,
            labels=known.labels,
        )

    def _known_dag(self, dag_id: str) -> Dag:
        if dag_id not in self._dags:
            deployment = self._source.settings.deployment
            blank = Dag(
                key=key_of(deployment, dag_id), deployment=deployment, dag_id=dag_id, heard_at=LONG_AGO
            )
            with self._source.node.database.read() as connection:
                self._dags[dag_id] = RecordStore(connection).get(Dag, blank.key) or blank
        return self._dags[dag_id]

    def _has_callbacks(self, dag_id: str) -> bool:
        if dag_id not in self._with_callbacks:
            self._with_callbacks[dag_id] = bool(self._latest_posted(events.c.dag_id == dag_id))
        return self._with_callbacks[dag_id]

    def _last_posted(self, dag_id: str, task_id: str | None) -> Event | None:
        """With no task, one about a run. No task speaks for its DAG: it may have a team of its own."""
        if (dag_id, task_id) not in self._posted:
            posted = self._latest_posted(events.c.dag_id == dag_id, events.c.task_id == task_id)
            self._posted[dag_id, task_id] = next(iter(posted), None)
        return self._posted[dag_id, task_id]

    def _latest_posted(self, *conditions: ColumnElement[bool]) -> list[Event]:
        # Joined to nothing, the deployment cannot draw SQLite away from the DAG's far smaller index.
        of_source = (events.c.deployment + "") == self._source.settings.deployment
        latest = (
            select(events.c.seq, events.c.arrived_at, events.c.body)
            .where(*conditions, of_source, events.c.type.in_(AIRFLOW_TYPES))
            .order_by(events.c.seq.desc())
            .limit(_EVENTS_SEARCHED)
        )
        with self._source.node.database.read() as connection:
            found = [StoredEvent(*row).decode() for row in connection.execute(latest)]
        return [event for event in found if event.source is None and event.type is not EventType.SLA_MISSED]
