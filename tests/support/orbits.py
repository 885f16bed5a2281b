"""Orbits and minibrots by the plainest methods, to check the quick ones against."""

import functools

import gmpy2
from gmpy2 import mpc, mpq, mpz


def integer_orbit(start, constant, power, bits):
    """The endless orbit of `start`, as pairs of fixed-point integers."""
    x, y, a, b = (mpz(mpq(part) * 2**bits) for part in (*start, *constant))
    while True:
        yield x, y
        u, v = x, y
        for _ in range(power - 1):
            u, v = (u * x - v * y) >> bits, (u * y + v * x) >> bits
        x, y = u + a, v + b


def newton_step(c, period, power):
    """What Newton's method takes from `c` on the way to a nucleus, and the size of that minibrot."""
    z, by_c, by_z = c, 1, 1
    for _ in range(period - 1):
        slope = power * z ** (power - 1)
        z, by_c, by_z = z**power + c, by_c * slope + 1, by_z * slope
    return z / by_c, 1 / (abs(by_c) * gmpy2.root(abs(mpc(by_z)), power - 1))


@functools.cache
def onto_boundary(point, count, formula, bits):
    """The nearest point whose orbit lands right on the escape radius after so many steps, by Newton's method."""
    power, julia, radius = formula.program.power, formula.julia, formula.escape_radius
    with gmpy2.context(precision=bits):
        point = mpc(*point)
        for _ in range(100):
            z, c, slope = point, mpc(*julia) if julia else point, 1
            for _ in range(count):
                raised = z if power == 2 else z ** (power - 1)
                z, slope = raised * z + c, power * raised * slope + (not julia)
            step = gmpy2.log(abs(z) / mpq(repr(radius))) * z / slope
            point -= step
            if abs(step) < 2.0 ** (-bits / 2):
                return mpq(point.real), mpq(point.imag)
    raise AssertionError("no boundary is near")


@functools.cache
def beside_minibrot(power, digits):
    """A point at the edge of a minibrot that lies about `10 ** -digits` from a tip of the set.

    Returns its parts, the minibrot's size and its period.
    """
    with gmpy2.context(precision=digits * 10 + 300):
        # At the tip the orbit is c, wc, wc, ... for a root of unity w.
        turn = gmpy2.root_of_unity(power, 1)
        c = tip = (turn - 1) ** (1 / mpc(power - 1))
        period, magnified = 2, 1
        while magnified < 10**digits:
            period, magnified = period + 1, magnified * abs(power * (turn * tip) ** (power - 1))
        # Nuclei close in on it by a steady ratio, so each is a good start for the next.
        ratio, gap = power * (turn * tip) ** (power - 1), None
        for each in (*range(3, min(period, 8)), period):
            c = tip + gap[0] / ratio ** (each - gap[1]) if gap else tip - newton_step(tip, each, power)[0] / 2
            for _ in range(100):
                step, size = newton_step(c, each, power)
                c -= step
                if abs(step) < size * 1e-45:
                    break
            gap = c - tip, each
        edge = c + size * mpc(0.37, 0.41)
        return mpq(edge.real), mpq(edge.imag), mpq(size), period
