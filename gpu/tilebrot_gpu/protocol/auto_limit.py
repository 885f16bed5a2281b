"""How `auto` chooses an iteration limit. Nothing here depends on time or load."""

from collections.abc import Sequence

from tilebrot_gpu.formulas.program import Program

FIRST_RUNG = 1024  # the first limit that is tried
CLIMB = 4  # each rung is this many times the last
STEPS_A_SAMPLE = 2**15  # the budget of executed steps, on average
STEPS_ON_ONE_SAMPLE = 2**24  # and for any one sample, since a few stragglers cannot fill a device
FIRST_REACH = 2**16  # of the first reference orbit that is asked for
LONG_ORBIT = 2**22
ORBIT_STEPS_A_HALVING = 2**13
FEW_UNDECIDED = 1 / 100  # of the samples: too few to be worth an orbit past LONG_ORBIT
SAMPLES_FOR_EACH_TOLERATED = 10_000
SCOUTED_RUNG = 2**20  # how far scouts go when the budget has ended a climb
SCOUTED_RUNG_WITH_FOLDS = 2**16  # there most scouts are in bounded chaos, and take every step
STEPS_BEFORE_STALL = 4096
STALLED_SHARE = 1 / 8
LATE_SHARE = 1 / 400  # of a picture: so much may stay black though it would escape by then


def tolerated(samples: int) -> int:
    """How many samples may stay undecided."""
    return samples // SAMPLES_FOR_EACH_TOLERATED


def exhausted(samples: int, steps: int, longest: int) -> bool:
    return steps >= samples * STEPS_A_SAMPLE or longest >= STEPS_ON_ONE_SAMPLE


def stalled(samples: int, undecided_before: int, undecided: int, longest: int) -> bool:
    """Whether what is left looks like the bounded chaos of a folded set, which no limit decides: the last rung decided
    a small share of it, and less than the rungs before.
    """
    decided = undecided_before - undecided
    return longest >= STEPS_BEFORE_STALL and decided < min(undecided * STALLED_SHARE, samples - undecided_before)


def worth_a_longer_orbit(limit: int, undecided: float, depth: int) -> bool:
    """An orbit's steps are slow and cannot be skipped. So a long one is not made for the last hundredth of the samples,
    nor out of all proportion to the depth in halvings, as it would be at a cusp, where no orbit is long enough.
    """
    return limit < LONG_ORBIT or (undecided > FEW_UNDECIDED and limit < depth * ORBIT_STEPS_A_HALVING)


def scouting_limit(program: Program, ceiling: int) -> int:
    return min(SCOUTED_RUNG if program.plain else SCOUTED_RUNG_WITH_FOLDS, ceiling)


def worth_scouting(limit: int, undecided: float, scouted: int) -> bool:
    """Slow interior and late escapes look alike when the budget ends. A few scouts tell them apart at little cost."""
    return limit < scouted and undecided > LATE_SHARE


def scouted_rung(escapes: Sequence[int], scouts: int, scouted: int) -> int:
    """The first rung that too few scouts escape after. `escapes` are the counts of those that did, least first."""
    needed = escapes[: max(len(escapes) - int(scouts * LATE_SHARE), 0)]
    rung = FIRST_RUNG
    while needed and rung <= needed[-1]:
        rung *= CLIMB
    return min(rung, scouted)


def highest_rung(reach: int, ceiling: int) -> int:
    """The last rung that an orbit of this reach serves. The ceiling is a rung too."""
    if reach >= ceiling:
        return ceiling
    rung = FIRST_RUNG
    while rung * CLIMB <= reach:
        rung *= CLIMB
    return rung
