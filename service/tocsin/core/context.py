"""What every stage of the core is given."""

from collections.abc import Iterable
from datetime import datetime
from typing import Self

from tocsin.core.model.decisions import Note, Reason
from tocsin.core.model.incidents import MOST_DAGS, IncidentDag, N, Notifiable
from tocsin.core.model.keys import incident_dag_key
from tocsin.core.model.record import LAST_INCIDENT, replace
from tocsin.core.model.runs import Instance
from tocsin.core.model.severity import Severity
from tocsin.core.model.subject import Kind
from tocsin.core.model.timers import Slice
from tocsin.core.routing.rules import Rules
from tocsin.core.state import State


class Context(State):
    """The records, with the rules, the time and the notes of the event or timer in hand."""

    def begin(self, rules: Rules, now: datetime, later: Slice | None = None) -> Self:
        self.rules, self.now = rules, now
        self.notes: list[Note] = []
        self.began_at = later.began_at if later else None
        """In a later slice: when the work began."""
        self.worked_on = len(later.keys) if later else 0
        self.status_changed: list[int] = []
        """The incidents whose change the messages of linked ones must show."""
        self.to_follow: list[str] = []
        """The alerts of which more has become known that bears on other DAGs."""
        self.at_stake: set[tuple[str, str | None]] = set()
        """The DAGs whose chances of meeting their deadlines have changed, in one run or in all."""
        self.first_success: Instance | None = None
        """The instance that the event in hand has begun, if that is a success."""
        return self

    def note(
        self,
        reason: Reason,
        text: str,
        incident_id: int | None = None,
        notified: tuple[str, ...] = (),
        *,
        informed: tuple[str, ...] = (),
        about: str | None = None,
        other_incident: int | None = None,
        other_event: int | None = None,
    ) -> None:
        """If it is meant for anybody, save the incident first."""
        incident = self.notifiable(incident_id) if incident_id and (notified or informed) else None
        version = incident.version if incident else None
        self.notes.append(
            Note(reason, text, incident_id, notified, informed, version, about, other_incident, other_event)
        )

    def new(self, record: type[N], kind: Kind, route: str, deployment: str, severity: Severity) -> N:
        return record(
            key=self.next_number(LAST_INCIDENT),
            route=route,
            deployment=deployment,
            kind=kind,
            severity=severity,
            opened_at=self.now,
            seen_at=self.now,
            changed_at=self.now,
        )

    def save(self, record: N) -> N:
        """Store a new version, which the outbox then owes to its audience."""
        before = self.notifiable(record.key) if record.version else None
        if before and _status(before) != _status(record):
            self.status_changed.append(record.key)
        self.new_versions[record.key] = type(record)
        return self.put(replace(record, version=record.version + 1, changed_at=self.now))

    def with_dags(self, record: N, dag_ids: Iterable[str]) -> N:
        """Its own row holds only the first, so that it does not grow with an outage."""
        for dag_id in dag_ids:
            if not dag_id or dag_id in record.dag_ids:
                continue
            if len(record.dag_ids) < MOST_DAGS:
                record = replace(record, dag_ids=(*record.dag_ids, dag_id))
            elif not self.incident_dags.get(key := incident_dag_key(record.key, dag_id)):
                further = IncidentDag(key=key, incident_id=record.key, place=record.dag_count, dag_id=dag_id)
                self.incident_dags.put(further)
                record = replace(record, more_dags=record.more_dags + 1)
        return record

    def touch(self, incident_id: int) -> None:
        self.save(self.incidents[incident_id])


def _status(record: Notifiable) -> tuple[object, ...]:
    return record.state, record.acknowledged_by, record.teams, record.notified_at is None
