from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from tocsin.core.decisions import Note, Reason
from tocsin.core.records import Incident, Key
from tocsin.core.rules import Rules
from tocsin.core.severity import Severity
from tocsin.core.state import State
from tocsin.core.subject import Kind


class Turn(Struct, frozen=True):
    """The handling of one event or one timer."""

    state: State
    rules: Rules
    now: datetime
    notes: list[Note] = field(default_factory=list)
    began_at: datetime | None = None
    """In a later slice: when the work began."""
    worked_on: list[Key] = field(default_factory=list)

    def note(
        self, reason: Reason, text: str, incident_id: int | None = None, pinged: tuple[str, ...] = ()
    ) -> None:
        self.notes.append(Note(reason, text, incident_id, pinged))

    def new_incident(self, kind: Kind, route: str, deployment: str, severity: Severity) -> Incident:
        return Incident(
            key=self.state.next_number("incident"),
            route=route,
            deployment=deployment,
            kind=kind,
            severity=severity,
            opened_at=self.now,
            seen_at=self.now,
            changed_at=self.now,
        )

    def save(self, incident: Incident) -> Incident:
        """Store a new version, which the outbox then owes to the incident's audience."""
        self.state.saved_incidents.add(incident.key)
        return self.state.incidents.put(replace(incident, version=incident.version + 1, changed_at=self.now))

    def touch(self, incident_id: int) -> None:
        self.save(self.state.incidents[incident_id])
