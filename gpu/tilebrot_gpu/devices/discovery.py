"""The machine's devices, their keys and the best of them. No OpenCL is loaded into the process that asks."""

import hashlib
import json
import logging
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
SURVEY_SECONDS = 30
WHAT_TO_INSTALL = (
    "No OpenCL device was found. For a GPU, install its maker's driver. For the CPU, install PoCL "
    "(on Debian and Ubuntu: apt install pocl-opencl-icd) or, on x86-64, Tilebrot's `cpu` extra: pip install '.[cpu]'"
)
MESA = "rusticl"

log = logging.getLogger(__name__)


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
    library: str  # what drivers.use must be given to find it
    position: int  # among its platform's devices
    flaw: str = ""  # why it is used only if named

    @property
    def model(self) -> tuple[str, str]:
        return self.platform, self.name

    @property
    def fingerprint(self) -> str:
        """Of its model and its driver's version, which decide what it gets wrong."""
        return hashlib.sha256(repr((self.model, self.driver)).encode()).hexdigest()[:16]

    @property
    def vectorized(self) -> bool:
        """Whether a work-item takes a block of samples, in vectors. Mesa runs a CPU as it would a GPU."""
        return self.type == "cpu" and self.platform != MESA

    @property
    def local_size(self) -> tuple[int, int]:
        """A CPU's work-item is a whole block of pixels already. On a GPU, 8 across makes each warp a compact patch."""
        shapes = [] if self.vectorized else [(8, 16), (8, 8), (4, 4)]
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
    """The devices that are worth trying, the best first."""
    return select(every_device(), ())


def every_device() -> list[Device]:
    """The best first, and those with a flaw last. A driver that crashes or hangs is only logged."""
    surveys = _surveys(drivers.libraries())
    if surveys[drivers.SYSTEM] is None and sys.platform == "linux":
        del surveys[drivers.SYSTEM]
        surveys = _surveys(drivers.system_libraries()) | surveys
    for library, survey in surveys.items():
        if survey is None:
            log.warning("Left out %s: it crashed or hung when asked for its devices", library or "the system's drivers")
    # A platform that two files name is listed twice.
    distinct = {
        (facts["platform"], facts["position"]): facts for each in reversed(surveys.values()) for facts in each or []
    }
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
    """The devices that have one of the wanted types or keys; all of them if nothing is wanted.

    One with a flaw is left out, unless its key is wanted.
    """
    names = {name.strip().lower() for name in wanted}
    chosen = [device for device in devices if not names or names & {device.type, device.key}]
    if not chosen:
        known = ", ".join(f"{device.key} ({device.type})" for device in devices)
        raise NoDeviceError(f"No OpenCL device matches {', '.join(wanted)}. This machine has: {known}")
    left_out = {device: f"{device.key}: {device.flaw}" for device in chosen if device.flaw and device.key not in names}
    if len(left_out) == len(chosen):
        raise NoDeviceError(f"No OpenCL device can be used. {'; '.join(left_out.values())}")
    for reason in left_out.values():
        log.warning("Left out %s", reason)
    return [device for device in chosen if device not in left_out]


def device_by_key(devices: Sequence[Device], key: str) -> Device:
    for device in devices:
        if device.key == key:
            return device
    raise RefusedError("device", f"there is no such device; the keys are {', '.join(each.key for each in devices)}")


def _rank(device: Device) -> tuple[int, ...]:
    # CPU drivers disagree on the clock of one and the same processor.
    speed = device.compute_units * (1 if device.type == "cpu" else device.clock_mhz)
    kind = TYPES_BEST_FIRST.index(device.type)
    return bool(device.flaw), kind, not device.vectorized, device.integrated, -speed, device.library != drivers.SYSTEM


def _surveys(libraries: list[str]) -> dict[str, list[dict[str, Any]] | None]:
    with ThreadPoolExecutor() as threads:
        return dict(zip(libraries, threads.map(_survey, libraries), strict=True))


def _survey(library: str) -> list[dict[str, Any]] | None:
    """Asks a child process, which is all that a broken driver can crash or hang."""
    with tempfile.TemporaryDirectory(prefix="tilebrot-") as scratch:
        command = [sys.executable, "-P", "-m", "tilebrot_gpu.devices.survey", library, scratch]
        try:
            output = subprocess.run(command, stdout=subprocess.PIPE, timeout=SURVEY_SECONDS, check=True).stdout
            # Some drivers print a banner first.
            survey: list[dict[str, Any]] = json.loads(output.strip().rpartition(b"\n")[2])
        except (subprocess.SubprocessError, ValueError):
            return None
    return survey
