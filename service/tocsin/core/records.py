"""What the core remembers of DAGs, failures and incidents between events."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import ClassVar, NamedTuple

from msgspec import Struct, field

from tocsin.core.alert_names import alert_name
from tocsin.core.decisions import Reason
from tocsin.core.events import SUCCESSES, Error, Event, EventType
from tocsin.core.expectations import NOTHING_DECLARED, Declaration, Expectation
from tocsin.core.keys import key_of
from tocsin.core.severity import Severity
from tocsin.core.subject import Kind, Subject

Key = str | int
LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)
ACKNOWLEDGEMENT_LASTS = timedelta(hours=24)


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    INDEXES: ClassVar[tuple[str, ...]] = ()
    """The attributes to find it by. One that is None keeps the record out of that index."""

    key: Key


class RunOrder(NamedTuple):
    """Sorts runs: by when they were due, then by first sight."""

    due: datetime
    first_seq: int


class Dag(Record, frozen=True, kw_only=True):
    """What a DAG's events last said of it, for those that say nothing and for its deadlines."""

    INDEXES = ("dag_id",)

    key: str
    deployment: str
    dag_id: str
    heard_at: datetime
    team: str | None = None
    severity: Severity | None = None
    named_at: datetime = LONG_AGO
    """When a report last bore out that severity or, with none, that team."""
    own: tuple[str, ...] = ()
    """The fields that the DAG has named for itself, in its runs' events. No task changes those."""
    unnamed_at: datetime = LONG_AGO
    """When one of its tasks last named no severity."""
    owner: str | None = None
    tags: tuple[str, ...] = ()
    runbook: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    declared: Declaration = NOTHING_DECLARED
    latest_run: str | None = None
    latest_order: RunOrder | None = None
    durations: tuple[timedelta, ...] = ()
    """Of its latest successful runs."""


class Run(Record, frozen=True, kw_only=True):
    key: str
    order: RunOrder
    dated: bool
    """Whether its order comes from a `run_at`."""
    run_id: str | None = None
    run_type: str | None = None
    started_at: datetime | None = None
    start_is_stated: bool = False
    incidents: tuple[int, ...] = ()
    """Those that it has failed into."""
    own_incidents: Mapping[str, int] = field(default_factory=dict)
    """By route: the incident of its own alert, which its tasks' failures join until it starts again."""
    awaited_indexes: Mapping[str, int] = field(default_factory=dict)
    """By mapped task: one index that has not succeeded. Until it has, the others are not worth reading."""

    @property
    def is_backfill(self) -> bool:
        return (self.run_type or "").lower() == "backfill"


class Findings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a look into Airflow showed of a failed attempt."""

    seq: int
    """Of the event that holds the log's last lines."""
    log_error: str | None = None
    blocks: int | None = None


class Fact(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How one attempt ended."""

    type: EventType
    at: datetime
    seq: int
    try_number: int | None = None
    max_attempts: int | None = None
    map_count: int | None = None
    started_at: datetime | None = None
    run_started_at: datetime | None = None
    severity: Severity | None = None
    error: Error | None = None
    """Without its traceback, which stays on the event."""
    log_url: str | None = None
    reason: str | None = None
    imported: bool = False
    read: bool = False
    """From Airflow's API, which may give a deferred task another start than its worker does."""
    listed: bool = False
    """Known only from its run's `failed_tasks`, so `at` is the run's end."""
    findings: Findings | None = None

    @property
    def final(self) -> bool:
        return self.type is not EventType.TASK_RETRYING


class RunOutcome(StrEnum):
    """From best to worst."""

    PASSED = "passed"
    RETRIED = "retried"
    RETRYING = "retrying"
    FAILED = "failed"


_TROUBLE = {outcome: rank for rank, outcome in enumerate(RunOutcome)}


class Instance(Record, frozen=True, kw_only=True):
    """One task instance, one run or one miss, with its latest facts, oldest first."""

    INDEXES = ("run",)

    run: str
    run_id: str | None
    run_due: datetime | None = None
    task: str | None = None
    """Its task's key, if it is a task instance."""
    task_id: str | None
    map_index: int
    facts: tuple[Fact, ...] = ()
    retry: Event | None = None
    """Its latest retry, while a route may yet warn of it."""
    retrying_since: datetime | None = None

    @property
    def outcome(self) -> RunOutcome:
        if self.facts[-1].type is EventType.TASK_RETRYING:
            return RunOutcome.RETRYING
        if self.facts[-1].type not in SUCCESSES:
            return RunOutcome.FAILED
        return RunOutcome.PASSED if all(fact.type in SUCCESSES for fact in self.facts) else RunOutcome.RETRIED

    @property
    def trouble(self) -> int:
        return _TROUBLE[self.outcome]


class Success(NamedTuple):
    run_order: RunOrder
    at: datetime
    run: str = ""
    """Of map index 0: its run, in which to look for the others."""


class Lane(Record, frozen=True, kw_only=True):
    """One task and map index across runs, with the successes that may mend a failure not yet heard of."""

    successes: tuple[Success, ...] = ()
    failed_runs: tuple[RunOrder, ...] = ()
    """Those in a row since its last success, where a route counts them."""


class Ending(StrEnum):
    RERUN = "rerun"
    MARKED = "marked"
    """As a success, by hand in Airflow."""
    LATER_RUN = "later_run"
    FINISHED = "finished"
    """Late work that has succeeded."""
    INDEX_GONE = "index_gone"
    EXPLAINED = "explained"
    """A run's own failure, once one of its tasks has reported why."""
    MOVED = "moved"
    """A dependent that has outlasted its source, and has gone to an incident of its own."""
    RECOVERED = "recovered"
    REMOVED = "removed"
    WITHDRAWN = "withdrawn"
    """Late work that is no longer expected."""
    SETTLED = "settled"
    """A flapping task that has stayed well."""
    RETRY_WORKED = "retry_worked"
    FAILED_FOR_GOOD = "failed_for_good"
    RUN_ENDED = "run_ended"
    ALL_ENDED = "all_ended"
    """A storm, with the last of its incidents."""
    EXPIRED = "expired"
    BY_HAND = "by_hand"


class Acknowledgement(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A snooze is one with an end of its own."""

    by: str | None
    at: datetime
    incident_id: int
    """The one that the person acted on."""
    snoozed_until: datetime | None = None

    @property
    def ends_at(self) -> datetime:
        return self.snoozed_until or self.at + ACKNOWLEDGEMENT_LASTS


class Failure(Record, frozen=True, kw_only=True):
    """One instance's part in an alert."""

    INDEXES = ("open_lane", "open_run", "open_alert")

    key: str
    alert: str
    incident_id: int
    kind: Kind
    lane: str
    run: str
    run_id: str | None
    run_order: RunOrder | None
    dag_id: str
    task_id: str | None
    map_index: int
    attempts: tuple[Fact, ...]
    """Its present round, the final failure last."""
    arrived_at: datetime
    remark: str = ""
    """What the failure of its run added, or where late work stands."""
    related: tuple[int, ...] = ()
    """The incidents that late work waits for."""
    watch: str | None = None
    """The recurring expectation that it missed, which alone says what mends it."""
    subject: Subject | None = None
    """Kept for a guest, whose failures may each have other routes."""
    needs_rerun: bool = False
    """No later run resolves it, so it is kept out of its lane."""
    acknowledgement: Acknowledgement | None = None
    ending: Ending | None = None

    @property
    def run_due(self) -> datetime:
        return self.run_order.due if self.run_order else LONG_AGO

    @property
    def open_lane(self) -> str | None:
        return None if self.ending or self.needs_rerun else self.lane

    @property
    def open_run(self) -> str | None:
        return None if self.ending else self.run

    @property
    def open_alert(self) -> str | None:
        return None if self.ending else self.alert


class Way(StrEnum):
    """How a trouble came to its incident."""

    OPENS = "opens"
    JOINS = "joins"
    JOINS_RUN = "joins_run"
    REPEATS = "repeats"
    FOLDS = "folds"
    DIFFERS = "differs"
    """`group_by` has put a new cause into an incident that somebody had taken."""


class Quiet(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A reason not to ping yet."""

    reason: Reason
    text: str
    until: datetime | None = None
    """With none, it ends with an event that `text` names."""
    by: str | None = None
    """Names the silence, the alert or the time whose end would end it."""


class Hold(Struct, frozen=True, kw_only=True):
    """An alert's claim to a ping, put off until the quiet is over."""

    quiet: Quiet
    way: Way
    severity: Severity
    receivers: tuple[str, ...]


class Alert(Record, frozen=True, kw_only=True):
    """One thing that is wrong, as one route sees it."""

    INDEXES = ("open_task", "open_dag", "open_incident", "held_by")

    key: str
    incident_id: int
    route: str
    kind: Kind
    deployment: str
    dag_id: str
    task_id: str | None
    cause: str
    fingerprint_version: int = 1
    opened_at: datetime
    failed_at: datetime
    latest_failure: str = ""
    failures: int = 0
    open_failures: int = 0
    mapped: bool = False
    subject: Subject
    """Of its latest failure."""
    title: str = ""
    """Its cause in one line."""
    named: bool = False
    """Whether the rules gave that title."""
    runbook: str | None = None
    hold: Hold | None = None
    guest: bool = False
    """It is in the incident of an alert that it depends on."""
    settles_after: timedelta | None = None
    """Set if it is flapping: it stays open until it has been well for this long."""
    grace: timedelta | None = None
    """Set if others depend on it: how long after its end they ping."""
    ending: Ending | None = None

    @property
    def name(self) -> str:
        return alert_name(self.kind, self.deployment, self.dag_id, self.task_id)

    @property
    def task(self) -> str:
        return key_of(self.deployment, self.dag_id, self.task_id or "")

    @property
    def is_of_run(self) -> bool:
        return self.kind is Kind.FAILED and self.task_id is None

    @property
    def held_by(self) -> str | None:
        return self.hold.quiet.by if self.hold else None

    @property
    def open_task(self) -> str | None:
        return None if self.ending else self.task

    @property
    def open_dag(self) -> str | None:
        return None if self.ending else key_of(self.deployment, self.dag_id)

    @property
    def open_incident(self) -> int | None:
        return None if self.ending else self.incident_id


class TimerKind(StrEnum):
    EXPIRY = "expiry"
    RELEASE = "release"
    SETTLING = "settling"
    STORM = "storm"
    ESCALATION = "escalation"
    SNOOZE = "snooze"
    WARNING = "warning"
    DIGEST = "digest"
    DEADLINE = "deadline"
    FOLLOW = "follow"
    MIX_UP = "mix_up"
    SLICE = "slice"


class IncidentState(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


class Listener(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one receiver is owed of an incident, beside its updates and its end."""

    ping: int = 0
    """The number of the last ping that was meant for it."""
    page: int = 1
    failed_runs: int = 0
    """Grows with each newly failed run, which a pager hears of in case its incident was closed there."""


class Escalation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    since: datetime
    steps_taken: int = 0
    reached: tuple[str, ...] = ()


class Incident(Record, frozen=True, kw_only=True):
    """The alerts of one route that share a cause. A storm is one too, and counts incidents for alerts."""

    INDEXES = ("open_storm", "waiting", "urgency", "part_of")

    key: int
    route: str
    deployment: str
    kind: Kind
    severity: Severity
    opened_at: datetime
    seen_at: datetime
    """When its cause last showed."""
    changed_at: datetime
    version: int = 0
    state: IncidentState = IncidentState.OPEN
    subject: str = ""
    """The name of its first alert."""
    cause: str = ""
    """Its error in one line."""
    cause_key: str = ""
    """Shared with earlier incidents of the same cause."""
    causes: tuple[str, ...] = ()
    """The latest that it has had, where `group_by` lets it have several."""
    lead: str = ""
    """The alert that the last ping was about."""
    dag_ids: tuple[str, ...] = ()
    alert_count: int = 0
    run_alerts: int = 0
    open_alerts: int = 0
    pings: int = 0
    told_at: datetime | None = None
    """When it last had news that nothing held back, even if that went to nobody, or a person took it."""
    told_severity: Severity | None = None
    news: str = ""
    page: int = 1
    """Grows when a pager needs a new key to make any noise."""
    paged_at: datetime | None = None
    """When that key was taken."""
    audience: Mapping[str, Listener] = field(default_factory=dict)
    escalation: Escalation | None = None
    put_off: tuple[TimerKind, ...] = ()
    """Timers that fell due while all its alerts were quiet."""
    flapping: bool = False
    has_guests: bool = False
    failed_for_good: bool = False
    """Of an early warning: some task's retries have run out."""
    storm_id: int | None = None
    """The storm whose message stands for it."""
    raging: bool = False
    """Of a storm: it still takes in new incidents."""
    lines: tuple[str, ...] = ()
    """Of a digest."""
    twins: tuple[int, ...] = ()
    """The incidents of other routes that have had every failure that it has had."""
    part_of: int | None = None
    """The twin that stands for it where a failure must count once."""
    unacknowledged: Key | None = None
    """A failure, or a storm's incident, that keeps it from following an acknowledgement of the others."""
    checks: int = 0
    """Numbers the search for such a one, so that only the latest search counts."""
    snoozed_until: datetime | None = None
    acknowledged_on: int | None = None
    """The incident that the person acted on, if that is another."""
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    first_acknowledged_at: datetime | None = None
    acted_via: str | None = None
    """The pager's alert at which it was last acknowledged or resolved, which need not hear that back."""
    resolved_at: datetime | None = None
    resolved_by: str | None = None
    ending: Ending | None = None

    @property
    def resolved(self) -> bool:
        return self.state is IncidentState.RESOLVED

    @property
    def acknowledgement(self) -> Acknowledgement | None:
        if self.acknowledged_at is None:
            return None
        return Acknowledgement(
            by=self.acknowledged_by,
            at=self.acknowledged_at,
            incident_id=self.acknowledged_on or self.key,
            snoozed_until=self.snoozed_until,
        )

    @property
    def waiting(self) -> int | None:
        return 1 if self.put_off and not self.resolved else None

    @property
    def urgency(self) -> int | None:
        return None if self.resolved else self.severity.rank

    @property
    def open_storm(self) -> int | None:
        return None if self.resolved else self.storm_id


class Group(Record, frozen=True, kw_only=True):
    """Points from a cause to its latest incident on each route."""

    incidents: Mapping[str, int]


class Watch(Record, frozen=True, kw_only=True):
    """An expectation on its way to its next deadline."""

    INDEXES = ("dag", "in_rules")

    key: str
    dag: str
    expectation: Expectation
    in_rules: int | None
    """None if its DAG declares it."""
    since: datetime
    due_at: datetime
    run: str | None = None
    """Set if it is of one run."""
    met_at: datetime | None = None
    """When the last success that counts happened."""
    last_run: RunOrder | None = None
    """The latest that succeeded."""
    scheduled: bool = False
    """Whether a scheduled run has met it, so that a manual one is an extra."""
    read: bool = False
    """Its last success came from a source, which hears of one only at its next poll."""
    misses: int = 0
    """Deadlines in a row that no run has made up for."""


class Counter(Record, frozen=True, kw_only=True):
    value: int


class Deployment(Record, frozen=True, kw_only=True):
    """Which Airflows report under one name, known by their base URLs."""

    key: str
    base_urls: tuple[str, ...] = ()
    """The latest last."""
    changed_at: datetime = LONG_AGO
    """When the latest took over, by its sender's clock."""
    mistakes: Mapping[str, datetime] = field(default_factory=dict)
    """Those in its set-up that have an alert, with when each last showed."""
