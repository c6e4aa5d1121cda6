"""What each thing that comes by the thousand costs at N and at 10 N. Name shapes to measure only those."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path
from statistics import median

from sqlalchemy import func, select

from benchmarks.contenders import Event, Receiver, milliseconds_to, of_tocsin, running_tocsin
from tests.growth import shapes
from tests.growth.nights import EngineNight, first_of_kind
from tests.growth.shapes import EVERYTHING, Shape, failed
from tests.servers.tocsin import Tocsin
from tests.servers.waiting import eventually
from tocsin.store import tables
from tocsin.store.database import Database

SERVED = {
    shapes.Silences: 100,
    shapes.MissesInOneRun: 100,
    shapes.WithinExpectations: 200,
    shapes.DagsInOneOutage: 2_000,
    shapes.OutageThatRecovers: 2_000,
    shapes.FailedRunsOfOneTask: 4_320,
    shapes.IncidentsInOneStorm: 500,
}
"""Each with its N. These also go through a real `tocsin serve`."""
N_OF_OTHERS = 50
ROUNDS = 3
SINGLE_EVENTS = 15
BETWEEN_PROBES = 0.3
# A route of their own, so that the shape's storm does not take them in.
URGENT = {"name": "urgent", "match": {"dag": "urgent_*"}, "to": ["hook"], "storm_limit": "off"}


def processor_time(work: Callable[..., object], *given: object) -> float:
    began = time.process_time()
    work(*given)
    return time.process_time() - began


def in_the_engine(shape: Shape) -> tuple[float, float, int]:
    """Seconds in all, seconds for one further event in a transaction of its own, and the largest row."""
    with tempfile.TemporaryDirectory() as folder:
        night = EngineNight(Path(folder), shape)
        growing = processor_time(shape.grow, night)
        singles = [
            processor_time(night.post, [shape.one(shape.size + each)]) for each in range(SINGLE_EVENTS)
        ]
        row, _ = night.largest_row()
        ending = processor_time(shape.end, night)
        night.database.close()
    return growing + ending, median(singles), row


class ServedNight:
    def __init__(self, tocsin: Tocsin) -> None:
        self._tocsin, self.contender = tocsin, of_tocsin(tocsin)
        self.database = Database(f"sqlite:///{tocsin.folder}/.tocsin/tocsin.db")

    @property
    def now(self) -> datetime:
        return datetime.now(UTC)

    def post(self, events: Iterable[Event]) -> None:
        events = iter(events)
        while some := list(islice(events, 1_000)):
            self.contender.post(some)
        self.wait(0)

    def silence(self, **match: list[str]) -> int:
        return self._tocsin.request("POST", "/api/v1/silences", {"match": match, "for": "2h"}).json["id"]

    def act(self, action: str, kind: str) -> None:
        assert self._tocsin.act(first_of_kind(self.database, kind), action).status < 300

    def wait(self, seconds: float) -> None:
        """And then until no event and no slice is left."""
        time.sleep(seconds)
        self.contender.catch_up()
        eventually(lambda: not self._slices_left(), 600)

    def _slices_left(self) -> int | None:
        timers = tables.timers.c
        soon = timers.due_at < datetime.fromtimestamp(time.time() + 1, UTC)
        with self.database.read() as connection:
            return connection.scalar(select(func.count()).where(soon))


def served(shape: Shape) -> tuple[float, float]:
    """The longest wait of an unrelated critical failure in milliseconds, and the most megabytes."""
    with Receiver() as receiver:
        hook = {"type": "webhook", "url": receiver.url}
        rules = shape.rules() | {"receivers": {"hook": hook}, "routes": [URGENT, EVERYTHING]}
        with running_tocsin(rules) as tocsin, ThreadPoolExecutor(2) as threads:
            night, waits = ServedNight(tocsin), []
            milliseconds_to(receiver, night.contender, failed("urgent_first"))  # It imports the channel.

            def tell() -> None:
                shape.grow(night)
                shape.end(night)
                night.wait(BETWEEN_PROBES)

            def watch_memory() -> float:
                most = night.contender.megabytes()
                while not told.done():
                    time.sleep(0.05)
                    most = max(most, night.contender.megabytes())
                return most

            told = threads.submit(tell)
            memory = threads.submit(watch_memory)
            for number in count():
                time.sleep(BETWEEN_PROBES)
                probe = failed(f"urgent_{number}", severity="critical")
                waits.append(milliseconds_to(receiver, night.contender, probe))
                if told.done():
                    break
            told.result()
            night.database.close()
            return max(waits), memory.result()


def line(kind: type[Shape]) -> str:
    size = SERVED.get(kind, N_OF_OTHERS)
    # In turn, so that a slow minute of the machine falls on both sizes.
    rounds = [(in_the_engine(kind(size)), in_the_engine(kind(10 * size))) for _ in range(ROUNDS)]
    small, large = ([*map(median, zip(*each, strict=True))] for each in zip(*rounds, strict=True))
    cells = [
        kind.__name__,
        f"{size:,} to {10 * size:,}",
        f"{small[0]:.2f} to {large[0]:.2f} s ({large[0] / small[0]:.1f} times)",
        f"{small[1] * 1e3:.1f} to {large[1] * 1e3:.1f} ms",
        f"{small[2] / 1e3:.1f} to {large[2] / 1e3:.1f} kB",
    ]
    if kind in SERVED:
        waits, memory = zip(served(kind(size)), served(kind(10 * size)), strict=True)
        cells += ["{:.0f} to {:.0f} ms".format(*waits), "{:.0f} to {:.0f} MB".format(*memory)]
    return " | ".join(cells)


if __name__ == "__main__":
    in_the_engine(shapes.DagsInOneOutage(N_OF_OTHERS))  # The first compiles the statements.
    print(
        "what grows | size | CPU in all | CPU of one event | largest row | a critical failure waits | memory"
    )
    for each in [getattr(shapes, name) for name in sys.argv[1:]] or dict.fromkeys(
        (*SERVED, *shapes.EVERY_SHAPE)
    ):
        print(line(each), flush=True)
