"""What every long-lived process runs beside its work."""

import ctypes

from tocsin.health.watchdog import Watchdog
from tocsin.loop import Loop
from tocsin.node import Node

_TRIM_SECONDS = 2
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def look_after_this_process(node: Node) -> None:
    """Before any other thread has started."""
    _keep_memory_small()
    Watchdog(node).start()


def _keep_memory_small() -> None:
    """glibc keeps what is freed below anything that is still in use, and does so for each thread."""
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "malloc_trim"):
        return
    libc.mallopt(_M_ARENA_MAX, 2)
    libc.mallopt(_M_MMAP_THRESHOLD, 128 * 1024)

    def trim() -> None:
        libc.malloc_trim(ctypes.c_size_t(0))

    Loop("trimmer of memory", trim, _TRIM_SECONDS).start()
