"""Random nights, for the property tests."""

from datetime import timedelta
from random import Random

from hypothesis import strategies as st

from tests.timeline import MIDNIGHT
from tocsin.core.model.events import Acknowledged, Resolved, SilenceCreated, Snoozed, WorkRemoved
from tocsin.core.model.record import replace
from tocsin.web.ingest.posted_event import parse_event

ROUTES = """
  - {name: critical, match: {severity: critical}, to: [pager, chat], continue: true}
  - {name: strict, match: {dag: ledger}, to: [mail, pager], resolve: rerun}
  - {name: rest, to: [chat]}
"""
QUIET_ROUTES = """
  - name: critical
    match: {severity: critical}
    to: [pager, chat]
    continue: true
    storm_limit: 1
  - name: ledger
    match: {dag: ledger}
    to: [mail]
    after_failures: 2
    hold_during: night
    digest: {timezone: UTC}
  - name: rest
    to: [chat]
    storm_limit: 1
    escalate: [{after: 10m, to: [pager]}, {after: 1h, to: [pager, mail]}]
    early_warning: {on_retry: 2, after: 2m}
windows:
  night: {from: "22:00", to: "02:00", timezone: Europe/Berlin}
inhibit:
  - {while: {dag: orders, task: load}, hold: {task: export}}
  - {while: {dag: ledger, task: export}, hold: {dag: orders, task: load}}
"""
_TYPES = (
    ["task.failed"] * 4
    + ["task.succeeded"] * 3
    + ["task.retrying", "task.retrying", "run.failed", "run.succeeded", "sla.missed"]
)
_ERRORS = [None, *({"type": "OperationalError", "message": f'host "{host}" is down'} for host in "abc")]

_reports = st.fixed_dictionaries(
    {
        "type": st.sampled_from(_TYPES),
        "dag_id": st.sampled_from(["orders", "ledger"]),
        "task_id": st.sampled_from(["load", "export"]),
        "map_index": st.sampled_from([-1, -1, -1, 0, 1]),
        "run_id": st.sampled_from(["2026-03-07", "2026-03-08", "2026-03-09"]),
        "try_number": st.integers(1, 3),
        "severity": st.sampled_from([None, None, "warning", "critical"]),
        "error": st.sampled_from(_ERRORS),
        "delay": st.sampled_from([0, 0, 0, 30, 4_000]),
    }
)
_actions = st.fixed_dictionaries(
    {
        "type": st.sampled_from([Acknowledged, Resolved, Snoozed]),
        "incident_id": st.integers(1, 4),
    }
)
_silences = st.fixed_dictionaries(
    {
        "type": st.just(SilenceCreated),
        "match": st.sampled_from([{"dag": ("orders",)}, {"task": ("load",)}]),
    }
)
_gaps = st.sampled_from([1, 1, 20, 20, 300, 2_000, 15_000, 1_400_000])


@st.composite
def stories(draw, with_people=True):
    steps = (
        st.one_of(_reports, _reports, _reports, _reports, _actions, _silences) if with_people else _reports
    )
    now, events = MIDNIGHT, []
    for gap, step in draw(st.lists(st.tuples(_gaps, steps), min_size=5, max_size=40)):
        now += timedelta(seconds=gap)
        if "dag_id" not in step:
            fields = dict(step, at=now, arrived_at=now, author="admin")
            kind = fields.pop("type")
            if kind in (Snoozed, SilenceCreated):
                fields["ends_at"] = now + timedelta(seconds=draw(_gaps))
            events.append(kind(**fields, starts_at=now) if kind is SilenceCreated else kind(**fields))
        else:
            at = now - timedelta(seconds=step["delay"])
            events.append(parse_event({**step, "run_at": step["run_id"], "at": at}, now))
    return events


EXPECTING = (
    "",
    "expect: [{dag: orders, task: load, every: 10m}, {dag: ledger, by: '01:00'}, {dag: orders, within: 5m}]",
    "expect: [{dag: '*', deployment: other, grace: 10m}, {asset: 's3://lake/orders', every: 1h}]",
)
_RARELY = {
    "type": ["task.failed", "task.retrying", "run.started", "run.succeeded", "run.failed", "sla.missed"],
    "deployment": ["other"],
    "map_index": [0, 1],
    "try_number": [2, None],
    "run_at": [None],
    "run_type": ["scheduled", "manual", "backfill"],
    "run_started_at": ["2026-03-08T23:59Z", "2026-03-09T00:01Z"],
    "logical_date": ["2026-03-08"],
    "reason": ["marked_by_hand"],
    "team": ["data", "finance"],
    "severity": ["warning", "critical"],
    "log_url": [f"https://{host}.example.com/dags/orders" for host in "ab"],
    "version": ["1", "2"],
    "paused": [True, False],
    "paused_after": [3],
    "schedule": [{"cron": "*/10 * * * *"}, {"every": "1h"}],
    "expect": [[], [{"every": "10m"}], [{"within": "1m"}]],
    "produces": [[], ["s3://lake/orders"]],
    "consumes": [[], ["s3://lake/orders"]],
    "waits_for": [[], [{"dag_id": "orders"}]],
    "source": ["airflow"],
    "imported": [True],
    "removed": [True],
}
_EACH_TEN_MINUTES = {"schedule": {"cron": "*/10 * * * *"}}
_HABITS = (
    {},
    {"team": "data", "run_type": "scheduled"},
    {"map_index": 0, "map_count": 1},
    {"deployment": "other", **_EACH_TEN_MINUTES},
    {"expect": [{"grace": "10m"}], **_EACH_TEN_MINUTES},
    {"expect": [{"task": "load", "every": "10m"}, {"within": "5m"}], "run_type": "scheduled"},
)


@st.composite
def good_days(draw):
    """Mostly plain successes. Each event differs from the day's habit in a few ways at most."""
    chance, now, events = Random(draw(st.integers(0, 2**32))), MIDNIGHT, []
    habits = draw(st.sampled_from(_HABITS))
    for _ in range(draw(st.integers(20, 60))):
        now += timedelta(seconds=chance.choice([1, 1, 20, 300, 4_000]))
        run = chance.choice(["2026-03-08T23:50Z", "2026-03-09T00:00Z", f"{now:%Y-%m-%dT%H:00Z}"])
        posted = {
            "type": "task.succeeded",
            "dag_id": chance.choice(["orders", "ledger"]),
            "task_id": chance.choice(["load", "export", "check", "clean"]),
            "run_id": run,
            "run_at": run,
            "try_number": 1,
            "at": now - timedelta(seconds=chance.choice([0, 0, 30, 4_000])),
            **habits,
        }
        for name in chance.choices([*_RARELY, *["type"] * 5], k=chance.choice([0, 1, 1, 2, 4])):
            posted[name] = chance.choice(_RARELY[name])
        event = parse_event(posted, now)
        if "removed" in posted:
            events.append(WorkRemoved(at=now, arrived_at=now, dag_id=event.dag_id))
        else:
            events.append(replace(event, source=posted.get("source"), imported="imported" in posted))
    return events


def tell(timeline, events):
    for event in events:
        timeline.go_to(event.arrived_at).send(event)
    return timeline
