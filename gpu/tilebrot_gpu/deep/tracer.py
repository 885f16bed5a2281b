"""Iterates one point in high precision, a stretch at a time, and follows its derivatives in doubles.

A rounding error in Z[n] does what moving the point by that error over dZ[n]/dC would. So as the derivative grows, the
same accuracy takes fewer bits, and the kernel chooses them step by step. With folds the derivative is a 2 x 2 matrix,
and its smaller singular value counts.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self, get_args

import numpy as np
from gmpy2 import mpc, mpfr
from numpy.typing import NDArray

from tilebrot_gpu.deep import arithmetic
from tilebrot_gpu.deep.device import orbit_device
from tilebrot_gpu.deep.instructions import listing_of
from tilebrot_gpu.deep.limbs import BLOCK, SPARE_BITS, Limbs, limbs_for
from tilebrot_gpu.deep.need import ROUGH, Family, log_size
from tilebrot_gpu.deep.orbit import PART, POINT, TINIEST, WIDEST, Ending
from tilebrot_gpu.formulas.program import Program
from tilebrot_gpu.structs import Struct

Reals = NDArray[np.float64]
Records = NDArray[np.void]

RULES = Struct("trace_course.h", "Rules")
COURSE, DERIVATIVES, INSTRUCTION = (
    Struct("trace_course.h", name).dtype for name in ("Course", "Derivatives", "Instruction")
)

GUARD_BITS = 56  # the errors of 2 ** 31 steps, each of thousands of limbs, add up to under 1/100 pixel
LEAST_SLOPE = -8  # each step adds 1 to the derivative by C, so it is never much smaller for long
SLACK_BITS = 64  # times the power: how far the derivative may fall before a stretch has to break off

# An orbit that has shrunk its neighbourhood this much has fallen into a cycle. The slowest channel that 2 ** 31 steps
# can pass shrinks it by 2 ** -62.
ATTRACTED = -100

# A stretch takes about this long. It has at most so many products, whose limbs' squares add up to at most the effort.
STRETCH_SECONDS = 0.004
CPU_PRODUCTS, GPU_PRODUCTS, EFFORT = 2**17, 2**13, 2**27


class Endings(NamedTuple):
    """Where an orbit may end, besides at an escape. `Growth` gives the rules. All are logarithms of lengths."""

    near: float = -math.inf
    farthest: float = -math.inf
    radius: float = math.inf


class Stretch(NamedTuple):
    """Successive values of an orbit. The properties are base-2 logarithms of magnitudes, for a plain power."""

    first: int  # the index of the first value
    values: Records  # see orbit.py
    derivatives: Records  # of DERIVATIVES, at each value
    escaped: bool

    @property
    def size(self) -> Reals:
        return logarithms(self.values["z"], np.where(abs(self.values["octave"]) < WIDEST, 0, self.values["octave"]))

    @property
    def gain(self) -> Reals:
        """Of the derivative by the first value, which is Z[1] in an orbit of 0."""
        return logarithms(self.derivatives["gain"], self.derivatives["gain_exponent"]) / 2

    @property
    def slope(self) -> Reals:
        """Of the derivative by the point."""
        return logarithms(np.hypot(*self.derivatives["jacobian"][:, 0].T), self.derivatives["jacobian_exponent"])


@dataclass(slots=True)
class Tracer:
    family: Family
    constant: mpc
    spacing: float
    endings: Endings
    bits: int  # needed where the derivative is 1
    attracted: float  # the gain below which the orbit has fallen into a cycle
    index: int  # of z, the first value that no stretch has held yet
    z: mpc
    derivatives: Records  # one of DERIVATIVES, at z
    course: Records  # one of COURSE

    @classmethod
    def start(cls, family: Family, point: mpc, spacing: float, endings: Endings | None = None) -> Self:
        """An orbit that is right for a point well within `2 ** spacing` of this one. Z[0] = 0 is left out."""
        # A Julia set's pixel may pass 0 at about its own size, which shrinks it to that size to the power.
        attracted = ATTRACTED + (0 if family.of_zero else min(spacing, 0) * (family.program.power - 1))
        bits, index = math.ceil(GUARD_BITS - min(spacing, 0)), int(family.of_zero)
        constant = point if family.julia is None else mpc(*family.julia, bits - int(attracted) + 64)
        derivatives, course = np.zeros(1, DERIVATIVES), np.zeros(1, COURSE)
        derivatives[0] = ((1, 0), (0, 1)), 1, 1, 1, 0, 0, 0, 0
        first = {"wanted": bits, "bounded": index, "crowding_exponent": TINIEST, "peak": abs(complex(constant))}
        for name, value in (first | {"nucleus": -math.inf, "inside": -math.inf, "handover": math.inf}).items():
            course[name] = value
        z = constant if family.of_zero else point
        return cls(family, constant, spacing, endings or Endings(), bits, attracted, index, z, derivatives, course)

    @property
    def ending(self) -> Ending:
        ending: Ending = get_args(Ending)[self.course["ending"][0]]
        return ending

    @property
    def jacobian(self) -> tuple[mpc, mpc]:
        """The moves of z for a move of the point by 1, and by i."""
        (kept,) = self.derivatives
        by_x, by_y = (complex(*column) for column in kept["jacobian"])
        moves = by_x, by_x * 1j if self.family.program.plain else by_y
        by_one, by_i = (ROUGH.mul(move, ROUGH.exp2(int(kept["jacobian_exponent"]))) for move in moves)
        return by_one, by_i

    @property
    def gain(self) -> float:
        """As in a `Stretch`, at z."""
        return float(logarithms(self.derivatives["gain"], self.derivatives["gain_exponent"])[0]) / 2

    def advance(self, last: int, wanted: int = 0) -> Stretch:
        """At least one more value with its derivatives, and none past index `last` or past an ending.

        Stretches grow gradually, since the caller may stop anywhere, but for the way to index `wanted`.
        """
        first = self.index
        room = max(min(last + 1 - first, 256 + max(first // 2, wanted - first), CPU_PRODUCTS), 1)
        values, trail = new_values(self.family.program, room), np.empty(room, DERIVATIVES)
        count = self.advance_into(values, trail)
        return Stretch(first, values[:count], trail[:count], self.ending == "escaped")

    def advance_into(self, values: Records, trail: Records | None = None) -> int:
        """Fills at least the first of `values`, and returns how many. It is quickest with no trail of derivatives."""
        device, power, count = orbit_device(), self.family.program.power, 0
        while not count:
            most = max(self.bits - int(self._least_slope), self._wanted)
            precision = min(self._wanted + SLACK_BITS * power, most)
            roomy = min(max(precision, self.bits - LEAST_SLOPE), device.most_precision)
            limbs = limbs_for(roomy, device.limbs_in_doubles)
            largest = max(power * log_size(self.z), log_size(self.constant))
            if precision <= device.most_precision and largest < limbs.bits - SPARE_BITS - 1:
                count = self._in_limbs(limbs, values, trail)
            else:
                count = self._on_gmpy2(precision + max(math.ceil(max(largest, 0)), 8), precision, values, trail)
        self.index += count
        return count

    @property
    def _least_slope(self) -> float:
        return self.attracted if self.family.julia else LEAST_SLOPE

    def _in_limbs(self, limbs: Limbs, values: Records, trail: Records | None) -> int:
        device, products = orbit_device(), listing_of(self.family.program).products
        most_products = int(device.turn_share * (CPU_PRODUCTS if device.on_cpu else GPU_PRODUCTS))
        effort = int(device.turn_share * EFFORT)
        room = min(most_products // products, effort // products // limbs_for(self._wanted, True).length ** 2 + 1)
        numbers = limbs.split([self.z.real, self.z.imag, self.constant.real, self.constant.imag])
        count = self._launch(limbs, limbs.precision, effort // products, numbers, values[:room], trail)
        self.z = mpc(*map(limbs.joined, numbers[:2]), precision=limbs.length * limbs.bits + 1)
        return count

    @property
    def _wanted(self) -> int:
        return int(self.course["wanted"][0])

    def _on_gmpy2(self, mantissa_bits: int, precision: int, values: Records, trail: Records | None) -> int:
        listing = listing_of(self.family.program)
        room = min(math.ceil(STRETCH_SECONDS / listing.products / arithmetic.seconds_a_product(precision)), len(values))
        given, exact = arithmetic.iterate(listing, self._first_instruction, self.z, self.constant, mantissa_bits, room)
        count = self._launch(None, precision, 0, given, values[: len(given)], trail)
        self.z = exact[count]
        return count

    @property
    def _first_instruction(self) -> int:
        starts = listing_of(self.family.program).starts
        return starts[(self.family.phase + self.index) % len(starts)]

    def _launch(
        self,
        limbs: Limbs | None,
        precision: int,
        effort: int,
        numbers: NDArray[Any],
        values: Records,
        trail: Records | None,
    ) -> int:
        """With no limbs, `numbers` are the rows that gmpy2 has worked out, and the kernel only follows them."""
        device, program = orbit_device(), self.family.program
        length, limb_bits = limbs or (0, 0)
        rules = RULES.pack(
            count=len(values),
            effort=effort,
            first_instruction=self._first_instruction,
            width=0 if program.plain else values.shape[1],
            power=program.power,
            julia=self.family.julia is not None,
            plain=program.plain,
            conformal=listing_of(program).conformal,
            keeps_trail=trail is not None,
            limbs=length,
            limb_bits=limb_bits,
            precision=precision,
            bits=self.bits,
            least_slope=int(self._least_slope),
            finest=self.spacing,
            attracted=self.attracted if self.endings != Endings() else -math.inf,
            bound=max(2, abs(complex(self.constant))) * (1 + 2**-21),
            **self.endings._asdict(),
        )
        inputs = device.share(np.frombuffer(bytearray(rules))), device.share(_instructions(program, limb_bits))
        results = [device.share(array) for array in (numbers, self.derivatives, self.course, values)]
        results += [] if trail is None else [device.share(trail[: len(values)])]
        arguments = *inputs, *results, *([None] if trail is None else [])
        if limbs:
            device.launch_trace(limbs.length, *arguments)
        else:
            device.launch("follow", 1, *arguments)
        device.finish(*results)
        return int(self.course["count"][0])


def new_values(program: Program, count: int) -> Records:
    """Room for so many values of an orbit."""
    return np.empty(count, POINT) if program.plain else np.empty((count, 2 + listing_of(program).folds), PART)


@lru_cache(maxsize=256)
def _instructions(program: Program, limb_bits: int) -> Records:
    limbs, listing = Limbs(BLOCK, limb_bits), listing_of(program)
    records = np.zeros(len(listing.instructions), INSTRUCTION)
    for place, (code, operand, factor) in enumerate(listing.instructions):
        parts = factor.real, factor.imag
        records[place] = code, operand, parts, limbs.split(list(map(mpfr, parts))) if factor and limb_bits else 0
    return records


def logarithms(mantissas: NDArray[Any], exponents: NDArray[Any]) -> Reals:
    sizes: Reals = np.log2(np.maximum(np.abs(mantissas), np.finfo(float).tiny)) + exponents
    return sizes
