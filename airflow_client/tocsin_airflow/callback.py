"""The callbacks that a DAG hands to Airflow."""

from __future__ import annotations

import time

from tocsin_airflow import runtime
from tocsin_airflow.guard import NeverRaises
from tocsin_airflow.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

START_SLOT = "on_execute_callback"
FAILURE_SLOT = "on_failure_callback"
SUCCESS_SLOT = "on_success_callback"
SLA_SLOT = "sla_miss_callback"
TASK_SLOTS = (FAILURE_SLOT, "on_retry_callback", SUCCESS_SLOT)
RUN_SLOTS = (FAILURE_SLOT, SUCCESS_SLOT)


class Callback:
    """Ours for one of Airflow's callback parameters, its slot.

    An object rather than a closure, so that it can be pickled and the policy hook can tell it from others.
    """

    def __init__(self, slot: str, options: Options) -> None:
        self.slot = slot
        self.options = options
        self.__name__ = f"tocsin_{slot}"  # Airflow logs a callback by this.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Callback) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.slot)

    def __repr__(self) -> str:
        return f"{self.__name__}({self.options!r})"


class OutcomeCallback(Callback):
    """Reports that a task or a run has failed, will be retried or has succeeded."""

    def __call__(self, context: Mapping[str, object]) -> None:
        began = time.monotonic()
        with NeverRaises("report this outcome"):
            from tocsin_airflow import events, sending

            asked = time.monotonic()
            outcome = events.of_outcome(self.slot, context, self.options)
            # The wait for Airflow's answers must not cost the event its time.
            sending.report(outcome, began + time.monotonic() - asked)


class StartCallback(Callback):
    """Reports that a run has started, from one of its first tasks: a listener would run in the scheduler."""

    def __call__(self, context: Mapping[str, object]) -> None:
        began = time.monotonic()
        with NeverRaises("report the start of this run"):
            from tocsin_airflow import events, sending

            sending.report(events.of_start(context, self.options), began)


class SlaCallback(Callback):
    """Reports the tasks that missed their SLA, on Airflow 2."""

    def __call__(
        self,
        dag: object,
        task_list: object = None,
        blocking_task_list: object = None,
        slas: Iterable[object] = (),
        blocking_tis: object = None,
    ) -> None:
        with NeverRaises("report this SLA miss"):
            from tocsin_airflow import events, sending

            misses = events.of_sla_misses(slas, dag, self.options)
            sending.report(misses, began=time.monotonic())  # A slow database must not cost them their time.


on_failure = OutcomeCallback(FAILURE_SLOT, Options())
on_retry = OutcomeCallback("on_retry_callback", Options())
on_success = OutcomeCallback(SUCCESS_SLOT, Options())
on_sla_miss = SlaCallback(SLA_SLOT, Options())


def on_deadline(context: Mapping[str, object], **options: object) -> None:
    """Report a missed Deadline Alert of Airflow 3, as its `SyncCallback`.

    That callback's `kwargs` take `team`, `severity`, `runbook` and `labels`, which win over the DAG's.
    """
    began = time.monotonic()
    with NeverRaises("report this missed deadline"):
        from tocsin_airflow import deadlines, events, sending

        sending.report([events.of_deadline(context, *deadlines.read(options))], began)


async def on_deadline_async(context: Mapping[str, object], **options: object) -> None:
    """`on_deadline` as an `AsyncCallback`, which leaves the triggerer's event loop free."""
    import asyncio

    runtime.triggerer_loop = asyncio.get_running_loop()
    await asyncio.to_thread(on_deadline, context, **options)


def callbacks(
    team: str | None = None,
    severity: str | None = None,
    runbook: str | None = None,
    labels: Mapping[str, object] | None = None,
    expect: Mapping[str, object] | Sequence[Mapping[str, object]] | None = None,
    **unknown: object,
) -> dict[str, Callback]:
    """The failure, retry and success callbacks, to unpack into `default_args` or one task's arguments."""
    return for_task(Options(team, severity, runbook, labels, expect, **unknown))


def dag_callbacks(
    team: str | None = None,
    severity: str | None = None,
    runbook: str | None = None,
    labels: Mapping[str, object] | None = None,
    expect: Mapping[str, object] | Sequence[Mapping[str, object]] | None = None,
    **unknown: object,
) -> dict[str, Callback]:
    """The run and SLA callbacks, to unpack into `DAG(...)` where the policy hook is not installed."""
    return for_dag(Options(team, severity, runbook, labels, expect, **unknown))


def for_task(options: Options) -> dict[str, Callback]:
    return {slot: OutcomeCallback(slot, options) for slot in TASK_SLOTS}


def for_dag(options: Options) -> dict[str, Callback]:
    slots: dict[str, Callback] = {slot: OutcomeCallback(slot, options) for slot in RUN_SLOTS}
    if runtime.is_airflow_2():
        slots[SLA_SLOT] = SlaCallback(SLA_SLOT, options)
    return slots


def holds_ours(owner: object, slot: str) -> bool:
    return any(isinstance(each, Callback) for each in listed(getattr(owner, slot, None)))


def listed(slot_value: object) -> list[object]:
    """The callbacks in a slot, for which Airflow takes none, one or several."""
    if isinstance(slot_value, (list, tuple, set)):
        return list(slot_value)
    return [] if slot_value is None else [slot_value]
