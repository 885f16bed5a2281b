"""What every child process of the service does first."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess

PR_SET_PDEATHSIG = 1


def live_as_long_as_parent(clean_up: Callable[[], None] = lambda: None) -> None:
    """The process ends with its parent, even a killed one, whatever its main thread is stuck in."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and requests must still drain
    _signal_at_parents_death("SIGCONT")  # a stopped process must be woken to see it

    def end() -> None:
        clean_up()
        os._exit(0)

    after_parents_death(end)


def after_parents_death(action: Callable[[], None]) -> None:
    """Calls it on a thread, if this process is another's child."""

    def watch(parent: BaseProcess) -> None:
        parent.join()
        action()

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()


def die_with_parent() -> None:
    """For a brief process with nothing to clean up. Off Linux it runs to its end."""
    for number in (signal.SIGINT, signal.SIGTERM):  # they may be sent to the whole group, while requests drain
        signal.signal(number, signal.SIG_IGN)
    _signal_at_parents_death("SIGKILL")


def _signal_at_parents_death(name: str) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.Signals[name])
