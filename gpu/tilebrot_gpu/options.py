"""What the service tells a pool, and what the pool tells back as it works."""

from pathlib import Path
from typing import Literal, NamedTuple

from tilebrot_gpu.outcomes import OutcomeStore

Arithmetic = Literal["doubles", "pairs"]


class Options(NamedTuple):
    cache_dir: Path
    processes: int = 1  # how many pools share this machine's devices
    arithmetic: Arithmetic | Literal["auto"] = "auto"
    orbit_bytes: int = 4 * 2**30
    outcomes: OutcomeStore | None = None  # for jobs that ask for caching
    named_devices: tuple[str, ...] = ()  # keys of those that are never left out


class Observer:
    """Override these to keep metrics."""

    def launched(self, device: str, pieces: int, seconds: float) -> None:
        """A batch of pieces has had one turn on a device."""

    def did_not_start(self, error: Exception) -> None:
        """A device's worker could not be started, and will be tried again."""

    def restarted(self, device: str) -> None:
        """A device's worker has died or hung, and is being replaced."""

    def made_orbit(self, steps: int, seconds: float) -> None:
        """A reference orbit and its tables were made, or made longer, this long after they were asked for."""

    def reused_orbit(self) -> None:
        """A reference orbit was wanted, and one that had been made already served."""

    def restarted_orbits(self) -> None:
        """The orbit process has died or hung."""
