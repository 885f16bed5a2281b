"""What a pool and its orbit process say to each other, besides `Cancel`, `Failed` and `Pulse`."""

from collections.abc import Callable
from typing import NamedTuple

from tilebrot_gpu.deep.orbit import Work


class Start(NamedTuple):
    number: int
    work: Callable[[], Work[object]]


class Progress(NamedTuple):
    number: int
    progress: float


class Result(NamedTuple):
    number: int
    value: object
