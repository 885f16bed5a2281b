"""Where plain arithmetic gives out, and a view needs a reference orbit."""

from tilebrot_gpu.deep.critical_orbit import CriticalOrbit
from tilebrot_gpu.job import Formula
from tilebrot_gpu.view import View

# A step errs by a few units in the last place, which is as if c had moved that far. At these pixel spacings that is
# under a five-hundredth of a pixel. Tiles of 512 pixels come to the first at z = 33.
FINEST_IN_DOUBLES, FINEST_IN_PAIRS = 2.0**-40, 2.0**-33
ROUNDINGS_A_PIXEL = 2**13  # at those spacings
USUAL_SIZE = 4  # they hold for coordinates up to this; beyond it, roundings grow with the coordinate
ALLOWANCE = 1 / 100  # of a pixel

# How far a picture may reach from its centre, in shorter sides of a pixel, with one reference. That may lie as far off
# again. Roundings of the differences then add up to under 1/100 pixel in a million steps.
WIDEST_IN_DOUBLES, WIDEST_IN_PAIRS = 2**34, 2**27

SIMPLE_DENOMINATOR = 2**10  # such a constant is on a cusp, as 0.25 and -0.75 are, or too far off it to creep


def widest_radius(pairs: bool) -> int:
    return WIDEST_IN_PAIRS if pairs else WIDEST_IN_DOUBLES


def needs_reference(
    view: View, rows: int, columns: int, formula: Formula, pairs: bool, critical: CriticalOrbit | None
) -> bool:
    """`critical` is the formula's, if that has a Julia constant."""
    spacing, power = float(view.spacing), formula.program.power
    finest = (FINEST_IN_PAIRS if pairs else FINEST_IN_DOUBLES) * power / 2
    if formula.julia and critical:
        # Here a rounding is no move of the pixel's constant, but one of its orbit.
        if critical.creeps and any(SIMPLE_DENOMINATOR % part.denominator for part in formula.julia):
            return True
        # Near 0 and its preimages, a step shrinks the allowance to its own size to the power. Above this spacing
        # roundings hide nothing even there, however much the orbit then enlarges them.
        always_safe = (finest / ROUNDINGS_A_PIXEL * critical.lag) ** (1 / power) / ALLOWANCE
        finest = min(finest * critical.magnification, always_safe)
    # Under a stretch, a point near 0 may be the sum of two offsets that are far out.
    a, b, c, d = view.basis.rounded
    right, up = float(view.pixel_width) * columns / 2, float(view.pixel_height) * rows / 2
    farthest_re = abs(float(view.re)) + abs(a) * right + abs(b) * up
    farthest_im = abs(float(view.im)) + abs(c) * right + abs(d) * up
    return spacing < finest * max(1, farthest_re / USUAL_SIZE, farthest_im / USUAL_SIZE)
