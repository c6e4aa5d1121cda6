"""An event as a sender posts it. What identifies it must be right; what describes it may be cut."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from tocsin.config.rules_file.expectations import MOST_DECLARED, parse_declaration
from tocsin.config.values import event_fields as fields
from tocsin.config.values.event_fields import (
    Count,
    Flag,
    LogUrl,
    MapIndex,
    Name,
    NamedSeverity,
    Ownership,
    Short,
    Url,
)
from tocsin.config.values.schedules import parse_schedule
from tocsin.core.causes.logs import with_log_reason
from tocsin.core.model.errors import Error
from tocsin.core.model.events import (
    REPORT_CLASSES,
    Blocker,
    DagDescribed,
    EventType,
    FailedTask,
    Report,
    SlaMissed,
    TaskFailed,
    TaskReport,
    TaskRetrying,
)
from tocsin.core.model.schedules import DagSchedule
from tocsin.core.model.waits import Wait
from tocsin.history.filters import Time
from tocsin.history.views.errors import ExceptionView
from tocsin.history.views.events import BlockerView, ScheduleView
from tocsin.web.ingest.dependencies import Assets, BlockedTasks, PostedWait, read_waits

MOST_FAILED_TASKS = 100
_TYPES = {kind.value: kind for kind in REPORT_CLASSES}
_FIELDS = {kind: frozenset(kind.__struct_fields__) - {"log_tail"} for kind in REPORT_CLASSES.values()}


class PostedFailedTask(BaseModel):
    task_id: Annotated[Name, AfterValidator(fields.present)]
    map_index: MapIndex | None = None
    try_number: Count | None = None
    team: Ownership = None
    severity: NamedSeverity = None
    operator: Short = None
    produces: Assets = None
    email: Annotated[tuple[str, ...], PlainValidator(fields.read_addresses, list[str] | str)] = ()
    destination: Short = None


def _failed_tasks(value: object) -> tuple[FailedTask, ...]:
    """An entry that cannot be read is left out, so that it does not cost the run its alert."""
    tasks = []
    for entry in value[:MOST_FAILED_TASKS] if isinstance(value, list) else ():
        with suppress(ValidationError):
            task = PostedFailedTask.model_validate(entry)
            tasks.append(FailedTask(**{name: value for name, value in task if value is not None}))
    return tuple(tasks)


def _as_typed(value: object, depth: int = 4, name: str = "") -> object:
    """In the form that the rules file's reader gives: text alone, and no key without a value."""
    if isinstance(value, dict) and depth:
        given = [(key, each) for key, each in list(value.items())[: fields.MOST_LABELS] if each is not None]
        return {
            fields.description(key, 50): _as_typed(each, depth - 1, str(key)[: fields.MOST_NAME])
            for key, each in given
        }
    if isinstance(value, list) and depth:
        return [_as_typed(each, depth - 1) for each in value[: MOST_DECLARED + 1]]
    return fields.description(value, fields.MOST_URL, name)


class PostedEvent(BaseModel):
    type: Annotated[
        EventType, PlainValidator(partial(fields.one_of, _TYPES)), WithJsonSchema({"enum": [*_TYPES]})
    ]
    dag_id: Annotated[Name, AfterValidator(fields.present)]
    id: Name = None
    at: Time | None = None
    deployment: Name = None
    task_id: Name = None
    map_index: MapIndex | None = None
    map_count: Count | None = None
    run_id: Name = None
    run_at: Time | None = None
    run_type: Name = None
    run_started_at: Time | None = None
    try_number: Count | None = None
    max_attempts: Count | None = None
    started_at: Time | None = None
    error: Annotated[Error | None, PlainValidator(fields.read_error, ExceptionView | str | None)] = None
    reason: Short = None
    operator: Short = None
    email: Annotated[tuple[str, ...], PlainValidator(fields.read_addresses, list[str] | str)] = ()
    log_tail: Annotated[str | None, PlainValidator(fields.read_log_tail, str | list[str] | None)] = None
    log_url: LogUrl = None
    version: Short = None
    version_url: Url = None
    owner: Ownership = None
    tags: Annotated[tuple[str, ...], PlainValidator(fields.read_tags, list[str])] = ()
    team: Ownership = None
    severity: NamedSeverity = None
    runbook: Url = None
    labels: Annotated[dict[str, str], PlainValidator(fields.read_labels, dict[str, str])] = Field(
        default_factory=dict
    )
    due_at: Time | None = None
    blocked_by: Annotated[tuple[Blocker, ...], PlainValidator(fields.read_blockers, list[BlockerView])] = ()
    failed_tasks: Annotated[
        tuple[FailedTask, ...], PlainValidator(_failed_tasks, list[PostedFailedTask])
    ] = ()
    tasks_may_follow: Flag = False
    logical_date: Time | None = None
    waits_for: Annotated[tuple[Wait, ...] | None, PlainValidator(read_waits, list[PostedWait] | None)] = None
    blocked_tasks: BlockedTasks = None
    produces: Assets = None
    consumes: Assets = None
    schedule: Annotated[DagSchedule | None, PlainValidator(parse_schedule, ScheduleView | None)] = None
    paused: Annotated[
        bool | None, PlainValidator(lambda value: value if isinstance(value, bool) else None, bool | None)
    ] = None
    paused_after: Count | None = None
    expect: Annotated[
        object,
        PlainValidator(lambda value: None if value is None else _as_typed(value)),
        WithJsonSchema({"type": ["array", "null"], "items": {"type": "object"}}),
    ] = None

    @model_validator(mode="after")
    def _names_its_subject(self) -> Self:
        if issubclass(REPORT_CLASSES[self.type], TaskReport) and not self.task_id:
            raise ValueError(f"task_id: is required for {self.type}")
        if REPORT_CLASSES[self.type] not in (SlaMissed, DagDescribed) and not self.run_id:
            raise ValueError(f"run_id: is required for {self.type}")
        return self


class BadEvent(Exception):
    pass


def parse_event(posted: object, arrived_at: datetime | None) -> Report:
    """With no time of arrival, as in a replay, the event's own `at` stands for it."""
    if not isinstance(posted, dict):
        raise BadEvent("an event must be a JSON object")
    try:
        event = PostedEvent.model_validate(posted)
    except ValidationError as error:
        raise BadEvent(explain(error)) from None
    except RecursionError:
        raise BadEvent("values are nested too deeply") from None
    arrived_at = arrived_at or event.at
    if arrived_at is None:
        raise BadEvent("at: is required")
    kind = REPORT_CLASSES[event.type]
    task_id = event.task_id if issubclass(kind, TaskReport | SlaMissed) else None
    settled: dict[str, Any] = {
        "at": min(event.at or arrived_at, arrived_at),
        "arrived_at": arrived_at,
        "deployment": event.deployment or "default",
        "expect": None if event.expect is None else parse_declaration(event.expect),
        "task_id": task_id,
        "map_index": -1 if task_id is None or event.map_index is None else event.map_index,
    }
    if kind in (TaskFailed, TaskRetrying):
        settled |= {"error": with_log_reason(event.error, event.log_tail), "log_tail": event.log_tail}
    given = vars(event)
    return kind(**{name: given[name] for name in _FIELDS[kind] & event.model_fields_set} | settled)


def explain(error: ValidationError) -> str:
    """Each field that is wrong, by name. Never its value, which may be a secret."""
    findings = []
    for finding in error.errors(include_url=False):
        what = "is required" if finding["type"] == "missing" else finding["msg"].removeprefix("Value error, ")
        findings.append(f"{fields.description(finding['loc'][0], 50)}: {what}" if finding["loc"] else what)
    return "; ".join(findings[:10])
