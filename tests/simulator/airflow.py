"""An Airflow that knows what truly happened."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count

from tests.simulator.model import DAY, HOUR, MINUTE, SECOND, SEVERITIES, START, Attempt, Instance

TEAMS = ("finance", "ml")
SHARED_ERRORS = (
    'OperationalError: could not translate host name "warehouse.example.com" to address',
    "ModuleNotFoundError: No module named 'pyarrow'",
    'UndefinedTable: relation "raw.orders" does not exist',
)
PRIVATE_ERRORS = (
    "KeyError: 'id'",
    "ZeroDivisionError: division by zero",
    "IndexError: list index out of range",
)


@dataclass(frozen=True)
class Shape:
    dags: int
    most_tasks: int
    hours: int
    periods_in_minutes: tuple[int, ...]
    failure_rates: tuple[float, ...]


# By how often they come: an ordinary night, one of storms, and one that outlasts an acknowledgement.
_SHAPES = {
    Shape(3, 3, 5, (30, 60, 60, 120), (0.03, 0.15, 0.5)): 14,
    Shape(9, 1, 2, (60, 120), (0.15, 0.8, 0.8)): 5,
    Shape(2, 1, 30, (40, 60), (0.03, 0.15, 0.5)): 1,
}


@dataclass(frozen=True)
class Task:
    name: str
    team: str
    severity: str
    retries: int
    mapped_from: datetime | None


@dataclass(frozen=True)
class Dag:
    name: str
    team: str
    severity: str
    period: timedelta
    tasks: tuple[Task, ...]
    failure_rate: float
    killed_share: float
    usual_error: str
    ends_with_all_done: bool


@dataclass(frozen=True)
class Outage:
    start: datetime
    end: datetime
    error: str
    dags: list[Dag]


@dataclass
class Run:
    dag: Dag
    name: str
    type: str
    due: datetime
    started_at: datetime = START
    indexes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    latest: dict[Instance, Attempt] = field(default_factory=dict)


class Airflow:
    """`attempts` holds all that happens in one night."""

    def __init__(self, random):
        self._random = random
        self.attempts = []
        [self._shape] = random.choices(list(_SHAPES), _SHAPES.values())
        self.end = START + self._shape.hours * HOUR
        self.dags = [self._dag(f"dag{n}") for n in range(self._shape.dags)]
        self._outages = [self._outage() for _ in range(random.randint(0, 3))]
        for dag in self.dags:
            for run, start in self._runs(dag):
                self._see_through(run, start)

    def _chance(self, probability):
        return self._random.random() < probability

    def _between(self, shortest, longest):
        return self._random.randint(shortest // SECOND, longest // SECOND) * SECOND

    def _some_time(self):
        return START + self._between(SECOND, self.end - START)

    def _dag(self, name):
        choice = self._random.choice
        team, severity = choice(TEAMS), choice((*SEVERITIES, "critical"))
        tasks = tuple(
            Task(
                task,
                choice(TEAMS) if self._chance(0.2) else team,
                choice(SEVERITIES) if self._chance(0.3) else severity,
                retries=choice((0, 0, 1, 2)),
                mapped_from=choice((START, self._some_time())) if self._chance(0.25) else None,
            )
            for task in ("load", "check", "send")[: self._random.randint(1, self._shape.most_tasks)]
        )
        return Dag(
            name,
            team,
            severity,
            choice(self._shape.periods_in_minutes) * MINUTE,
            tasks,
            failure_rate=choice(self._shape.failure_rates),
            killed_share=choice((0, 0.25, 0.8)),
            usual_error=choice(PRIVATE_ERRORS),
            ends_with_all_done=self._chance(0.2),
        )

    def _outage(self):
        start = self._some_time() - HOUR
        end = start + self._between(10 * MINUTE, self.end - START)
        dags = [dag for dag in self.dags if self._chance(0.6)]
        return Outage(start, end, self._random.choice(SHARED_ERRORS), dags)

    def _runs(self, dag):
        for n in range((self.end - START) // dag.period):
            due = START + n * dag.period
            yield Run(dag, f"run{n}", "scheduled", due), due + self._between(SECOND, MINUTE)
        if self._chance(0.2):
            now = self._some_time()
            yield Run(dag, "manual", "manual", now), now
        if self._chance(0.1):
            yield Run(dag, "future", "manual", START + 365 * DAY), self._some_time()
        if self._chance(0.1):
            now = self._some_time()
            for n in range(3):
                yield Run(dag, f"backfill{n}", "backfill", START - (9 - n) * DAY), now + n * MINUTE

    def _see_through(self, run, start):
        """People clear a run, or delete it and make it anew, mostly when something in it has failed."""
        ended = self._start(run, start, clear_all=True)
        while self._chance(0.3 if ended.failed_tasks or ended.timed_out else 0.04):
            start = ended.ended_at + self._between(5 * SECOND, self._random.choice((2 * MINUTE, HOUR)))
            if made_anew := self._chance(0.25):
                run.latest.clear()
            ended = self._start(run, start, clear_all=made_anew or self._chance(0.3))

    def _start(self, run, start, clear_all):
        dag, run.started_at = run.dag, start
        whole = Instance(dag.name, run.name)
        self._record(run, whole, dag, "started", start)
        end, hangs = start + SECOND, False
        for task in dag.tasks:
            if clear_all:
                is_mapped = task.mapped_from and task.mapped_from <= start
                run.indexes[task.name] = tuple(range(self._random.randint(1, 3))) if is_mapped else (-1,)
            for index in run.indexes[task.name]:
                instance = Instance(dag.name, run.name, task.name, index)
                before = run.latest.get(instance)
                if before and not clear_all and (before.state == "succeeded" or self._chance(0.1)):
                    continue
                if not before and self._chance(0.03):
                    hangs = True
                else:
                    end = max(end, self._run_task(run, task, instance, start))
        failed = tuple(
            attempt
            for instance, attempt in run.latest.items()
            if attempt.state == "failed" and instance.index in run.indexes[instance.task]
        )
        state = "failed" if hangs or (failed and not dag.ends_with_all_done) else "succeeded"
        end += self._between(10 * MINUTE, 3 * HOUR) if hangs else self._between(SECOND, 20 * SECOND)
        return self._record(run, whole, dag, state, end, timed_out=hangs, failed_tasks=failed)

    def _run_task(self, run, task, instance, now):
        """Tries until it ends for good, and gives the time. It may be cleared while its run goes on."""
        error = run.dag.usual_error if self._chance(0.6) else self._random.choice(PRIVATE_ERRORS)
        for retries_left in count(task.retries, -1):
            started_at = now + self._between(SECOND, 30 * SECOND)
            now = started_at + self._between(SECOND, self._random.choice((30 * SECOND, 6 * MINUTE)))
            outage = next((o for o in self._outages if o.start <= now < o.end and run.dag in o.dags), None)
            fails = outage or self._chance(run.dag.failure_rate)
            killed = bool(fails) and not outage and self._chance(run.dag.killed_share)
            before = run.latest.get(instance)
            run.latest[instance] = attempt = self._record(
                run,
                instance,
                task,
                ("retrying" if retries_left else "failed") if fails else "succeeded",
                now,
                started_at=started_at,
                try_number=before.try_number + 1 if before else 1,
                indexes=run.indexes[task.name],
                error=(outage.error if outage else error) if fails and not killed else None,
                killed=killed,
            )
            if attempt.state != "retrying":
                break
        return self._run_task(run, task, instance, now) if self._chance(0.1 if fails else 0.06) else now

    def _record(self, run, instance, owner, state, at, **details):
        of_run = run.type, run.due, run.started_at
        self.attempts.append(Attempt(instance, state, at, owner.team, owner.severity, *of_run, **details))
        return self.attempts[-1]
