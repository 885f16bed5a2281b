"""Builds the checkout's .venv for the scripts beside this file, with nothing but the standard library.

Each step leaves a record of its inputs in .venv and is repeated only when they change, so a warm start reads a few
small files and starts no process.
"""

from __future__ import annotations  # an old Python must get as far as being told so

import contextlib
import os
import platform
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

WINDOWS = os.name == "nt"
ROOT = Path(__file__).resolve().parent.parent
PYPROJECT = ROOT / "pyproject.toml"
VENV = ROOT / ".venv"
RECORDS = VENV / "set-up"
UNFINISHED = RECORDS / "unfinished"
OLDEST_PYTHON = (3, 11)

CPU_DRIVER_NOTICE = """\
No OpenCL device works here, so Intel's CPU runtime is being installed into .venv.
It is a 270 MB download that takes 850 MB of disk. It is not open source: its licence is the Intel End User License
Agreement for Developer Tools. To do without it, press Ctrl-C and install your GPU's driver or PoCL
(pocl-opencl-icd on Debian and Ubuntu)."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def program(name: str) -> Path:
    return VENV / "Scripts" / f"{name}.exe" if WINDOWS else VENV / "bin" / name


def recorded(step: str) -> str | None:
    """The inputs with which a step last succeeded."""
    try:
        return (RECORDS / step).read_text("utf-8")
    except FileNotFoundError:
        return None


def record(step: str, inputs: str) -> None:
    RECORDS.mkdir(parents=True, exist_ok=True)
    (RECORDS / step).write_text(inputs, "utf-8")


@contextlib.contextmanager
def setting_up() -> Iterator[None]:
    """Keeps other scripts out of .venv, and lets a signal end the installer as well as this process."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with Path(__file__).open("rb") as lock:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        sys.exit(f"Setting up {VENV} failed: {error}")


def ensure_packages(extra: str | None = None) -> None:
    # A killed pip leaves packages that look installed, and a moved .venv still runs the code at its old place.
    if UNFINISHED.exists() or recorded("place") not in (None, str(ROOT)) or not program("python").exists():
        create_venv()
    wanted = PYPROJECT.read_text("utf-8")
    step = f"packages-{extra or 'base'}"
    if recorded(step) != wanted:
        say("Installing Tilebrot's packages into .venv. Later starts skip this.")
        install(extra)
        # pip compiles all but the checkout's own code, which would stay slow to import under PYTHONDONTWRITEBYTECODE.
        subprocess.run([program("python"), "-m", "compileall", "-q", "client", "service", "gpu"], cwd=ROOT)
        record(step, wanted)
        record("packages-base", wanted)


def create_venv() -> None:
    import venv

    if sys.version_info < OLDEST_PYTHON:
        oldest = ".".join(map(str, OLDEST_PYTHON))
        sys.exit(
            f"Tilebrot needs Python {oldest} or later, and this is {platform.python_version()}. "
            f"Run it with a newer one, as in: python{oldest} {sys.argv[0]}"
        )
    venv.create(VENV, clear=True, symlinks=not WINDOWS)


def pip_command() -> list[str]:
    python = str(program("python"))
    for attempt in (["pip", "--version"], ["ensurepip"]):
        if subprocess.run([python, "-m", *attempt], capture_output=True).returncode == 0:
            return [python, "-m", "pip"]
    if find_spec("pip"):  # Debian packs ensurepip apart from Python and from pip
        return [sys.executable, "-m", "pip", "--python", python]
    sys.exit("This Python has neither ensurepip nor pip. On Debian and Ubuntu, install python3-venv.")


def install(extra: str | None) -> None:
    record("place", str(ROOT))
    UNFINISHED.touch()
    command = [*pip_command(), "install", "--quiet", "--disable-pip-version-check", "--editable"]
    status = subprocess.run([*command, f".[{extra}]" if extra else "."], cwd=ROOT).returncode
    if status >= 0:  # pip rolls back after its own errors, but not when killed
        UNFINISHED.unlink()
    if status:
        sys.exit("pip failed, for the reason above. Run this script again once that is mended.")


def driver_state() -> str:
    """What decides which drivers OpenCL finds, as far as can be told without loading one."""
    variables = sorted(item for item in os.environ.items() if item[0].startswith(("OCL_ICD_", "OPENCL_")))
    return repr([variables, sorted(map(str, Path("/etc/OpenCL/vendors").glob("*"))), recorded("packages-base")])


def why_no_device() -> str | None:
    """Tilebrot's advice on what to install, or None if a device works."""
    # A bad setting, or a choice of devices that matches none, is not for another driver to mend.
    env = {name: text for name, text in os.environ.items() if not name.startswith("TILEBROT_")}
    env |= {name: os.environ[name] for name in ["TILEBROT_CACHE_DIR"] if name in os.environ}
    # The listing leaves out devices that fail this. The service then finds the verdicts and kernels in its cache.
    subprocess.run([program("tilebrot"), "devices", "--check", "shallow"], env=env, capture_output=True)
    listing = subprocess.run([program("tilebrot"), "devices"], env=env, capture_output=True, text=True)
    if listing.returncode not in (0, 1) or "Traceback" in listing.stderr:
        sys.exit(f"`tilebrot devices` ended with status {listing.returncode}.\n{listing.stderr}".strip())
    return listing.stderr.strip() if listing.returncode else None


def ensure_device() -> None:
    if recorded("device") == driver_state():
        return
    advice = why_no_device()
    if advice is not None and sys.platform != "darwin" and platform.machine() in ("x86_64", "AMD64"):
        say(CPU_DRIVER_NOTICE)
        install("cpu")
        advice = why_no_device()
    if advice is not None:
        sys.exit(advice)
    record("device", driver_state())


def ensure_npm_packages() -> None:
    npm, lock = shutil.which("npm"), ROOT / "package-lock.json"
    if not npm or not lock.exists():
        return
    wanted = lock.read_text("utf-8")
    if recorded("npm") != wanted or not (ROOT / "node_modules").exists():
        record("npm", "")
        if subprocess.run([npm, "ci", "--no-audit", "--no-fund"], cwd=ROOT).returncode:
            sys.exit("npm failed, for the reason above. Run this script again once that is mended.")
        record("npm", wanted)


def hand_over(name: str, *arguments: str) -> NoReturn:
    """Becomes one of .venv's programs, so that signals reach it and its exit status is ours."""
    command = [str(program(name)), *arguments]
    os.environ["PATH"] = os.pathsep.join([str(program(name).parent), *os.get_exec_path()])
    if WINDOWS:  # has no exec, but sends Ctrl-C to every process of the console
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
