"""Hands events to Tocsin, past a proxy or a firewall that objects to what some of them say.

No status tells such a refusal from an outage or a wrong token. A request with no events does.
"""

from __future__ import annotations

import json
import time
from typing import NamedTuple

from tocsin_airflow import transport
from tocsin_airflow.faults import Busy, Fault, PassingFault, TooLarge
from tocsin_airflow.settings import Destination
from tocsin_airflow.withholding import shorter_forms


class Receipt(NamedTuple):
    accepted: int
    losses: list[str]
    """Lines for the task's log."""


class Courier:
    def __init__(self, destination: Destination, until: float) -> None:
        self._destination = destination
        self._until = until
        self._has_met_a_filter = False

    def hand_over(self, bodies: list[bytes]) -> Receipt | Fault:
        """Gives a fault that only these events meet, and raises one that any would."""
        outcome = self._post(bodies)
        if isinstance(outcome, Fault):
            self._check_the_way(outcome)
        return outcome

    def insist(self, body: bytes, needs_proof: bool) -> Receipt | Fault:
        """Like `hand_over`, for one event, which goes with less of its text if it must."""
        refusal = self._post([body])
        if isinstance(refusal, Receipt):
            return refusal
        # Two in a row between the checks, or a balancer with one dead server of two would pass for a filter.
        for repeat in range(_repeats_after(refusal) if needs_proof and not self._has_met_a_filter else 0):
            if repeat % 2 == 0:
                self._check_the_way(refusal)
            if isinstance(outcome := self._post([body]), Receipt):
                return outcome
        for lacking, form in shorter_forms(body):
            if isinstance(outcome := self._post([form]), Receipt):
                self._has_met_a_filter = True
                loss = f"{refusal} So {_name(body)} went without {lacking}."
                return outcome._replace(losses=[loss, *outcome.losses])
        self._check_the_way(refusal)
        return refusal

    def _check_the_way(self, refusal: Fault) -> None:
        if self._time_left() <= 0:
            raise PassingFault(str(refusal))
        transport.post(self._destination, [], self._time_left())

    def _post(self, bodies: list[bytes]) -> Receipt | Fault:
        time_left = self._time_left()
        if time_left <= 0:
            url = self._destination.url
            raise PassingFault(f"There was no time left to send everything to Tocsin at {url}.")
        try:
            rejections = transport.post_unless_ignored(self._destination, bodies, time_left)
        except (Busy, transport.ForeignEvent):
            raise
        except Fault as fault:
            return fault
        losses = [f"Tocsin rejected an event for good: {reason}" for reason in rejections]
        return Receipt(len(bodies) - len(rejections), losses)

    def _time_left(self) -> float:
        return self._until - time.monotonic()


def _repeats_after(refusal: Fault) -> int:
    """Text that is left out is lost, so the likelier a refusal is mere chance, the more proof it takes."""
    if isinstance(refusal, (TooLarge, transport.Ignored)):
        return 1
    return 4 if isinstance(refusal, PassingFault) else 2


def _name(body: bytes) -> str:
    event = json.loads(body)
    subject = ".".join(str(event[name]) for name in ("dag_id", "task_id") if name in event)
    return f"the event {event.get('type')} of {subject}"
