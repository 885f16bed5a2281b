"""Memory that processes share."""

import os
import sys
from multiprocessing.heap import Arena


def nameless_memory(purpose: str, size: int) -> Arena:
    """It goes with its last user, even after SIGKILL. On Linux it is not counted against /dev/shm."""
    if sys.platform != "linux":
        return Arena(size)
    descriptor = os.memfd_create(f"tilebrot-{purpose}")
    os.ftruncate(descriptor, size)
    return Arena(size, descriptor)
