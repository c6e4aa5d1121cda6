"""The core's doors: an event comes, time passes, rules are loaded, or Tocsin is back after an outage."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from tocsin.core import timers
from tocsin.core.acknowledging import acknowledge_failures, follow, follow_slice
from tocsin.core.actions import (
    add_note,
    begin_silence,
    end_silence,
    record_rerun,
    record_resend,
    record_test,
    take_acknowledgement,
    take_resolution,
)
from tocsin.core.chasing import escalate, sum_up, wake
from tocsin.core.decisions import Decision, Note
from tocsin.core.digests import send_digest
from tocsin.core.early_warnings import check_retrying
from tocsin.core.ending import end_slice, expire, expire_slice, settle_down
from tocsin.core.events import AIRFLOW_TYPES, Event, EventType
from tocsin.core.faults import take_fault, take_recovery
from tocsin.core.findings import take_inspection, take_removal
from tocsin.core.grouping import regroup, regroup_all
from tocsin.core.inheriting import with_inherited
from tocsin.core.inhibiting import give_grace
from tocsin.core.lateness import check_deadline
from tocsin.core.mending import recover
from tocsin.core.mix_ups import end_mix_ups
from tocsin.core.raising import move_slice
from tocsin.core.records import Key, TimerKind, Watch
from tocsin.core.releasing import release, release_slice, resume_slice
from tocsin.core.reports import take_report
from tocsin.core.resolving import close_flapping, resolve_failures
from tocsin.core.rules import Rules
from tocsin.core.state import State
from tocsin.core.turn import Turn
from tocsin.core.watching import follow_rules, wait_for_spools

_HANDLERS: Mapping[EventType, Callable[[Turn, Event], None]] = {
    **dict.fromkeys(AIRFLOW_TYPES, take_report),
    EventType.INSPECTED: take_inspection,
    EventType.REMOVED: take_removal,
    EventType.ACKNOWLEDGED: take_acknowledgement,
    EventType.SNOOZED: take_acknowledgement,
    EventType.RESOLVED: take_resolution,
    EventType.NOTED: add_note,
    EventType.RERUN: record_rerun,
    EventType.RESENT: record_resend,
    EventType.TESTED: record_test,
    EventType.SILENCE_BEGUN: begin_silence,
    EventType.SILENCE_ENDED: end_silence,
    EventType.BROKEN: take_fault,
    EventType.MENDED: take_recovery,
    EventType.AIRFLOW_BROKEN: take_fault,
    EventType.AIRFLOW_MENDED: take_recovery,
}
_TIMERS: Mapping[TimerKind, Callable[[Turn, str], None]] = {
    TimerKind.EXPIRY: expire,
    TimerKind.RELEASE: release,
    TimerKind.SETTLING: settle_down,
    TimerKind.STORM: sum_up,
    TimerKind.ESCALATION: escalate,
    TimerKind.SNOOZE: wake,
    TimerKind.WARNING: check_retrying,
    TimerKind.DIGEST: send_digest,
    TimerKind.DEADLINE: check_deadline,
    TimerKind.FOLLOW: follow,
    TimerKind.MIX_UP: end_mix_ups,
}
_JOBS: Mapping[type, Callable[[Turn, Any, Sequence[Key]], None]] = {
    timers.End: end_slice,
    timers.Expire: expire_slice,
    timers.Recover: recover,
    timers.ResolveByHand: resolve_failures,
    timers.CloseFlapping: close_flapping,
    timers.Acknowledge: acknowledge_failures,
    timers.Follow: follow_slice,
    timers.Release: release_slice,
    timers.Resume: resume_slice,
    timers.GiveGrace: give_grace,
    timers.MoveOut: move_slice,
    timers.Regroup: regroup,
}


class Outcome(Struct, frozen=True):
    at: datetime
    notes: list[Note]
    event: Event | None = None
    """As it was routed, with what it inherited. None for a timer."""

    @property
    def decision(self) -> Decision:
        return Decision.of(self.notes)


def decide(state: State, rules: Rules, event: Event) -> Outcome:
    """Handle an event at the time of its arrival. Let time pass up to then first."""
    turn = Turn(state, rules, event.arrived_at)
    if event.type in AIRFLOW_TYPES:
        event = with_inherited(turn, event)
    _HANDLERS[event.type](turn, event)
    return Outcome(turn.now, turn.notes, event)


def pass_time(state: State, rules: Rules, until: datetime) -> Iterator[Outcome]:
    """Fire each due timer at its own time, so that a busy engine decides as an idle one would."""
    while timer := state.take_due_timer(until):
        if later := timer.slice:
            turn = Turn(state, rules, timer.due_at, began_at=later.began_at, worked_on=list(later.keys))
            _JOBS[type(later.job)](turn, later.job, later.keys)
        else:
            turn = Turn(state, rules, timer.due_at)
            _TIMERS[timer.kind](turn, timer.subject)
        yield Outcome(turn.now, turn.notes)


def load_rules(state: State, rules: Rules, now: datetime) -> Outcome:
    """An expectation counts from the moment that it first comes through here."""
    turn = Turn(state, rules, now)
    regroup_all(turn)
    follow_rules(turn)
    return Outcome(now, turn.notes)


def come_back(state: State, rules: Rules, now: datetime, watches: Iterable[Watch]) -> None:
    wait_for_spools(Turn(state, rules, now), watches)
