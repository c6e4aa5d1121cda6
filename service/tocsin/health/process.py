"""What every long-lived process runs beside its work."""

import ctypes

from tocsin.health.watchdog import Watchdog
from tocsin.loop import Loop
from tocsin.node import Node

_TRIM_SECONDS = 2


def look_after_this_process(node: Node) -> None:
    Watchdog(node).start()
    _keep_trimming()


def _keep_trimming() -> None:
    """glibc keeps what is freed below anything that is still in use, and does so for each thread."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):

        def step() -> None:
            trim(ctypes.c_size_t(0))

        Loop("trimmer of memory", step, _TRIM_SECONDS).start()
