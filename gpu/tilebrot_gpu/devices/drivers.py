"""Points the OpenCL loader at drivers, those that no system file names included."""

import os
import shutil
import sys
from pathlib import Path

# Containers get NVIDIA's library but not the ICD file that names it. The loader passes over it where it is absent.
NVIDIA_LIBRARY = "libnvidia-opencl.so.1"
INTEL_LIBRARY = "Library/bin/intelocl64.dll" if sys.platform == "win32" else "lib/libintelocl.so"
SYSTEM = ""
SCRATCH_VARIABLE = "POCL_CACHE_DIR"


def libraries() -> list[str]:
    """Where to look for devices: the system's drivers, and the `cpu` extra's if it is installed."""
    extra = Path(sys.prefix, INTEL_LIBRARY)
    return [SYSTEM, str(extra)] if extra.exists() else [SYSTEM]


def system_libraries() -> list[str]:
    """The system's drivers one by one, for when one of them brings down any process that loads them all."""
    vendors = Path(os.environ.get("OCL_ICD_VENDORS") or os.environ.get("OPENCL_VENDOR_PATH") or "/etc/OpenCL/vendors")
    named = [file.read_text(errors="replace").strip() for file in vendors.glob("*.icd") if os.access(file, os.R_OK)]
    return sorted({*named, NVIDIA_LIBRARY} - {SYSTEM})


def limit_threads(cores: int) -> None:
    """For this process's children. PoCL would start a thread for each of the host's cores, whatever the quota."""
    if cores < (os.cpu_count() or 1):
        for variable in ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"):  # its old name and its new
            os.environ.setdefault(variable, str(cores))
        os.environ.setdefault("POCL_AFFINITY", "0")  # or every container would pin its threads to the first cores


def use(library: str, scratch: str) -> None:
    """Sets this process up for one library. It must come before pyopencl is imported."""
    if library == SYSTEM:
        named = os.environ.get("OCL_ICD_FILENAMES")
        os.environ["OCL_ICD_FILENAMES"] = f"{named}{os.pathsep}{NVIDIA_LIBRARY}" if named else NVIDIA_LIBRARY
    else:
        os.environ["OCL_ICD_FILENAMES"] = os.environ["OCL_ICD_VENDORS"] = _without_spaces(Path(library), scratch)
    # worker.compiler keeps compiled kernels with a checksum. PoCL would run whatever it found in a cache of its own.
    os.environ["PYOPENCL_NO_CACHE"] = "1"
    os.environ[SCRATCH_VARIABLE] = scratch
    os.environ["POCL_KERNEL_CACHE"] = "0"  # or a program's files would stay there after it is released
    os.environ["POCL_WORK_GROUP_SPECIALIZATION"] = "0"  # or each new local size costs a compile
    if sys.platform == "linux" and len(os.sched_getaffinity(0)) == os.cpu_count():  # PoCL ignores a narrower mask
        os.environ.setdefault("POCL_AFFINITY", "1")  # or its threads start a short launch on one core
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy would start a thread for each core, in every worker


def scratch() -> Path:
    return Path(os.environ[SCRATCH_VARIABLE])


def restore_scratch() -> None:
    """Someone may have emptied the cache folder, and PoCL compiles nothing without its part of it."""
    scratch().mkdir(parents=True, exist_ok=True)


def _without_spaces(library: Path, scratch: str) -> str:
    """Intel's runtime finds its folder by splitting /proc/self/maps at blanks, so it may need a stand-in for it."""
    if sys.platform != "linux" or " " not in str(library.resolve()):
        return str(library)
    for sibling in library.parent.iterdir():
        if sibling != library:
            Path(scratch, sibling.name).symlink_to(sibling)
    return str(shutil.copy(library, scratch))
