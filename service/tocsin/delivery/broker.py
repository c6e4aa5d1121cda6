"""Celery's task, its worker and its publisher, kept on whichever Redis is the master."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from celery import Celery, bootsteps
from kombu.exceptions import OperationalError
from kombu.pools import producers
from redis import RedisError

from tocsin.delivery.redis_master import TIMEOUTS, InClusterMode, OutOfReach, find_master, place_of
from tocsin.loop import Loop

QUEUE = "tocsin"
WORKER_THREADS = 64
_REST_SECONDS = 60
_LEAVE_SECONDS = 3
_RECONNECT_SECONDS = 1
_ERRORS = OutOfReach, OperationalError, RedisError, OSError
_LOGGERS = "celery.worker", "celery.worker.consumer.consumer"
_SETTINGS = {
    # Not `broker_url`, which another program's CELERY_BROKER_URL would override.
    "broker_read_url": "memory://",
    "broker_write_url": "memory://",
    "task_default_queue": QUEUE,
    "task_ignore_result": True,
    # The outbox publishes again what is lost, so nothing here needs to wait, to keep a copy or to try twice.
    "task_publish_retry": False,
    "broker_transport_options": {
        **TIMEOUTS,
        "max_retries": 0,
        "ack_emulation": False,
        "health_check_interval": 5,
    },
    # Celery's worker ends with its connection, and the next one first looks for the master.
    "broker_connection_retry": False,
    "broker_connection_retry_on_startup": False,
    "worker_cancel_long_running_tasks_on_connection_loss": True,  # Unset, it warns. No task is affected.
    "worker_enable_remote_control": False,
    "worker_prefetch_multiplier": 4,
}

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, url: str, attempt: Callable[[int], None]) -> None:
        def run(attempt_id: int) -> None:
            attempt(attempt_id)

        self._app = Celery("tocsin", fixups=[])
        self._app.conf.update(_SETTINGS)
        self._task = self._app.task(name="tocsin.attempt", shared=False, lazy=False)(run)
        self._url = url
        self._master: str | None = None
        self._connecting_to: str | None = None
        self._producers: Any = None
        self._rests_until = 0.0
        self._problem: str | None = None
        self._leaving = threading.Event()
        self._consumer = Loop("consumer of Redis", self._run_worker, _RECONNECT_SECONDS)

    def consume(self) -> None:
        try:
            self._publish_to(find_master(self._url))
        except InClusterMode:
            raise
        except OutOfReach as error:
            self._lose(error)
        self._app.set_default()  # That is where the pool's threads look for the task.
        self._app.steps["worker"].add(_Ticker)
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self._is_not_about_redis)
        # It warns of each message that a stopping worker hands back, as if that were a loss.
        logging.getLogger("kombu.transport.virtual.base").setLevel(logging.ERROR)
        self._consumer.start()

    def publish(self, attempt_id: int) -> bool:
        """Whether Redis took it."""
        if time.monotonic() < self._rests_until:
            return False
        try:
            if not self._master:
                self._publish_to(find_master(self._url))
            with self._producers.acquire(block=True) as producer:
                self._task.apply_async((attempt_id,), producer=producer)
        except _ERRORS as error:
            self._lose(error)
            return False
        return True

    def rest(self) -> None:
        """Publish nothing for a while, or until the consumer has connected anew."""
        self._rests_until = time.monotonic() + _REST_SECONDS

    def leave(self) -> None:
        self._leaving.set()
        self._consumer.stop(_LEAVE_SECONDS)
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(self._is_not_about_redis)

    def _publish_to(self, master: str) -> None:
        self._producers = producers[self._app.connection_for_write(master)]
        if master != self._master:
            log.info("Deliveries go through Redis at %s.", place_of(master))
        self._master, self._rests_until, self._problem = master, 0, None

    def _lose(self, error: Exception) -> None:
        if str(error) != self._problem:
            log.warning("Redis is out of reach (%s). Delivering from this process.", error)
        self._master, self._problem = None, str(error)
        self.rest()

    def _run_worker(self) -> None:
        try:
            master = self._connecting_to = find_master(self._url)
        except OutOfReach as error:
            self._lose(error)
            return
        self._app.conf.update(broker_read_url=master, broker_write_url=master)
        self._app.WorkController(
            on_tick=self._tick,
            pool_cls="threads",
            concurrency=WORKER_THREADS,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        ).start()

    def _tick(self) -> None:
        """Runs in the worker's own thread, the only one from which it can be shut down."""
        if self._leaving.is_set():
            raise SystemExit
        # Only now: Redis may take messages, and refuse to hand them out.
        if master := self._connecting_to:
            self._connecting_to = None
            self._publish_to(master)
        self._consumer.watch.renew()

    def _is_not_about_redis(self, _: logging.LogRecord) -> bool:
        """Celery takes the loss of Redis for the end of the process, and would say so."""
        if isinstance(error := sys.exception(), _ERRORS) and not self._leaving.is_set():
            self._lose(error)
        return not isinstance(error, _ERRORS)


class _Ticker(bootsteps.StartStopStep):
    requires = ("celery.worker.components:Timer",)

    def __init__(self, parent: Any, on_tick: Callable[[], None], **_: Any) -> None:
        self._on_tick = on_tick

    def start(self, parent: Any) -> None:
        parent.timer.call_repeatedly(0.25, self._on_tick)
