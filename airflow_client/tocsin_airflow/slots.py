"""Airflow's callback parameters, or slots, and how to find Tocsin's callbacks in them."""

from __future__ import annotations

from tocsin_airflow.options import Options

START = "on_execute_callback"
FAILURE = "on_failure_callback"
RETRY = "on_retry_callback"
SUCCESS = "on_success_callback"
SLA = "sla_miss_callback"
OF_TASK = (FAILURE, RETRY, SUCCESS)
OF_RUN = (FAILURE, SUCCESS)


class Callback:
    """An object rather than a closure, so that it can be pickled and the policy hook can recognize it."""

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


def holds_ours(owner: object, slot: str) -> bool:
    return bool(ours_in(getattr(owner, slot, None)))


def ours_in(slot_value: object) -> list[Callback]:
    if not slot_value:  # As nearly always, for each slot of each parsed task.
        return []
    return [each for each in listed(slot_value) if isinstance(each, Callback)]


def listed(slot_value: object) -> list[object]:
    """The callbacks in a slot, for which Airflow takes none, one or several."""
    if isinstance(slot_value, (list, tuple, set)):
        return list(slot_value)
    return [] if slot_value is None else [slot_value]
