"""Compiles kernels, and keeps the binaries on disk under a checksum.

Run as a program, this compiles for a worker that must go on rendering. PoCL generates code when its binary is asked
for, and pyopencl holds the interpreter for all of that time. A compiler that crashes there also costs only its kernel.
"""

import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import pyopencl as cl
from filelock import FileLock

from tilebrot_gpu.children import die_with_parent
from tilebrot_gpu.devices import drivers
from tilebrot_gpu.errors import DeviceError
from tilebrot_gpu.sources import assemble

BUILD_OPTIONS = ["-cl-denorms-are-zero", "-w"]  # some CPUs take a hundred times longer over denormals
KEPT_BYTES = 2**28
LONGEST_COMPILE = 600  # seconds
LONGEST_WAIT = 60  # for another process's compile
CHECKSUM_BYTES = 32

warnings.filterwarnings("ignore", category=cl.CompilerWarning)  # Intel's build log is never empty


class Source:
    """A program's text for one device, and the place of its binary."""

    def __init__(self, context: cl.Context, file: Path, macros: Mapping[str, int | str], cache_dir: Path) -> None:
        self._context, (device,) = context, context.devices
        self._text, self._options = assemble(file, macros), BUILD_OPTIONS
        if "MOST_REGISTERS" in macros and "cl_nv_compiler_options" in device.extensions:
            self._options = [*BUILD_OPTIONS, f"-cl-nv-maxrregcount={macros['MOST_REGISTERS']}"]
        driver = device.platform.version, device.name, device.version, device.driver_version
        identity = (*driver, self._options, self._text), device.native_vector_width_float
        self.kept = cache_dir / "kernels" / f"{file.stem}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}"

    def build(self, apart: bool = False) -> cl.Program:
        drivers.restore_scratch()
        if program := self._load():
            return program
        if apart:
            return self._build_apart()
        program = _built(cl.Program(self._context, self._text), self._options)
        self._keep(bytes(program.binaries[0]))
        return program

    def _build_apart(self) -> cl.Program:
        with ExitStack() as stack:
            with suppress(OSError):  # Workers take turns, so that of several that want one kernel only one compiles.
                stack.enter_context(FileLock(self.kept.with_name(f".{self.kept.name[-1]}.lock"), LONGEST_WAIT))
            if program := self._load():
                return program
            self._keep(binary := _compile_apart(self._context.devices[0], self._text, self._options))
        return self._from_binary(binary)

    def _load(self) -> cl.Program | None:
        with suppress(OSError, cl.Error):
            content = self.kept.read_bytes()
            if content[:CHECKSUM_BYTES] == self._checksum(binary := content[CHECKSUM_BYTES:]):
                with suppress(OSError):
                    os.utime(self.kept)
                return self._from_binary(binary)
        return None

    def _from_binary(self, binary: bytes) -> cl.Program:
        return _built(cl.Program(self._context, self._context.devices, [binary]), self._options)

    def _keep(self, binary: bytes) -> None:
        with suppress(OSError):  # a cache that cannot be written only costs time
            self.kept.parent.mkdir(parents=True, exist_ok=True)
            draft = self.kept.with_suffix(f".{os.getpid()}")
            draft.write_bytes(self._checksum(binary) + binary)
            draft.replace(self.kept)
            prune(self.kept.parent, KEPT_BYTES)

    def _checksum(self, binary: bytes) -> bytes:
        return hashlib.sha256(self.kept.name.encode() + binary).digest()


def build(context: cl.Context, file: Path, macros: Mapping[str, int | str], cache_dir: Path) -> cl.Program:
    return Source(context, file, macros, cache_dir).build()


def prune(folder: Path, most_bytes: int) -> None:
    """Removes the binaries that were used longest ago."""
    files = [(file.stat(), file) for file in folder.glob("[!.]*")]
    for facts, file in sorted(files, key=lambda each: -each[0].st_mtime):
        most_bytes -= facts.st_size
        if most_bytes < 0:
            file.unlink(missing_ok=True)


def _built(program: cl.Program, options: list[str]) -> cl.Program:
    program.build(options)
    return program


def _compile_apart(device: cl.Device, text: str, options: list[str]) -> bytes:
    order = device.platform.name, device.platform.get_devices().index(device), text, options
    with tempfile.TemporaryDirectory(dir=drivers.scratch(), ignore_cleanup_errors=True) as scratch:
        binary = Path(scratch, "binary")
        ended = subprocess.run(
            [sys.executable, "-P", "-m", __name__, binary],
            input=pickle.dumps(order),
            capture_output=True,
            env=os.environ | {drivers.SCRATCH_VARIABLE: scratch},
            timeout=LONGEST_COMPILE,
        )
        if ended.returncode:
            raise DeviceError(
                f"The compiler ended with status {ended.returncode}: {ended.stderr.decode(errors='replace')}"
            )
        return binary.read_bytes()


def device_at(platform: str, position: int) -> cl.Device:
    return next(each for each in cl.get_platforms() if each.name == platform).get_devices()[position]


if __name__ == "__main__":
    die_with_parent()
    platform, position, text, options = pickle.load(sys.stdin.buffer)
    compiled = _built(cl.Program(cl.Context([device_at(platform, position)]), text), options)
    Path(sys.argv[1]).write_bytes(compiled.binaries[0])
    os._exit(0)  # drivers can hang in their clean-up
