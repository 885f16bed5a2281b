"""A service for one command: on loopback, behind a key, and gone when the command is, however that ends."""

import argparse
import contextlib
import multiprocessing
import os
import secrets
import signal
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

from tilebrot_gpu.errors import NoDeviceError
from tilebrot_service.offline import JobError

LONGEST_SIDE = 2**16  # so that a strip of a poster is one request

_NO_DEADLINE = 10**7  # seconds; nobody else waits for this service
_STOP_SECONDS = 10

Access = Callable[[], tuple[str, str]]  # waits for the service, and gives its URL and its key


@contextlib.contextmanager
def own_service(options: argparse.Namespace) -> Iterator[Access | None]:
    """Starts one unless there is a --url. It does not wait, so the command can do its own imports meanwhile."""
    if options.url is not None:
        yield None
        return
    key = secrets.token_urlsafe()
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe(duplex=False)
    child = spawn.Process(target=_serve, args=(options.devices, key, theirs))
    child.start()
    theirs.close()

    def access() -> tuple[str, str]:
        try:
            return ours.recv(), key
        except EOFError:
            raise JobError("its own service did not start") from None

    try:
        yield access
    finally:
        child.terminate()
        child.join(_STOP_SECONDS)
        child.kill()


def _serve(devices: str | None, key: str, parent: Connection) -> None:
    from tilebrot_service.runtime.supervisor import serve
    from tilebrot_service.settings import load_settings

    threading.Thread(target=_stop_with_parent, daemon=True).start()
    os.environ.pop("TILEBROT_BEARER", None)
    os.environ.setdefault("TILEBROT_PROCESSES", "1")  # requests are few and large
    settings = load_settings(
        host="127.0.0.1",
        port=0,
        devices=devices,
        api_keys=key,
        deadline_seconds=_NO_DEADLINE,
        max_side=LONGEST_SIDE,
        drain_seconds=1,
        log_level="error",
    )
    try:
        serve(settings, parent.send)
    except NoDeviceError as error:
        raise SystemExit(f"tilebrot: {error}") from None
    except KeyboardInterrupt:
        pass  # the command has it too, and reports it


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)
