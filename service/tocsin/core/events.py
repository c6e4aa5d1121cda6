"""An event: one reported fact, stored once and never changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from msgspec import Struct, field

from tocsin.core.expectations import Declaration
from tocsin.core.severity import Severity

OWN_DEPLOYMENT = "tocsin"
"""The deployment that Tocsin's own faults belong to."""
AIRFLOW = "Airflow"
"""What `airflow.broken` names when the scheduler or the API is down."""
MARKED_BY_HAND = "marked_by_hand"
TIMED_OUT = "timed_out"


class EventType(StrEnum):
    TASK_RETRYING = "task.retrying"
    TASK_FAILED = "task.failed"
    TASK_SUCCEEDED = "task.succeeded"
    RUN_STARTED = "run.started"
    RUN_FAILED = "run.failed"
    RUN_SUCCEEDED = "run.succeeded"
    SLA_MISSED = "sla.missed"
    INSPECTED = "task.inspected"
    REMOVED = "airflow.removed"
    AIRFLOW_BROKEN = "airflow.broken"
    AIRFLOW_MENDED = "airflow.mended"
    ACKNOWLEDGED = "incident.acknowledged"
    RESOLVED = "incident.resolved"
    SNOOZED = "incident.snoozed"
    NOTED = "incident.noted"
    RERUN = "incident.rerun"
    RESENT = "delivery.resent"
    TESTED = "receiver.tested"
    SILENCE_BEGUN = "silence.created"
    SILENCE_ENDED = "silence.ended"
    BROKEN = "tocsin.broken"
    MENDED = "tocsin.mended"


TASK_TYPES = (EventType.TASK_RETRYING, EventType.TASK_FAILED, EventType.TASK_SUCCEEDED)
RUN_TYPES = (EventType.RUN_FAILED, EventType.RUN_SUCCEEDED)
AIRFLOW_TYPES = (*TASK_TYPES, EventType.RUN_STARTED, *RUN_TYPES, EventType.SLA_MISSED)
FAILURES = (EventType.TASK_FAILED, EventType.RUN_FAILED)
SUCCESSES = (EventType.TASK_SUCCEEDED, EventType.RUN_SUCCEEDED)


@dataclass(frozen=True, slots=True)
class ChainedError:
    type: str = ""
    message: str = ""


@dataclass(frozen=True, slots=True)
class Error:
    type: str = ""
    message: str = ""
    traceback: str = ""
    chain: tuple[ChainedError, ...] = ()
    """The exceptions behind this one, the root last."""

    @property
    def links(self) -> tuple[ChainedError, ...]:
        return ChainedError(self.type, self.message), *self.chain

    def with_traceback(self, traceback: str) -> "Error":
        return Error(self.type, self.message, traceback, self.chain)

    def __str__(self) -> str:
        return ": ".join(part for part in (self.type, self.message.strip()) if part)


@dataclass(frozen=True, slots=True)
class Blocker:
    task_id: str
    state: str = ""
    """In Airflow's words."""


@dataclass(frozen=True, slots=True)
class FailedTask:
    """A task instance that is in the state `failed` at its run's end."""

    task_id: str
    map_index: int = -1
    try_number: int | None = None
    team: str | None = None
    severity: Severity | None = None


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True):
    type: EventType
    at: datetime
    """When it happened. This only orders facts."""
    arrived_at: datetime
    """When Tocsin got it. Every timer goes by this."""
    seq: int = 0
    """Its place in the history, given when it is stored."""
    id: str | None = None
    deployment: str = "default"
    dag_id: str = ""
    task_id: str | None = None
    map_index: int = -1
    map_count: int | None = None
    """How many map indexes the task has in this run."""
    run_id: str | None = None
    run_at: datetime | None = None
    run_type: str | None = None
    run_started_at: datetime | None = None
    try_number: int | None = None
    max_attempts: int | None = None
    started_at: datetime | None = None
    error: Error | None = None
    reason: str | None = None
    log_url: str | None = None
    owner: str | None = None
    tags: tuple[str, ...] = ()
    team: str | None = None
    severity: Severity | None = None
    runbook: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    due_at: datetime | None = None
    """The deadline that was missed."""
    blocked_by: tuple[Blocker, ...] = ()
    failed_tasks: tuple[FailedTask, ...] = ()
    expect: Declaration | None = None
    """None if the sender does not know."""
    source: str | None = None
    """The source that it was read from, if nobody posted it."""
    imported: bool = False
    """It is of the past, and raises nothing."""
    log_tail: str | None = None
    blocks: int | None = None
    """How many tasks downstream wait for the failed one."""
    incident_id: int | None = None
    """The incident that a person acted on, or that a receiver failed to take."""
    author: str | None = None
    receiver: str | None = None
    via: str | None = None
    """For an action taken at a pager: names that pager's own alert."""
    seen_until: datetime | None = None
    """For an action taken on a message that was out of date: when that was sent."""
    comment: str | None = None
    match: Mapping[str, tuple[str, ...]] | None = None
    """A silence's patterns."""
    starts_at: datetime | None = None
    ends_at: datetime | None = None
    """Of a silence or a snooze."""
    silence_id: int | None = None

    @property
    def is_backfill(self) -> bool:
        return (self.run_type or "").lower() == "backfill"
