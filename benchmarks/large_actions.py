"""How long a failure waits on PostgreSQL while Tocsin works through a large silence or a large storm."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchmarks.contenders import Contender, Receiver, milliseconds_to, of_tocsin, rules_for, running_tocsin
from benchmarks.load import task_event
from tests.servers.postgres import Postgres
from tests.servers.tocsin import Tocsin

ALERTS = 2_000
PROBES = 20


@contextmanager
def started() -> Iterator[tuple[Tocsin, Contender, Callable[[str], str]]]:
    with Receiver() as receiver, Postgres() as postgres:
        rules = rules_for(receiver)
        rules["routes"].insert(0, {"match": {"dag": "urgent_*"}, "to": ["hook"], "storm_limit": "off"})
        with running_tocsin(rules, database_url=postgres.new_database()) as tocsin:
            contender = of_tocsin(tocsin)

            def waits(name: str) -> str:
                taken = []
                for number in range(PROBES):
                    failure = task_event("failed", f"urgent_{name}_{number}", "load", "run") | {"error": None}
                    taken.append(milliseconds_to(receiver, contender, failure))
                    time.sleep(0.3)
                return f"at most {max(taken):.0f} ms"

            yield tocsin, contender, waits


def fail_apart(contender: Contender) -> None:
    failures = [task_event("failed", f"etl_{n}", "load", "run") | {"error": None} for n in range(ALERTS)]
    for start in range(0, ALERTS, 1_000):
        contender.post(failures[start : start + 1_000])
    contender.catch_up()


def silence(tocsin: Tocsin, patterns: list[str]) -> int:
    return tocsin.request("POST", "/api/v1/silences", {"match": {"dag": patterns}, "for": "2h"}).json["id"]


if __name__ == "__main__":
    with started() as (tocsin, contender, waits):
        for number in range(300):
            silence(tocsin, [f"*other_{number}_{each}*" for each in range(20)])
        large = silence(tocsin, ["etl_*"])
        fail_apart(contender)
        tocsin.request("DELETE", f"/api/v1/silences/{large}")
        print("Ending the silence:", waits("released"))
        newest = tocsin.request("GET", "/api/v1/incidents").json["items"]
        [storm] = [each["id"] for each in newest if each["kind"] == "storm"]
        for action in ("ack", "resolve"):
            tocsin.request("POST", f"/api/v1/incidents/{storm}/{action}")
            print(f"The storm's {action}:", waits(action))
