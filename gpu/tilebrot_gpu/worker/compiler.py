"""Compiles kernels, and keeps the binaries on disk under a checksum."""

import hashlib
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pyopencl as cl

from tilebrot_gpu.devices import drivers
from tilebrot_gpu.sources import assemble

BUILD_OPTIONS = ["-cl-denorms-are-zero", "-w"]  # some CPUs take a hundred times longer over denormals

warnings.filterwarnings("ignore", category=cl.CompilerWarning)  # Intel's build log is never empty


def build(context: cl.Context, file: Path, macros: Mapping[str, int | str], cache_dir: Path) -> cl.Program:
    (device,) = context.devices
    drivers.restore_scratch()
    source = assemble(file, macros)
    options = BUILD_OPTIONS
    if "MOST_REGISTERS" in macros and "cl_nv_compiler_options" in device.extensions:
        options = [*options, f"-cl-nv-maxrregcount={macros['MOST_REGISTERS']}"]
    identity = (device.platform.version, device.name, device.version, device.driver_version, options, source)
    name = hashlib.sha256(repr((identity, device.native_vector_width_float)).encode()).hexdigest()[:32]
    kept = cache_dir / "kernels" / f"{file.stem}-{name}"
    with suppress(OSError, cl.Error):
        content = kept.read_bytes()
        if content[:32] == _checksum(kept, content[32:]):
            program = cl.Program(context, [device], [content[32:]])
            program.build(options)
            return program
    program = cl.Program(context, source)
    program.build(options)
    binary = bytes(program.binaries[0])
    with suppress(OSError):  # a cache that cannot be written only costs time
        kept.parent.mkdir(parents=True, exist_ok=True)
        draft = kept.with_suffix(f".{os.getpid()}")
        draft.write_bytes(_checksum(kept, binary) + binary)
        draft.replace(kept)
    return program


def _checksum(file: Path, binary: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + binary).digest()
