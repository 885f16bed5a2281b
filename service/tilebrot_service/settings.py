"""Every setting. Each comes from an environment variable: `cache_bytes` from TILEBROT_CACHE_BYTES."""

import difflib
import logging
import os
import re
import sys
from collections.abc import Sequence
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    BeforeValidator,
    ByteSize,
    Field,
    IPvAnyNetwork,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.devices.verdicts import unblemished
from tilebrot_gpu.options import Options
from tilebrot_service import machine
from tilebrot_service.schemas.base import any_case
from tilebrot_service.schemas.limits import Limits

PREFIX = "TILEBROT_"
DEFAULT_PORT = 8000
MIB, GIB = 2**20, 2**30
PROCESSES_A_WORKER = 4
# Kubernetes gives every container variables for each Service, and ours is likely to be named tilebrot.
_SERVICE_LINK_NAME = re.compile(r".*_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_[A-Z]+(_\w+)?)")
_SERVICE_LINK_VALUE = re.compile(r"(tcp|udp|sctp)://")

logger = logging.getLogger(__name__)


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _origin(text: str) -> str:
    """As a browser sends it: in lower case, with no path and no default port."""
    if text == "*":
        return text
    url = AnyHttpUrl(text)
    return str(url).removesuffix(url.path or "")


def _public_url(text: str) -> str:
    url = AnyHttpUrl(text)
    if url.query or url.fragment:
        raise ValueError("must have no query or fragment")
    return str(url).rstrip("/")


def _share_of_memory(divisor: int, most: int, description: str) -> Any:
    return Field(
        default_factory=lambda: min(machine.memory_bytes() // divisor, most),
        description=f"{description}. By default 1/{divisor} of the memory, up to {most // MIB:,} MiB",
    )


_COMMAS = BeforeValidator(_split)


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    host: str = Field("127.0.0.1", description="The address to listen on")
    port: int = Field(DEFAULT_PORT, ge=0, le=65535, description="The port to listen on; 0 takes a free one")
    processes: int | None = Field(None, ge=1, le=256, description="HTTP processes. By default, to suit the device")
    workers: int | None = Field(
        None, ge=1, description="Workers for each device, which the processes share. By default, to suit the device"
    )
    devices: Annotated[tuple[str, ...], NoDecode, _COMMAS] = Field((), description="Types or keys; by default all")
    arithmetic: Annotated[Literal["auto", "doubles", "pairs"], any_case()] = Field(
        "auto", description="Forces doubles or pairs of floats on every device"
    )

    cache_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        default_factory=lambda: platformdirs.user_cache_path("tilebrot"),
        description="Holds compiled kernels, tuning and reference orbits",
    )
    cache_bytes: ByteSize = _share_of_memory(16, GIB // 2, "The tile cache; 0 turns it off")
    tile_max_age: int = Field(86_400, ge=0, description="Seconds for which browsers and proxies may keep a tile")
    orbit_bytes: ByteSize = _share_of_memory(4, 8 * GIB, "Reference orbits and their tables")

    max_output_bytes: ByteSize = _share_of_memory(8, GIB, "Bytes of output in one request, before any compression")
    max_upload_bytes: ByteSize = _share_of_memory(4, GIB // 4, "A body of matrices, or a picture")
    max_json_bytes: ByteSize = Field(ByteSize(MIB), description="A JSON body")
    deadline_seconds: PositiveFloat = Field(120, description="The longest that the work for one request may take")

    reserve_samples: PositiveInt = Field(2**25, description="Samples of light renders in progress, in each process")
    reserve_bytes: ByteSize = _share_of_memory(12, GIB, "Memory of light renders in progress")
    budget_samples: PositiveInt = Field(2**28, description="Samples of large renders in progress")
    budget_bytes: ByteSize = _share_of_memory(3, 2 * GIB, "Memory of large renders, uploads and unread answers")
    max_connections: PositiveInt = Field(4096, description="Open connections, in each process")
    client_seconds: PositiveFloat = Field(30, description="A client's time to send a head, or to move a MiB of body")
    keep_alive_seconds: PositiveInt = Field(75, description="How long an idle connection stays open")
    drain_seconds: PositiveInt = Field(25, description="How long requests in progress may go on after SIGTERM")

    api_keys: Annotated[tuple[str, ...], NoDecode, _COMMAS] = Field(
        (), repr=False, description="Bearer keys, one of which /v1 and /metrics then require"
    )
    cors_origins: Annotated[tuple[Annotated[str, AfterValidator(_origin)], ...], NoDecode, _COMMAS] = Field(
        (), description="Origins whose pages may POST, or * for all. Any page may GET"
    )
    public_url: Annotated[str, AfterValidator(_public_url)] | None = Field(
        None, description="Where clients find the service, with any path prefix; links start with it"
    )
    trusted_proxies: Annotated[tuple[IPvAnyNetwork | Literal["*"], ...], NoDecode, _COMMAS] = Field(
        (ip_network("127.0.0.0/8"), ip_network("::1")),
        description="Addresses or networks whose forwarding headers count, or * for all",
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], any_case(warn="warning")] = Field(
        "info", description="info logs failed requests and POSTs; debug logs every request"
    )

    def process_count(self, devices: Sequence[Device]) -> int:
        if sys.platform == "win32":  # its processes can neither share a listening socket nor be told to drain
            return 1
        if self.processes:
            return self.processes
        best = unblemished(devices, self.gpu_options())[0]
        if best.type == "cpu":  # the kernels need the cores
            return max(1, min(machine.cores() // 16, 4))
        # Each has a process for orbits, whose context may cost memory on both sides.
        return max(1, min(machine.cores() * 3 // 4, 12, machine.memory_bytes() // GIB, best.memory_bytes // (2 * GIB)))

    def worker_count(self, devices: Sequence[Device]) -> int:
        """For each device. A GPU does best with few, but each can serve only so many processes."""
        processes, on_cpu = self.process_count(devices), unblemished(devices, self.gpu_options())[0].type == "cpu"
        return min(self.workers or (processes if on_cpu else -(-processes // PROCESSES_A_WORKER)), processes)

    def gpu_options(self, processes: int = 1) -> Options:
        return Options(
            cache_dir=self.cache_dir,
            processes=processes,
            arithmetic=self.arithmetic,
            orbit_bytes=int(self.orbit_bytes),
            named_devices=tuple(name.lower() for name in self.devices),
        )


def load_settings(**options: Any) -> Settings:
    """The environment's settings, under those options that are not None. Exits with a message if any is wrong."""
    _check_spelling()
    given = {name: value for name, value in options.items() if value is not None}
    if _SERVICE_LINK_VALUE.match(os.environ.get(f"{PREFIX}PORT", "")):
        given.setdefault("port", DEFAULT_PORT)
    try:
        return Settings(**given)
    except ValidationError as error:
        faults = {str(each["loc"][0]): each["msg"].removeprefix("Value error, ") for each in reversed(error.errors())}
        lines = [
            f"tilebrot: {f'--{name}' if name in given else PREFIX + name.upper()}: {faults[name]}" for name in faults
        ]
        raise SystemExit("\n".join(lines)) from None


def _check_spelling() -> None:
    """A near miss stops the start, since TILEBROT_API_KEY would leave the service open. Other names may be anyone's."""
    known = [name.upper() for name in Settings.model_fields]
    for variable, value in os.environ.items():
        if _SERVICE_LINK_NAME.fullmatch(variable) or _SERVICE_LINK_VALUE.match(value):
            continue
        name = variable.upper().removeprefix(PREFIX)
        if variable.upper().startswith(PREFIX) and name not in known:
            if close := difflib.get_close_matches(name, known, 1, cutoff=0.75):
                raise SystemExit(f"tilebrot: {variable} is not a setting; did you mean {PREFIX}{close[0]}?")
            logger.warning("%s is not a setting, and is ignored", variable)
