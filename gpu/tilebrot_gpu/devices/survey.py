"""Run as a program with LIBRARY and SCRATCH, this prints what OpenCL says of each device, as JSON."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tilebrot_gpu.devices import drivers


def survey(library: str) -> Iterator[dict[str, object]]:
    import pyopencl as cl

    platforms = []
    with suppress(cl.Error):  # "none" comes as an error, of platforms and of devices
        platforms = cl.get_platforms()
    for platform in platforms:
        with suppress(cl.Error):
            for position, device in enumerate(platform.get_devices()):
                cpu, gpu = device.type & cl.device_type.CPU, device.type & cl.device_type.GPU
                yield {
                    "name": device.name.strip(),
                    "type": "cpu" if cpu else "gpu" if gpu else "accelerator",
                    "platform": platform.name,
                    "vendor": device.vendor.strip(),
                    "driver": device.driver_version,
                    "compute_units": device.max_compute_units,
                    "clock_mhz": device.max_clock_frequency,
                    "memory_bytes": device.global_mem_size,
                    "integrated": bool(device.host_unified_memory),
                    "doubles": "cl_khr_fp64" in device.extensions,
                    "max_work_group_size": device.max_work_group_size,
                    "max_work_item_sizes": device.max_work_item_sizes[:2],
                    "row_alignment": max(device.global_mem_cacheline_size, 16),
                    "library": library,
                    "position": position,
                    "flaw": flaw_of(platform.name, device),
                }


def flaw_of(platform: str, device: Any) -> str:
    """Why a device is not worth trying, if it is not."""
    if not (device.available and device.compiler_available):
        return "its driver says that it is unavailable, or has no compiler"
    if not device.endian_little:
        return "it is big-endian"
    if re.match(r"OpenCL C 1\.[01]\b", device.opencl_c_version):
        return f"it has only {device.opencl_c_version.strip()}, and the kernels need 1.2"
    if "FPGA Emulation" in platform:
        return "it is an emulator, and far slower than the CPU that it runs on"
    return ""


if __name__ == "__main__":
    drivers.use(*sys.argv[1:])
    print(json.dumps(list(survey(sys.argv[1]))))
