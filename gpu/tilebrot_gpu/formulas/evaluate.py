"""A step of a formula on Python's complex numbers or, in the current context's precision, on gmpy2's."""

from typing import TypeVar

from gmpy2 import mpc

from tilebrot_gpu.formulas.program import Step

Number = TypeVar("Number", complex, mpc)


def evaluate(step: Step, z: Number) -> Number:
    """The step's value, before c is added."""
    kept = z
    for operation in step:
        match operation.word:
            case "pow":
                z = z * z if operation.exponent == 2 else z**operation.exponent
            case "absx":
                z = -z.conjugate() if z.real < 0 else z
            case "absy":
                z = z.conjugate() if z.imag < 0 else z
            case "negx":
                z = -z.conjugate()
            case "negy":
                z = z.conjugate()
            case "store":
                kept = z
            case "mul":
                z *= kept
            case "rot":
                z *= operation.factor
    return z
