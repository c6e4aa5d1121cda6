"""The engine: one transaction takes pending events and due timers through the core."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from datetime import datetime
from itertools import takewhile

from msgspec import ValidationError

from tocsin.config.rules_file.assembly import Config
from tocsin.core.context import Context
from tocsin.core.decide import Outcome, decide, load_rules, pass_time
from tocsin.core.lookahead import load_ahead
from tocsin.core.model.events import FAILURES, Event, EventType
from tocsin.core.model.timers import Timer
from tocsin.core.model.times import LONG_AGO
from tocsin.core.routing.rules import Rules
from tocsin.core.routing.silence_index import SilenceIndex
from tocsin.core.slices import SLICE
from tocsin.delivery.dispatch import lease_notifications
from tocsin.delivery.leases import Lease
from tocsin.delivery.outbox import owe
from tocsin.engine.clock import PULSE, pulse
from tocsin.engine.priority import Priority
from tocsin.engine.set_aside import Culprit, Siding
from tocsin.health import faults
from tocsin.node import Node
from tocsin.store.database import STALL_SECONDS, DatabaseUnavailable, TookTooLong
from tocsin.store.events import event_log, search_index
from tocsin.store.events.event_log import StoredEvent
from tocsin.store.records import RecordStore, RecordWriter
from tocsin.store.totals import Totals

BATCH_SIZE = 2_000
SMALLEST_BATCH = 250
"""What is read after a small batch or a costly one. From there it grows, so that little is read in vain."""
MOST_ALERTS_IN_A_BATCH = 400
LONGEST_BATCH_SECONDS = 0.2
BATCH_BYTES = 2_000_000
"""Of events and records as they are stored. In memory they take several times as much."""
TRIES = 3
_ALERTING = frozenset((*FAILURES, EventType.SLA_MISSED))
_FEW = 20

log = logging.getLogger(__name__)


def _in_order(state: Context, rules: Rules, pending: Sequence[Event], until: datetime) -> Iterator[Outcome]:
    for event in pending:
        yield from pass_time(state, rules, event.arrived_at)
        yield decide(state, rules, event)
    yield from pass_time(state, rules, until)


def _a_moments_work(stored: Iterable[StoredEvent]) -> Iterator[Event]:
    """What raises an alert costs many times what a success does, before the clock is first looked at."""
    alerts = 0
    for each in stored:
        yield (event := each.decode())
        alerts += event.type in _ALERTING
        if alerts == MOST_ALERTS_IN_A_BATCH:
            return


class Engine:
    """It keeps no alert state between batches, so any number of processes may run one."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._single_steps_left = self._batches_cut_off = 0
        self._is_behind = self._ran_out_of_time = self.has_left_work = False
        self._size, self._timers_ahead = SMALLEST_BATCH, 0
        self._priority = Priority()
        self._silences = SilenceIndex()
        self._siding = Siding(node)
        self._loaded: Rules | None = None
        self._tried: Rules | None = None
        self._seconds_deciding = 0.0
        self._pulsed_at = LONG_AGO
        self._leases: list[Lease] = []

    def hand_over_leases(self) -> list[Lease]:
        """Those that its commits have taken since the last call. Their attempts are to be started at once."""
        leases, self._leases = self._leases, []
        return leases

    def run_once(self, expects_work: bool = False) -> int:
        """Returns how many events and timers it handled."""
        config, now = self._node.config.current, self._node.clock()
        if config.rules is not self._tried or abs(now - self._pulsed_at) >= PULSE:
            self._keep_time(config, now)
            self._tried, self._pulsed_at = config.rules, now
            self._siding.take_over()
        if (self._single_steps_left or not expects_work) and not self._has_work():
            self._single_steps_left, self._size = 0, SMALLEST_BATCH
            self._is_behind = self.has_left_work = False
            return 0
        if self._single_steps_left:
            self._single_steps_left -= 1
            self.has_left_work = True
            self._step()
            return 1
        try:
            handled = self._batch()
        except Exception as error:
            if self._is_an_outage(error):
                # That is not the batch's fault, unless this one is too much for the database each time.
                self._batches_cut_off += 1
                if self._batches_cut_off >= TRIES:
                    self._single_steps_left = BATCH_SIZE
                raise
            self._single_steps_left = BATCH_SIZE
            log.warning("A batch failed (%s). Going on one event at a time.", type(error).__name__)
            return self.run_once()
        self._batches_cut_off = 0
        return handled

    def _is_an_outage(self, error: Exception) -> bool:
        """PostgreSQL ends a connection that is silent for too long, and its reason may get lost with it."""
        took, self._seconds_deciding = self._seconds_deciding, 0
        is_own_doing = isinstance(error, TookTooLong) or took >= STALL_SECONDS
        return isinstance(error, DatabaseUnavailable) and not is_own_doing

    def _keep_time(self, config: Config, now: datetime) -> None:
        """Whatever fails here is tried again at the next pulse. Events are decided all the same."""
        try:
            pulse(self._node)
            if config.rules is not self._loaded:
                self._load_rules(config, now)
        except Exception as error:
            if self._is_an_outage(error):
                raise
            log.exception("Could not bring the deadlines up to date.")
            text = f"Updating them failed with {type(error).__name__}, and is tried again. See Tocsin's log."
            faults.update(self._node, faults.DEADLINES, text, once=True)
            self._loaded = None

    def _load_rules(self, config: Config, now: datetime) -> None:
        with self._node.database.engine_lock() as connection:
            state = Context(records := RecordWriter(connection))
            self._store(records, config, state, [load_rules(state, config.rules, now)])
        faults.update(self._node, faults.DEADLINES, None)
        self._loaded = config.rules

    def _has_work(self) -> bool:
        with self._node.database.read() as connection:
            store = RecordStore(connection)
            return bool(event_log.pending(connection, 1) or store.first_due_timer(self._node.clock()))

    def _batch(self) -> int:
        with self._node.database.engine_lock() as connection:
            records = RecordWriter(connection)
            # Never twice in a row, so that the backlog moves too.
            was_behind, self._is_behind, self._ran_out_of_time = self._is_behind, False, False
            rules = self._node.config.current.rules
            if was_behind and (urgent := self._priority.take(connection, rules, self._timers_ahead)):
                return self._apply(records, urgent, [], urgent[-1].arrived_at)
            size = min(self._size, BATCH_SIZE)
            stored = event_log.pending(connection, size, BATCH_BYTES)
            pending, weight = list(_a_moments_work(stored)), sum(len(each.body) for each in stored)
            is_full = len(stored) == size or len(pending) < len(stored) or weight >= BATCH_BYTES
            until = pending[-1].arrived_at if is_full else self._node.clock()
            due = records.due_timers(until, size)
            if len(due) == size:
                # More timers may be due, and no event may come before them.
                is_full, until = True, due[-1].due_at
                pending = list(takewhile(lambda event: event.arrived_at < until, pending))
            handled = self._apply(records, pending, due, until) if pending or due else 0
            self._is_behind = self.has_left_work = is_full or self._ran_out_of_time
            self._timers_ahead = sum(SLICE if timer.slice else 1 for timer in due)
            is_costly = self._ran_out_of_time or len(pending) < len(stored)
            fitting = max(len(stored), handled) * BATCH_BYTES // max(weight + records.bytes_read, 1)
            wanted = handled + handled // 4 if is_costly else 4 * handled
            self._size = max(min(wanted, fitting), SMALLEST_BATCH)
            return handled

    def _apply(
        self, records: RecordWriter, pending: Sequence[Event], due: Sequence[Timer], until: datetime
    ) -> int:
        is_much = len(pending) + len(due) > _FEW or any(timer.slice for timer in due)
        with self._node.database.working_on_much(records.connection) if is_much else nullcontext():
            return self._decide_and_store(records, pending, due, until)

    def _decide_and_store(
        self, records: RecordWriter, pending: Sequence[Event], due: Sequence[Timer], until: datetime
    ) -> int:
        """Stops early when its time is up, and leaves the rest to the next transaction."""
        config, state = self._node.config.current, Context(records, due)
        state.silence_index = self._silences
        load_ahead(state, pending)
        outcomes: list[Outcome] = []
        began = time.monotonic()
        try:
            for outcome in _in_order(state, config.rules, pending, until):
                outcomes.append(outcome)
                self._ran_out_of_time = time.monotonic() - began > LONGEST_BATCH_SECONDS
                if self._ran_out_of_time:
                    break
        finally:
            self._seconds_deciding = time.monotonic() - began
        self._store(records, config, state, outcomes)
        self._seconds_deciding = 0
        return len(outcomes)

    def _store(self, records: RecordWriter, config: Config, state: Context, outcomes: list[Outcome]) -> None:
        connection, changed = records.connection, state.saved()
        changes = records.changes_of(state, outcomes)
        totals = Totals(state, outcomes)
        entries = search_index.Entries(outcome.event for outcome in outcomes if outcome.event)
        # A lease must outlast a power cut. All else would be decided again.
        with self._node.database.writing(connection, durable=any(each.audience for each in changed)):
            text_ids = entries.add_texts(connection)
            with self._node.database.pipelined(connection):
                records.save(changes)
                totals.add_to(connection)
                event_log.record(connection, outcomes)
                entries.add_to(connection, text_ids)
            owed = owe(connection, self._node, config, changed)
            leases = lease_notifications(connection, self._node, owed, changed)
        self._leases += leases

    def _step(self) -> None:
        """Handle one timer or one event, and set it aside if it keeps failing or running out of time."""
        tries: Counter[Culprit] = Counter()
        while True:
            culprit: Culprit | None = None
            try:
                with self._node.database.engine_lock() as connection:
                    records, pending = RecordWriter(connection), event_log.pending(connection, 1)
                    until = pending[0].arrived_at if pending else self._node.clock()
                    if culprit := records.first_due_timer(until):
                        due = records.due_timers(until, 1)
                        self._apply(records, [], due, due[0].due_at)
                    elif pending:
                        culprit = pending[0].seq
                        self._apply(records, [pending[0].decode()], [], until)
                return None
            except Exception as error:
                if self._is_an_outage(error) or culprit is None:
                    raise
                tries[culprit] += 1
                if tries[culprit] == TRIES:
                    log.exception("Setting aside what the engine cannot handle.")
                    return self._siding.set_aside(culprit, error)
                if isinstance(error, ValidationError):
                    self._siding.let_a_newer_engine_try()
