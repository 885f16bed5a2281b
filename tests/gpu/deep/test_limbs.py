"""One step of the kernel's fixed-point arithmetic, against integers."""

import random

import numpy as np
import pytest
from gmpy2 import mpc, mpq, mpz

from tilebrot_gpu.deep import device
from tilebrot_gpu.deep.limbs import limbs_for, limbs_of
from tilebrot_gpu.deep.need import Family
from tilebrot_gpu.deep.tracer import Tracer, new_values
from tilebrot_gpu.formulas.text import read_formula

pytestmark = pytest.mark.usefixtures("orbit_device")

# What each step makes of z, given a way to multiply.
STEPS = {
    "sqr": lambda times, z: times(z, z),
    "absx sqr negy": lambda times, z: conjugate(times((abs(z[0]), z[1]), (abs(z[0]), z[1]))),
    "negy mul": lambda times, z: times(conjugate(z), z),
    "negy negy mul": lambda times, z: times(z, z),
}


def conjugate(z):
    return z[0], -z[1]


def whole(limbs, bits):
    if len(limbs) == 1:
        return mpz(int(limbs[0]))
    half = len(limbs) // 2
    return (whole(limbs[:half], bits) << bits * (len(limbs) - half)) + whole(limbs[half:], bits)


def patterns(length, largest, chance):
    """The limbs of x, y and c's parts. Sums of columns are largest where all are as large as they can be."""
    alternating = np.resize([1, -1], length)
    for x, y in [(1, 1), (1, -1), (-1, -1), (alternating, alternating), (alternating, -1)]:
        odd = largest - 1 + largest % 2  # so that no bit of a product is 0 by luck
        yield np.array([np.broadcast_to(signs, length) * odd for signs in (x, y, x, y)])
    for _ in range(3):
        yield np.array([[chance.randint(-largest, largest) for _ in range(length)] for _ in range(4)])


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("length", [8, 16, 24, 64, 512, "longest"])
def test_a_step_is_exact_but_for_its_last_limbs(step, length):
    in_doubles, chance = device.orbit_device().limbs_in_doubles, random.Random(f"{step} {length}")
    longest = limbs_for(device.orbit_device().most_precision, in_doubles)
    limbs = longest if length == "longest" else limbs_of(min(length, longest.length), in_doubles)
    largest, fraction = 2 ** (limbs.bits - 1) + 4 * limbs.length, (limbs.length - 1) * limbs.bits
    program = read_formula(step, 2)

    def times(a, b):
        return (a[0] * b[0] - a[1] * b[1]) >> fraction, (a[0] * b[1] + a[1] * b[0]) >> fraction

    for numbers in patterns(limbs.length, largest, chance):
        numbers[:, 0] = [chance.randint(-2, 2) for _ in range(4)]
        x, y, a, b = (whole(row, limbs.bits) for row in numbers)
        tracer, values = Tracer.start(Family(program), mpc(1), 0), new_values(program, 1)
        tracer.bits = limbs.precision - 16
        assert tracer._launch(limbs, limbs.precision, 2**30, numbers, values, None) == 1
        u, v = STEPS[step](times, (x, y))
        for row, true in zip(numbers, (u + a, v + b), strict=False):
            assert abs(whole(row, limbs.bits) - true) <= limbs.length << limbs.bits
            assert np.abs(row).max() <= largest


@pytest.mark.parametrize("in_doubles", [True, False])
def test_numbers_go_into_limbs_and_back(in_doubles):
    chance = random.Random(in_doubles)
    for _ in range(50):
        limbs = limbs_for(chance.randrange(100, 5000), in_doubles)
        fraction = (limbs.length - 1) * limbs.bits
        number = chance.choice([-1, 0, 1]) * chance.getrandbits(chance.randrange(1, fraction + 20))
        (row,) = limbs.split([mpc(mpq(number, 2**fraction), 0, fraction + 64).real])
        assert whole(row, limbs.bits) == number
        assert np.abs(row).max() <= 2 ** (limbs.bits - 1)
        assert limbs.joined(row) == mpq(number, 2**fraction)
