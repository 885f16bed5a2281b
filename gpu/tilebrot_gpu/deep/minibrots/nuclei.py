"""A nucleus is a point whose orbit returns to 0. These functions find one exactly, and measure what lies round it.

Near a nucleus a whole period is one step of the formula in other units, so the set there is a copy of the whole, or
else a mere disc that buds from a larger part. Lengths are base-2 logarithms unless they are rationals.
"""

import math
from typing import NamedTuple

import gmpy2
from gmpy2 import mpc, mpfr, mpq

from tilebrot_gpu.deep.need import CENTER_BITS, ROUGH, Family, log_size
from tilebrot_gpu.deep.orbit import Work
from tilebrot_gpu.deep.tracer import Tracer, new_values
from tilebrot_gpu.formulas.program import Program

Jacobian = tuple[mpc, mpc]  # the moves of z for a move of the point by 1, and by i

STEPS_A_TURN = 2**16
NUCLEUS_BITS = 64  # of its minibrot's size, at least
MOST_REFINEMENTS = 48
NUDGE = 2.0**-32  # of a Newton step: the move that measures a derivative, too short to cross a fold
WANDER = 4  # times the radius or its first step: a search that strays further has lost its nucleus
TRIAL_MOVE = 1 / 16  # in a minibrot's own units
# A perfect copy has no deformation. Up to degree 5 the worst has 0.36, and discs have 0.5 to 1. At higher degrees a
# disc lacks only one cusp of many and the two overlap, so only the cleaner copies count.
MOST_DEFORMATION, MOST_AT_HIGH_DEGREES, HIGH_DEGREE = 0.45, 0.2, 6


class Nucleus(NamedTuple):
    period: int
    re: mpq
    im: mpq
    size: float  # against the whole set, once the stretch is undone
    stretch: float = 1.0  # that makes it look undistorted
    stretch_angle: float = 0.0  # in the plane, in degrees


def orbit_of(program: Program, point: mpc, accuracy: float) -> Tracer:
    """Its first step, from 0 to c, is the program's last."""
    return Tracer.start(Family(program, phase=len(program.steps) - 1), point, accuracy)


def hurry(orbit: Tracer, index: int) -> int:
    """One turn's steps towards `index`, of which nothing is kept. Returns how many."""
    return orbit.advance_into(new_values(orbit.family.program, min(index - orbit.index, STEPS_A_TURN)))


def newton_step(z: mpc, jacobian: Jacobian) -> mpc:
    """The move of the point that changes the orbit by z, in the current precision."""
    by_x, by_y = jacobian
    return mpc(_cross(z, by_y), _cross(by_x, z)) / _cross(by_x, by_y)


def refine(program: Program, period: int, guess: tuple[mpq, mpq], radius: float, finest: float) -> Work[Nucleus | None]:
    """The nucleus that should lie within about `2 ** radius` of the guess, to a small part of `2 ** finest`."""
    size = moved = radius
    start = point = mpc(*guess, CENTER_BITS - int(min(finest, 0)))
    reach = None
    earlier: tuple[mpc, mpc] | None = None
    for turn in range(MOST_REFINEMENTS):
        # Each value takes part in two steps, by when there are about four times as many right bits.
        accuracy = max(min(size, finest) - 2 * NUCLEUS_BITS, radius + 5 * (moved - radius) - 1024)
        if not (orbit := (yield from _whole_period(program, point, period, accuracy))):
            return None
        with gmpy2.context(precision=CENTER_BITS - int(accuracy)):
            z, jacobian = orbit.z, orbit.jacobian
            step = newton_step(z, jacobian)
        # The orbit's own derivative has 53 bits, so each step by it would gain no more than that.
        if program.plain and earlier and earlier[1] != z:
            with gmpy2.context(precision=CENTER_BITS - int(accuracy)):
                step = z * (point - earlier[0]) / (z - earlier[1])
        elif not program.plain and accuracy + 2 * NUCLEUS_BITS < log_size(step) < radius - 32:
            step = yield from _step_by_differences(program, period, point, z, step, accuracy)
        if not gmpy2.is_finite(step):
            return None
        with gmpy2.context(precision=CENTER_BITS - int(accuracy)):
            earlier, point = (point, z), point - step
            reach = reach or max(radius, log_size(step)) + math.log2(WANDER)
            if log_size(point - start) > reach:
                return None
        found = _measured(program, period, point, orbit)
        # The nucleus of a period that divides this one is a root too. There the gain vanishes, so no size settles.
        settled, size, moved = abs(found.size - size) < 1 / 2, found.size, max(log_size(step), accuracy)
        if moved < min(size, finest) - NUCLEUS_BITS and turn:
            return found if settled and size < 0 else None
    return None


def is_a_copy(program: Program, nucleus: Nucleus) -> Work[bool]:
    """Near a true copy's nucleus, the copy's own c is in proportion to the move. For a disc it bends at once."""
    accuracy = nucleus.size - NUCLEUS_BITS
    center = mpc(nucleus.re, nucleus.im, CENTER_BITS - int(accuracy))
    if not (orbit := (yield from _whole_period(program, center, nucleus.period, accuracy))):
        return False
    errors = []
    for direction in 1, 1j:
        with gmpy2.context(precision=center.precision[0]):
            point = center + newton_step(direction * TRIAL_MOVE * gmpy2.exp2(-_zoom(program, orbit)), orbit.jacobian)
        if not (moved := (yield from _whole_period(program, point, nucleus.period, accuracy))):
            return False
        errors.append(log_size(moved.z) + _zoom(program, moved) - math.log2(TRIAL_MOVE))
    deformation = math.hypot(*errors) * math.log(2) / TRIAL_MOVE
    return deformation < (MOST_DEFORMATION if program.power < HIGH_DEGREE else MOST_AT_HIGH_DEGREES)


def _whole_period(program: Program, point: mpc, period: int, accuracy: float) -> Work[Tracer | None]:
    """The orbit at index `period`, unless it escapes first."""
    orbit = orbit_of(program, point, accuracy)
    while orbit.index < period:
        hurry(orbit, period)
        if orbit.ending == "escaped":
            return None
        yield 0
    return orbit


def _step_by_differences(program: Program, period: int, point: mpc, z: mpc, rough: mpc, accuracy: float) -> Work[mpc]:
    """Newton's step with a Jacobian that is as precise as the point is near."""
    nudge, moves = ROUGH.mul(ROUGH.abs(rough), NUDGE), []
    exact = gmpy2.context(precision=CENTER_BITS - int(accuracy))
    for direction in 1, 1j:
        nudged = exact.add(point, exact.mul(nudge, direction))
        if not (orbit := (yield from _whole_period(program, nudged, period, accuracy))):
            return rough
        moves.append(exact.div(exact.sub(orbit.z, z), nudge))
    with exact:
        return newton_step(z, (moves[0], moves[1]))


def _zoom(program: Program, orbit: Tracer) -> float:
    """From z to the minibrot's own units: the step from 0 raises to its degree, and the rest multiply by the gain."""
    return orbit.gain / (program.degrees[-1] - 1)


def _measured(program: Program, period: int, point: mpc, orbit: Tracer) -> Nucleus:
    # A 2 x 2 matrix is a part that turns and a part that mirrors. Its singular values are their sum and difference.
    by_x, by_y = orbit.jacobian
    turning, mirroring = (by_x - 1j * by_y) / 2, (by_x + 1j * by_y) / 2
    most, least = abs(turning) + abs(mirroring), abs(abs(turning) - abs(mirroring))
    size = min(-(log_size(most) + log_size(least)) / 2 - _zoom(program, orbit), 0)
    if not (turning and mirroring and least):
        return Nucleus(period, mpq(point.real), mpq(point.imag), size)
    most_along = (gmpy2.phase(mirroring) - gmpy2.phase(turning)) / 2
    stretch, angle = float(gmpy2.sqrt(most / least)), math.degrees(most_along) + 90
    return Nucleus(period, mpq(point.real), mpq(point.imag), size, stretch, angle)


def _cross(a: mpc, b: mpc) -> mpfr:
    return a.real * b.imag - a.imag * b.real
