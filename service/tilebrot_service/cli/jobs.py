"""Running a command that is a client of the service."""

import argparse
import contextlib
import signal
import sys
from collections.abc import Iterator
from http import HTTPStatus

from tilebrot.errors import Error
from tilebrot.own_service import OwnService
from tilebrot.renderer import Renderer
from tilebrot.sender import Sender
from tilebrot.spool import Spool, path_for
from tilebrot_service.cli.options import option_name


@contextlib.contextmanager
def explained_failures() -> Iterator[None]:
    """Exits with a message that names options where the service names fields."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except Error as error:
        if error.status == HTTPStatus.UNAUTHORIZED:
            sys.exit("tilebrot: the service needs a key that it knows; give one with --key or in TILEBROT_BEARER")
        faults = [f"{_option_for(field)}: {detail}" for field, detail in error.errors] or [str(error)]
        sys.exit("\n".join(f"tilebrot: {fault}" for fault in faults))
    except OSError as error:
        sys.exit(f"tilebrot: {error}")


def _option_for(field: str) -> str:
    sizes = field.startswith(("descriptor", "window")) and field != "descriptor.dataType"
    return "--size" if sizes else option_name(field.removeprefix("region.").removeprefix("descriptor."))


def sender_for(options: argparse.Namespace, service: str | OwnService) -> "contextlib.closing[Sender]":
    return contextlib.closing(Sender(service, options.key, options.jobs, options.retries))


@contextlib.contextmanager
def running_job(options: argparse.Namespace, service: str | OwnService) -> Iterator[tuple[Renderer, Spool]]:
    with (
        explained_failures(),
        Spool.open(options.output, overwrite=options.overwrite) as spool,
        sender_for(options, service) as sender,
    ):
        try:
            yield Renderer(sender), spool
        except BaseException:
            if spool.begun and spool.steps_done:
                kept = path_for(options.output)
                print(f"tilebrot: {kept} keeps the work so far; the same command resumes", file=sys.stderr)
            raise
