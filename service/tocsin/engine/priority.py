"""In a backlog, a failure goes ahead of other DAGs' events, and takes its own DAG's earlier ones along."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from tocsin.core.model.events import Event, Report
from tocsin.core.model.severity import Severity
from tocsin.core.model.subject import Kind, Subject
from tocsin.core.routing.rules import Rules
from tocsin.store.database import Connection
from tocsin.store.events import backlog

LONG_BACKLOG = 5_000
"""In a shorter one, only a critical failure goes ahead."""
SHORT_BACKLOG = 250
"""Of events and timers. Fewer are gone in a moment, and are decided strictly in order."""
LARGEST_SHARE = 0.001
"""A DAG with more of the backlog than this is a part of it."""
MOST_OF_ONE_DAG = 200
MOST_AHEAD = 100
MOST_CRITICAL = 20
"""Where more come at once, they are the backlog."""
_WORD = re.compile(r"\b[^\W\d_]+\b")
_TELLING_WORDS = 4


class Priority:
    """What it remembers only spares a second look. Whatever it misses is decided in its turn."""

    def __init__(self) -> None:
        self._critical, self._others = _Look(), _Look()

    def take(self, connection: Connection, rules: Rules, timers_ahead: int) -> list[Event]:
        first, last = backlog.first_pending_seq(connection), backlog.last_seq(connection)
        if first is None:
            return []
        taken = [*self._of_critical(connection, rules, first, last, timers_ahead)]
        if not taken and last - first >= LONG_BACKLOG:
            taken += self._of_any_failure(connection, first, last)
        if taken:
            taken += _pending_of(connection, backlog.NO_DAG, first)
        return sorted({event.seq: event for event in taken}.values(), key=lambda event: event.seq)

    def _of_critical(
        self, connection: Connection, rules: Rules, first: int, last: int, timers_ahead: int
    ) -> Iterator[Event]:
        soon = first - 1 + max(SHORT_BACKLOG - timers_ahead, 0)
        failures = backlog.critical_failures(connection, max(self._critical.after, soon), LONG_BACKLOG)
        for dag in _least_alike(failures)[:MOST_CRITICAL]:
            own = _pending_of(connection, dag, first)
            critical = [
                each for each in own if isinstance(each, Report) and each.severity is Severity.CRITICAL
            ]
            if len(own) < MOST_OF_ONE_DAG and not any(_may_have_a_root(each, rules) for each in critical):
                yield from own
        self._critical.reach(last)

    def _of_any_failure(self, connection: Connection, first: int, last: int) -> list[Event]:
        most = min(int((last - first) * LARGEST_SHARE), MOST_OF_ONE_DAG)
        dags = backlog.urgent_dags(connection, self._others.after, first, most, MOST_AHEAD + 1)
        taken: list[Event] = []
        for dag in dags:
            if len(taken) >= MOST_AHEAD:
                return taken
            taken += _pending_of(connection, dag, first)
        self._others.reach(last)
        return taken


def _least_alike(failures: Sequence[tuple[str, str | None, str]]) -> list[str]:
    """Their DAGs: the newest of each team and error, the rarest first, and then the next of each.

    An outage's errors begin with the same words. Finding their causes would cost as much as deciding them.
    """
    alike = defaultdict[object, list[str]](list)
    for dag, team, error in failures:
        alike[team, *_WORD.findall(error)[:_TELLING_WORDS]].append(dag)
    in_turn = chain.from_iterable(zip_longest(*sorted(alike.values(), key=len)[:MOST_CRITICAL]))
    return list(dict.fromkeys(filter(None, in_turn)))


class _Look:
    """Each stretch of the log is looked at twice, since PostgreSQL commits its numbers out of order."""

    def __init__(self) -> None:
        self.after = self._seen = 0

    def reach(self, last: int) -> None:
        self.after, self._seen = self._seen, last


def _pending_of(connection: Connection, dag: str, first: int) -> Sequence[Event]:
    return [each.decode() for each in backlog.pending_of(connection, dag, first, MOST_OF_ONE_DAG)]


def _may_have_a_root(report: Report, rules: Rules) -> bool:
    """Ahead of the failure that explains it, it would page a team that is only blocked."""
    return bool(report.waits_for or rules.inhibitions_of(Subject.of(Kind.FAILED, report, [report.error])))
