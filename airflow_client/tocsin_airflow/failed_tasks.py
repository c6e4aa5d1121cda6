"""The `failed_tasks` of a run's end, by which Tocsin hears of the failures that called no callback."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from tocsin_airflow.options import SEVERITIES
from tocsin_airflow.states import FailedInstance

MAX_FAILED_TASKS = 100


def listed(
    failed: Iterable[FailedInstance], ownership_of: Callable[[str], dict[str, Any] | None]
) -> list[dict[str, Any]]:
    """Each task's first map index before any task's second, and then the most severe first.

    `ownership_of` gives None for a task that does not report to Tocsin, whose alert nothing would resolve.
    """
    failed = sorted(failed, key=lambda each: (each.task_id, each.map_index))
    owners = {task_id: ownership_of(task_id) for task_id in {each.task_id for each in failed}}
    taken: Counter[str] = Counter()
    ranked = []
    for instance in failed:
        if owner := owners[instance.task_id]:
            entry = {**instance._asdict(), "team": owner["team"], "severity": owner["severity"]}
            rank = taken[instance.task_id], -SEVERITIES.index(owner["severity"] or "error")
            ranked.append((rank, {name: value for name, value in entry.items() if value not in (None, "")}))
            taken[instance.task_id] += 1
    ranked.sort(key=lambda each: each[0])
    return [entry for _, entry in ranked[:MAX_FAILED_TASKS]]
