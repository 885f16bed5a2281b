"""Steps on gmpy2, for what the kernel's limbs cannot hold: the last values of an escape, and the very longest."""

import gmpy2
import numpy as np
from gmpy2 import mpc, mpfr
from numpy.typing import NDArray

from tilebrot_gpu.deep.instructions import Code, Listing, Register
from tilebrot_gpu.deep.orbit import ESCAPED, PART, TINIEST


def seconds_a_product(precision: int) -> float:
    """Roughly."""
    seconds: float = 1e-6 * (10 + (precision / 1700) ** 1.6)
    return seconds


def iterate(
    listing: Listing, place: int, z: mpc, c: mpc, precision: int, count: int
) -> tuple[NDArray[np.void], list[mpc]]:
    """Up to `count` steps from instruction `place`: a row of PART for each, and z before each and after the last."""
    rows: list[list[tuple[float, int, int]]] = []
    values = [z]
    with gmpy2.context(precision=precision, allow_release_gil=True):
        while len(rows) < count and (not rows or abs(complex(values[-2])) < ESCAPED):
            row, registers = [z.real, z.imag], {}
            while (instruction := listing.instructions[place := place + 1]).code != Code.ADD:
                code, operand, factor = instruction
                if code == Code.SQUARE:
                    z = gmpy2.square(z)
                elif code == Code.COPY:
                    registers[Register(operand)] = z
                elif code in (Code.MULTIPLY, Code.TURN):
                    z = z * (factor or registers[Register(operand)])
                else:
                    part = z.imag if operand else z.real
                    if code == Code.FOLD_PART:
                        row.append(part)
                    if code == Code.NEGATE or part < 0:
                        z = z.conjugate() if operand else -z.conjugate()
            z, place = z + c, instruction.operand
            values.append(z)
            rows.append([*map(_part, row), *[_part(mpfr(0))] * (2 + listing.folds - len(row))])
    return np.array(rows, PART), values


def _part(number: mpfr) -> tuple[float, int, int]:
    exponent, mantissa = gmpy2.frexp(mpfr(number, 53))
    return (float(mantissa), exponent, 0) if mantissa and exponent > TINIEST else (0, TINIEST, 0)
