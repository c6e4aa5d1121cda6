"""Running the application under Granian. That takes a child process, so requests get a core of their own."""

import logging
import math
import multiprocessing
import os
import resource
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count

from granian import Granian
from granian.constants import HTTPModes, Interfaces, Loops
from granian.http import HTTP1Settings

from tocsin.config.settings import Settings
from tocsin.errors import ExplainedError
from tocsin.health.process import look_after_this_process
from tocsin.logs import start_logging
from tocsin.loop import Loop
from tocsin.node import RELOAD_SECONDS, Node

MOST_CONNECTIONS = 1_024
HEADER_SECONDS = 10
LARGEST_HEADER = 32 * 1024
STOP_WITHIN_SECONDS = 10
_HAS_STARTED, _HAS_COMMITTED = b"+", b"!"

log = logging.getLogger(__name__)


class WebServer:
    def __init__(self, host: str, port: int) -> None:
        self._granian = Granian(
            "tocsin",
            address=_free_address(host, port),
            port=port,
            interface=Interfaces.ASGINL,
            loop=Loops.uvloop,
            websockets=False,
            # HTTP/2 would put many requests on a connection, and has no time limit for their headers.
            http=HTTPModes.http1,
            http1_settings=HTTP1Settings(
                header_read_timeout=HEADER_SECONDS * 1000, max_buffer_size=LARGEST_HEADER
            ),
            backpressure=MOST_CONNECTIONS,
            log_enabled=False,
            respawn_failed_workers=True,
            workers_kill_timeout=STOP_WITHIN_SECONDS,
        )

    def run(
        self, on_commit: Callable[[], None] = lambda: None, on_hangup: Callable[[], None] = lambda: None
    ) -> None:
        """Returns after SIGTERM or SIGINT. Both callbacks run in this process."""
        commits, child_end = socket.socketpair()

        children = count()

        def receive_commits() -> bool:
            if received := commits.recv(4096):
                on_commit()
            if _HAS_STARTED in received and next(children):
                log.warning("The process that takes requests has died. Another takes its place.")
            return bool(received)

        Loop("listener for commits", receive_commits, every=1, patience=math.inf).start()
        # A fork would copy the locks of this process's other threads.
        multiprocessing.set_start_method("spawn")
        # Granian's own handler would start a new child, which has no last good rules to keep.
        self._granian.on_startup(lambda: signal.signal(signal.SIGHUP, lambda *_: on_hangup()))
        # Granian waits on a lock, and would sleep through a SIGTERM that another thread happens to catch.
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
        try:
            self._granian.serve(target_loader=partial(_application, child_end), wrap_loader=False)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


def _free_address(host: str, port: int) -> str:
    """Granian shares its port, so a second Tocsin would quietly take half of the first one's events."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return str(probe.getsockname()[0])
    except OSError as error:
        raise ExplainedError(f"Cannot listen on {host}:{port}: {error.strerror}. Set TOCSIN_BIND.") from None


def _application(parent: socket.socket) -> Callable[..., object]:
    # Only the child needs Flask in its memory.
    from tocsin.store.database import DatabaseUnavailable
    from tocsin.web.app import create_app
    from tocsin.web.server.gateway import Gateway

    def die_with_parent() -> None:
        # An orphan would keep the port from the Tocsin that is started next.
        with suppress(OSError):
            parent.recv(1)
        os._exit(1)

    def wake_parent() -> None:
        with suppress(OSError):
            parent.send(_HAS_COMMITTED, socket.MSG_DONTWAIT)

    parent.send(_HAS_STARTED)
    threading.Thread(target=die_with_parent, daemon=True).start()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    start_logging()
    node = Node.open(Settings())
    look_after_this_process(node)
    with suppress(DatabaseUnavailable):  # It must still answer, and it only shows the rules.
        node.recall_team_files()
    node.database.wake_engine = wake_parent
    Loop("reloader", node.config.refresh, RELOAD_SECONDS).start()
    _allow_open_files(4 * MOST_CONNECTIONS)
    return Gateway(create_app(node))


def _allow_open_files(wanted: int) -> None:
    """With the usual 1,024, idle connections could leave none for the database."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(wanted, hard)), hard))
