"""Running a poster or a video as a command."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, Protocol

import httpx
from pydantic import ValidationError

from tilebrot_gpu.errors import RefusedError
from tilebrot_service import machine
from tilebrot_service.errors import as_problem
from tilebrot_service.offline import JobError
from tilebrot_service.offline.client import Client
from tilebrot_service.offline.options import option_name
from tilebrot_service.offline.own_service import Access
from tilebrot_service.offline.spool import SUFFIX, Spool

_CLUSTER_JOBS = 32


class Product(Protocol):
    @property
    def job(self) -> dict[str, Any]:
        """All that decides the result."""

    def make(self, spool: Spool, client: Client, quiet: bool) -> None: ...


def run_job(options: argparse.Namespace, own: Access | None, plan: Callable[[], Product]) -> None:
    """Exits with a message if the job cannot be done."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    steps_kept = 0
    try:
        product = plan()
        with Spool.open(options.output, product.job) as spool:
            try:
                product.make(spool, _client(options, own), options.quiet)
            except BaseException:
                steps_kept = spool.steps_done
                raise
    except (ValidationError, RefusedError) as error:
        faults = as_problem(error).errors
        sys.exit("\n".join(f"tilebrot: {_option_for(field)}: {detail}" for field, detail in faults))
    except (JobError, OSError) as error:
        sys.exit(f"tilebrot: {error}")
    finally:
        if steps_kept:
            print(
                f"tilebrot: {options.output}{SUFFIX} keeps the work so far; the same command resumes", file=sys.stderr
            )


def _option_for(field: str) -> str:
    return "--size" if field.startswith("descriptor") else option_name(field.removeprefix("region."))


def _client(options: argparse.Namespace, own: Access | None) -> Client:
    if own:
        jobs = options.jobs or min(max(8, machine.cores()), _CLUSTER_JOBS)
        return Client(*own(), jobs, min(options.retries, 3), own=True)
    try:
        url = httpx.URL(options.url.strip() if "://" in options.url else f"http://{options.url.strip()}")
    except httpx.InvalidURL as error:
        raise JobError(f"--url: {error}") from None
    key = (options.key or os.environ.get("TILEBROT_BEARER", "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise JobError("the key has a character that no header can hold")
    base = str(url.copy_with(query=None, fragment=None))
    return Client(base, key, options.jobs or _CLUSTER_JOBS, options.retries)
