"""How much of the machine this process may use: a container's limits where there are any."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def _read_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in the named files, for each control group over this process that has them and sets a limit."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):  # version 2 has one tree, whose controller is ""
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                    texts = [(CGROUPS / controller / folder / name).read_text() for name in names]
                    yield [int(word) for text in texts for word in text.split()]


@functools.cache
def memory_bytes() -> int:
    limits = [*_read_limits("", "memory.max"), *_read_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


@functools.cache
def cores() -> int:
    present = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_read_limits("", "cpu.max"), *_read_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([present, *(math.ceil(quota / period) for quota, period in quotas if quota > 0)])
