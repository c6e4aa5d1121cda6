"""The two ways to have an attempt run: through Celery's queue, or in this process."""

import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from tocsin.loop import Watch

if TYPE_CHECKING:
    from tocsin.delivery.broker import Broker

log = logging.getLogger(__name__)


class DeliveryTasks:
    """With no broker, or while it is down, each attempt gets a thread of this process."""

    def __init__(self, deliver: Callable[[int], None], broker_url: str | None) -> None:
        self._deliver = deliver
        self._running = 0
        self._stopping = False
        self._change = threading.Condition()
        self._broker = _broker(broker_url, self._run) if broker_url else None

    def consume(self) -> None:
        """Start Celery's worker, if there is a broker. One that is down does not stop the start."""
        if self._broker:
            self._broker.consume()

    def start(self, attempt_id: int, was_lost: bool) -> None:
        if was_lost:
            log.warning("A send was lost, with its process or on its way to one. Making it again.")
            if self._broker:  # Workers can go deaf while Redis still takes messages.
                self._broker.rest()
        if not (self._broker and self._broker.publish(attempt_id)):
            threading.Thread(target=self._run, args=(attempt_id,), name="send", daemon=True).start()

    def finish(self) -> None:
        """Wait for the sends under way, and begin no other."""
        if self._broker:
            # First, or it would go on taking messages from the other workers, only to drop them.
            self._broker.leave()
        with self._change:
            self._stopping = True
            self._change.wait_for(lambda: not self._running)

    def _run(self, attempt_id: int) -> None:
        with self._change:
            if self._stopping:
                return
            self._running += 1
        try:
            with Watch("sending of a message"):
                self._deliver(attempt_id)
        except Exception:
            log.exception("An attempt to send failed, and will be made again.")
        finally:
            with self._change:
                self._running -= 1
                self._change.notify_all()


def _broker(url: str, attempt: Callable[[int], None]) -> "Broker":
    from tocsin.delivery.broker import Broker  # Only then are Celery and Redis's client worth their memory.

    return Broker(url, attempt)
