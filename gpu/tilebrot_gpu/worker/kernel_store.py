"""A worker's loop kernels. Any request may bring a new formula, so both those kept and those being built are few."""

from collections import OrderedDict, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from enum import Enum, auto
from typing import NamedTuple

from tilebrot_gpu.errors import BusyError, DeviceError
from tilebrot_gpu.formulas.program import MANDELBROT
from tilebrot_gpu.protocol.messages import Submit
from tilebrot_gpu.protocol.variant import Variant
from tilebrot_gpu.worker.engine import Engine, LoopKernel

MOST_KEPT = 64
MOST_IN_A_LANE = 16


class Lane(Enum):
    """Each builds one kernel at a time, so a flood of one sort holds up no other."""

    FROM_DISK = auto()
    MANDELBROT = auto()
    POWERS = auto()
    FOLDS = auto()


class Waiting(NamedTuple):
    order: Submit
    arrived: float


class _Build(NamedTuple):
    lane: Lane
    kernel: Future[LoopKernel]
    waiting: dict[int, Waiting]


class KernelStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._kept = OrderedDict({Variant(): engine.build_loop(Variant())})  # the last used last
        self._builds: dict[Variant, _Build] = {}
        self._threads: dict[Lane, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))

    @property
    def building(self) -> bool:
        return bool(self._builds)

    def get(self, variant: Variant, waiting: Waiting) -> LoopKernel | None:
        """None if the kernel must be built first. Then `finished` hands `waiting` back."""
        if kernel := self._kept.get(variant):
            self._kept.move_to_end(variant)
            return kernel
        if variant not in self._builds:
            self._builds[variant] = self._begin(variant)
        self._builds[variant].waiting[waiting.order.number] = waiting
        return None

    def cancel(self, number: int) -> None:
        """A build that has begun goes on, or a client that is quick to give up would never get its kernel."""
        for variant, build in list(self._builds.items()):
            if build.waiting.pop(number, None) and not build.waiting and build.kernel.cancel():
                del self._builds[variant]

    def finished(self) -> list[tuple[Waiting, LoopKernel | DeviceError]]:
        ended: list[tuple[Waiting, LoopKernel | DeviceError]] = []
        for variant, build in list(self._builds.items()):
            if build.kernel.done():
                del self._builds[variant]
                outcome = self._outcome(variant, build.kernel)
                ended += [(waiting, outcome) for waiting in build.waiting.values()]
        return ended

    def _begin(self, variant: Variant) -> _Build:
        lane = self._lane_of(variant)
        if sum(build.lane == lane for build in self._builds.values()) >= MOST_IN_A_LANE:
            raise BusyError("too many new formulas are waiting to be compiled")
        return _Build(lane, self._threads[lane].submit(self._engine.build_loop, variant, apart=True), {})

    def _lane_of(self, variant: Variant) -> Lane:
        if self._engine.has_compiled(variant):
            return Lane.FROM_DISK
        return (
            Lane.MANDELBROT if variant.program == MANDELBROT else Lane.POWERS if variant.program.plain else Lane.FOLDS
        )

    def _outcome(self, variant: Variant, build: Future[LoopKernel]) -> LoopKernel | DeviceError:
        if fault := build.exception():
            error = DeviceError(f"{self._engine.device.key} could not compile the kernel for this request")
            error.add_note(str(fault))
            return error
        if len(self._kept) >= MOST_KEPT:
            del self._kept[next(old for old in self._kept if old.program != MANDELBROT)]
        self._kept[variant] = build.result()
        return build.result()
