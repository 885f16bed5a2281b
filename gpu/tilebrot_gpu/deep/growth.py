"""A reference orbit in the making, and the rules for where it may end."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tilebrot_gpu.deep.need import FARTHEST, Need, log_size
from tilebrot_gpu.deep.orbit import Ending
from tilebrot_gpu.deep.tracer import Stretch, Tracer

STEP = np.dtype([("mantissa", "c16"), ("exponent", "i4"), ("unused", "i4")])
BOUNDED = 2  # an orbit larger than 2 ** BOUNDED is left to escape, which it soon will


@dataclass(slots=True)
class Growth:
    """Small enough to save often: the steps themselves are handed out as they come. See `Offer` for the lengths."""

    seed: Need
    tracer: Tracer
    steps: int = -1  # the index of the last value
    ending: Ending = "capped"
    linear: float = math.inf  # orbits of points nearer than this have kept much the same derivative so far
    attracted: bool = False
    nucleus: float = -math.inf
    inside: float = -math.inf
    handover: float = math.inf

    @classmethod
    def start(cls, seed: Need) -> Self:
        return cls(seed, Tracer.start(seed.family, seed.center, seed.finest))

    def progress(self, goal: int) -> float:
        """It is over at the goal, or once a nucleus is near enough, and each counts for what the other leaves."""
        closeness = min(max(self.linear / min(self.seed.near, -1), 0), 1)
        return 1 - (1 - min(max(self.steps / goal, 0), 1)) * (1 - closeness / 2)

    def advance(self, goal: int) -> NDArray[np.void]:
        """Some more values, as records of STEP."""
        tracer = self.tracer
        about_to_end = log_size(tracer.z) - tracer.slope <= self.seed.near  # stretches break off at close passes
        stretch = tracer.advance(tracer.index if about_to_end else goal)
        count = self._end_within(stretch) + 1
        # A pixel leaves where the orbit is as near 0 as the pixel is to the orbit, at most FARTHEST times its size.
        leaving_size = np.maximum(stretch.size - FARTHEST, stretch.slope + self.seed.finest)
        self.handover = min(self.handover, float(leaving_size[:count].min()))

        records = np.zeros(stretch.first + count - 1 - self.steps, STEP)  # which leaves room for Z[0] = 0
        records["mantissa"][-count:] = stretch.mantissas[:count]
        records["exponent"][-count:] = stretch.exponents[:count]
        self.steps += len(records)
        return records

    def _end_within(self, stretch: Stretch) -> int:
        """The position in the stretch of the last value to keep."""
        distance = stretch.size - stretch.slope  # to the nucleus of each period, by one step of Newton's method
        near = (distance <= self.seed.near) & (stretch.size <= BOUNDED)
        end = int(near.argmax()) if near.any() else len(near) - 1

        fallen = stretch.next_gain[: end + 1] < self.tracer.attracted
        if not self.attracted and fallen.any():
            self.attracted, closest = True, int(fallen.argmax())  # the cycle's nearest point to 0
            inside = _in_parallel(self.linear, distance[: closest + 1]) - math.log2(4 * self.seed.family.power)
            if self.seed.radius < inside or distance[closest] <= self.seed.spacing + FARTHEST:
                self.ending, self.nucleus, self.inside = "periodic", float(distance[closest]), inside
                return closest

        self.linear = _in_parallel(self.linear, distance[: end + 1])
        if near[end]:
            self.ending, self.nucleus = "periodic", float(distance[end])
        elif stretch.escaped:
            self.ending = "escaped"
        return end


def _in_parallel(length: float, lengths: NDArray[np.float64]) -> float:
    """The length whose reciprocal is the sum of theirs. All are logarithms."""
    least = min(length, float(lengths.min()))
    if math.isinf(least):
        return least
    return least - math.log2(2 ** (least - length) + np.exp2(np.maximum(least - lengths, -64)).sum())
