from msgspec import Struct

from tocsin.core.alert_names import alert_name
from tocsin.core.causes import NO_CAUSE, Cause, cause_of
from tocsin.core.events import Event
from tocsin.core.facts import first_error
from tocsin.core.keys import key_of
from tocsin.core.records import Alert, Ending, Fact, Failure, RunOrder
from tocsin.core.rules import BY_CAUSE, Route, Rules
from tocsin.core.subject import Kind, Subject
from tocsin.core.wording import one_line


class Trouble(Struct, frozen=True, kw_only=True):
    """A final failure, a miss, an early warning or something broken, on its way to the routes."""

    kind: Kind
    event: Event
    attempts: tuple[Fact, ...]
    run_order: RunOrder | None = None
    remark: str = ""
    related: tuple[int, ...] = ()
    watch: str | None = None
    mended_by: Ending | None = None
    """Set if a success that is already known has mended it."""

    @property
    def name(self) -> str:
        return alert_name(self.kind, self.event.deployment, self.event.dag_id, self.event.task_id)

    def subject(self) -> Subject:
        kind = Kind.FAILED if self.kind is Kind.RETRYING else self.kind
        return Subject.of(kind, self.event, (first_error(self.attempts), self.attempts[-1].error))

    def cause(self, rules: Rules, subject: Subject) -> Cause:
        """The rules' name for it, or else what its first error says."""
        if named := rules.named_cause(subject):
            return Cause(key_of("named", named.title), generic=False, title=named.title)
        error = first_error(self.attempts)
        if error and (self.kind in (Kind.FAILED, Kind.RETRYING) or (self.kind is Kind.BROKEN and error.type)):
            return cause_of(error)
        return Cause(NO_CAUSE.key, generic=True, title=one_line(str(error or self.remark)))


def trouble_of(alert: Alert, failure: Failure) -> Trouble:
    """A stored failure, to be routed again."""
    last = failure.attempts[-1]
    event = Event(
        type=last.type,
        at=last.at,
        arrived_at=failure.arrived_at,
        deployment=alert.deployment,
        dag_id=alert.dag_id,
        task_id=alert.task_id,
        map_index=failure.map_index,
        run_id=failure.run_id,
        run_at=failure.run_order.due if failure.run_order else None,
        severity=(failure.subject or alert.subject).severity,
        runbook=alert.runbook,
    )
    return Trouble(
        kind=alert.kind,
        event=event,
        attempts=failure.attempts,
        run_order=failure.run_order,
        remark=failure.remark,
        related=failure.related,
        watch=failure.watch,
    )


def as_grouped(cause: Cause, subject: Subject, route: Route) -> Cause:
    """Under `group_by`, the values of its fields stand for the cause."""
    if route.group_by == (BY_CAUSE,):
        return cause
    values = [cause.key if field == BY_CAUSE else sorted(subject.values(field)) for field in route.group_by]
    return Cause(key_of(*values), cause.generic and BY_CAUSE in route.group_by, cause.title)
