"""The machine's devices, their keys and the best of them. No OpenCL is loaded into the process that asks."""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple

from tilebrot_gpu.devices import drivers
from tilebrot_gpu.errors import NoDeviceError, RefusedError

DeviceType = Literal["gpu", "accelerator", "cpu"]
TYPES_BEST_FIRST: tuple[DeviceType, ...] = ("gpu", "accelerator", "cpu")
SURVEY_SECONDS = 60
WHAT_TO_INSTALL = (
    "No OpenCL device was found. For a GPU, install its maker's driver. For the CPU, install PoCL "
    "(on Debian and Ubuntu: apt install pocl-opencl-icd) or, on x86-64, Tilebrot's `cpu` extra: pip install '.[cpu]'"
)


class Device(NamedTuple):
    key: str
    name: str
    type: DeviceType
    platform: str
    vendor: str
    driver: str
    compute_units: int
    clock_mhz: int
    memory_bytes: int
    integrated: bool
    doubles: bool
    max_work_group_size: int
    max_work_item_sizes: tuple[int, int]
    row_alignment: int
    library: str  # which of drivers.libraries() has it
    position: int  # among its platform's devices

    @property
    def model(self) -> tuple[str, str]:
        return self.platform, self.name

    @property
    def local_size(self) -> tuple[int, int]:
        """A CPU's work-item is a whole block of pixels already. On a GPU, 8 across makes each warp a compact patch."""
        shapes = [] if self.type == "cpu" else [(8, 16), (8, 8), (4, 4)]
        return next(filter(self._allows, shapes), (1, 1))

    def check_local_size(self, size: tuple[int, int]) -> None:
        if not self._allows(size):
            across, down = self.max_work_item_sizes
            raise RefusedError(
                "localSize",
                f"{size[0]} x {size[1]} is too large for {self.key}, which takes {self.max_work_group_size} "
                f"work-items in a group, and at most {across} across and {down} down",
            )

    def _allows(self, size: tuple[int, int]) -> bool:
        across, down = self.max_work_item_sizes
        return size[0] <= across and size[1] <= down and size[0] * size[1] <= self.max_work_group_size


def discover() -> list[Device]:
    """Every device, the best first."""
    with ThreadPoolExecutor() as threads:
        surveys = list(threads.map(_survey, drivers.libraries()))
    # A platform that two files name is listed twice.
    distinct = {(facts["platform"], facts["position"]): facts for survey in reversed(surveys) for facts in survey}
    if not distinct:
        raise NoDeviceError(WHAT_TO_INSTALL)
    namesakes: Counter[str] = Counter()
    devices = []
    for _, facts in sorted(distinct.items()):
        slug = "-".join(re.findall(r"[a-z0-9]+", re.sub(r"\((r|tm)\)", "", facts["name"].lower())))
        facts["max_work_item_sizes"] = tuple(facts["max_work_item_sizes"])
        devices.append(Device(key=f"{slug}-{namesakes[slug]}", **facts))
        namesakes[slug] += 1
    return sorted(devices, key=_rank)


def select(devices: Sequence[Device], wanted: Sequence[str]) -> list[Device]:
    """The devices that have one of the wanted types or keys; all of them if nothing is wanted."""
    names = {name.strip().lower() for name in wanted}
    chosen = [device for device in devices if not names or names & {device.type, device.key}]
    if not chosen:
        known = ", ".join(f"{device.key} ({device.type})" for device in devices)
        raise NoDeviceError(f"No OpenCL device matches {', '.join(wanted)}. This machine has: {known}")
    return chosen


def device_by_key(devices: Sequence[Device], key: str) -> Device:
    for device in devices:
        if device.key == key:
            return device
    raise RefusedError("device", f"there is no such device; the keys are {', '.join(each.key for each in devices)}")


def _rank(device: Device) -> tuple[int, bool, int, bool]:
    # CPU drivers disagree on the clock of one and the same processor.
    speed = device.compute_units * (1 if device.type == "cpu" else device.clock_mhz)
    return TYPES_BEST_FIRST.index(device.type), device.integrated, -speed, device.library != drivers.SYSTEM


def _survey(library: str) -> list[dict[str, Any]]:
    """Asks a child process, which is all that a broken driver can crash or hang."""
    with tempfile.TemporaryDirectory(prefix="tilebrot-") as scratch:
        command = [sys.executable, "-P", "-m", "tilebrot_gpu.devices.survey", library, scratch]
        try:
            output = subprocess.run(command, stdout=subprocess.PIPE, timeout=SURVEY_SECONDS, check=True).stdout
        except subprocess.SubprocessError:
            return []
    survey: list[dict[str, Any]] = json.loads(output.splitlines()[-1])  # some drivers print a banner first
    return survey
