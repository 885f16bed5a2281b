"""How `auto` chooses an iteration limit. Nothing here depends on time or load."""

FIRST_RUNG = 1024
CLIMB = 4
STEPS_A_SAMPLE = 2**15  # the budget of executed steps, on average
STEPS_ON_ONE_SAMPLE = 2**24  # and for any one sample, since a few stragglers cannot fill a device
FIRST_REACH = 2**16  # of the first reference orbit that is asked for
LONG_ORBIT = 2**22
ORBIT_STEPS_A_HALVING = 2**13


def tolerated(samples: int) -> int:
    """How many samples may stay undecided."""
    return samples // 10_000


def exhausted(samples: int, steps: int, longest: int) -> bool:
    return steps >= samples * STEPS_A_SAMPLE or longest >= STEPS_ON_ONE_SAMPLE


def worth_a_longer_orbit(limit: int, undecided: float, depth: int) -> bool:
    """An orbit's steps are slow and cannot be skipped. So a long one is not made for the last hundredth of the samples,
    nor out of all proportion to the depth in halvings, as it would be at a cusp, where no orbit is long enough.
    """
    return limit < LONG_ORBIT or (undecided > 0.01 and limit < depth * ORBIT_STEPS_A_HALVING)


def highest_rung(reach: int, ceiling: int) -> int:
    """The last rung that an orbit of this reach serves. The ceiling is a rung too."""
    if reach >= ceiling:
        return ceiling
    rung = FIRST_RUNG
    while rung * CLIMB <= reach:
        rung *= CLIMB
    return rung
