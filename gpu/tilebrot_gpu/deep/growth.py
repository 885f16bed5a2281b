"""A reference orbit in the making, and the rules for where it may end, which kernels/trace_course.h applies.

It ends at the first value from which one step of Newton's method finds a nucleus `near` the view. It also ends where
it has fallen into a cycle, if that holds the whole view. Either way, rebasing there errs as if a pixel had moved by a
rounding of its distance to the nucleus, so that distance may be `farthest` at most.
"""

from dataclasses import dataclass, replace
from typing import Self

from tilebrot_gpu.deep.need import Need, Offer
from tilebrot_gpu.deep.orbit import TINIEST, Ending
from tilebrot_gpu.deep.stored import StoredOrbit
from tilebrot_gpu.deep.tracer import Endings, Records, Tracer

ROUNDING = 0.25  # more than the kernel's floats lose of a logarithm, so that an orbit is sure to serve its own seed


@dataclass(slots=True)
class Growth:
    """Small enough to save often, since the caller keeps the values."""

    seed: Need
    tracer: Tracer
    steps: int = -1  # the index of the last value

    @classmethod
    def start(cls, seed: Need) -> Self:
        farthest = seed.range - ROUNDING
        endings = Endings(min(seed.near, farthest), farthest, seed.radius + ROUNDING)
        return cls(seed, Tracer.start(seed.family, seed.center, seed.finest, endings))

    def copy(self) -> Self:
        tracer = replace(self.tracer, derivatives=self.tracer.derivatives.copy(), course=self.tracer.course.copy())
        return replace(self, tracer=tracer)

    @property
    def ending(self) -> Ending:
        return self.tracer.ending

    @property
    def bounded(self) -> int:
        """How many steps it takes before it is sure to escape."""
        return int(self.tracer.course["bounded"][0]) - 1

    @property
    def peak(self) -> float:
        """The largest |Z| or |C| until then."""
        return float(self.tracer.course["peak"][0])

    def progress(self, goal: int) -> float:
        """It is over at the goal, or once a nucleus is near enough. Nearness fills half of what the steps leave."""
        closeness = min(max(int(self.tracer.course["crowding_exponent"][0]) / max(-self.seed.near, 1), 0), 1)
        return 1 - (1 - min(max(self.steps / goal, 0), 1)) * (1 - closeness / 2)

    def advance(self, values: Records, goal: int) -> None:
        """Adds some to the orbit's `values`, up to index `goal`."""
        tracer = self.tracer
        if self.steps < 0 < tracer.index:
            values[0] = (0, TINIEST, 0)  # Z[0] = 0, be it a POINT or a row of PART
        tracer.advance_into(values[tracer.index : max(goal, tracer.index) + 1])
        self.steps = tracer.index - 1

    def offer(self, orbit: StoredOrbit) -> Offer:
        course = self.tracer.course[0]
        return Offer(orbit, self.seed, float(course["nucleus"]), float(course["inside"]), float(course["handover"]))
