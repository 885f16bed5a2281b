"""Remembers how each device did in each check, for as long as its driver and our kernels stay the same."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tilebrot_gpu.devices.discovery import Device
from tilebrot_gpu.options import Options
from tilebrot_gpu.version import renderer_version

PASSED = "passed"
START = "start"  # of its worker. A failure may be passing, so it is remembered only to be shown
ORBITS = "orbits"  # which one device may compute for another


class Verdicts:
    """Each is a small file beside the device's kernels, which holds PASSED or the fault."""

    def __init__(self, device: Device, options: Options) -> None:
        identity = device.key, device.type, device.platform, device.driver, renderer_version()
        self._folder = options.cache_dir / "kernels"
        self._prefix = f"verdict-{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}"
        self._arithmetic = "*" if options.arithmetic == "auto" else options.arithmetic

    def get(self, arithmetic: str, check: str) -> str | None:
        return _read(self._file(arithmetic, check))

    def put(self, arithmetic: str, check: str, verdict: str) -> None:
        with suppress(OSError):  # the check is then repeated at the next start
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file(arithmetic, check).write_text(f"{verdict}\n", "utf-8")

    def forget(self, arithmetic: str, check: str) -> None:
        with suppress(OSError):
            self._file(arithmetic, check).unlink()

    def fault(self) -> str | None:
        """Any that is remembered, in the arithmetic that the options allow."""
        files = sorted(self._folder.glob(self._file(self._arithmetic, "*").name))
        return next((verdict for verdict in map(_read, files) if verdict not in (None, PASSED)), None)

    def _file(self, arithmetic: str, check: str) -> Path:
        return self._folder / f"{self._prefix}-{arithmetic}-{check}"


def unblemished(devices: Sequence[Device], options: Options) -> Sequence[Device]:
    """Those with no remembered fault, if there are any."""
    return [device for device in devices if not Verdicts(device, options).fault()] or devices


def _read(file: Path) -> str | None:
    """None for a file that is damaged or half written."""
    with suppress(OSError, UnicodeError):
        text = file.read_text("utf-8")
        if text == f"{PASSED}\n" or (text.startswith("it ") and text.endswith("\n")):
            return text.removesuffix("\n")
    return None
