// The direct loop's arithmetic, for a plain power and for any other formula. A cycle is one step of each phase.
//
//   Orbit        z and, as PARTS numbers of the type `part`, its derivative by a move of one pixel
//   first_orbit  where a sample begins
//   advanced     some cycles later
//   escape_of    how it ends, for one that escapes within the next cycle; adds all but the last step to `steps`
#pragma once
#include "words.h"

#if FOLDED
#define PARTS 4
typedef real part;
typedef real1 part1;
#define load_part load_real
#define store_part store_real
#define part_either either
#else
#define PARTS 2
typedef coarse part;
typedef coarse1 part1;
#define load_part load_lanes
#define store_part store_lanes
#define part_either(first, a, b) ((first) ? (a) : (b))
#endif

#define EACH_PART UNROLLED for (int each_part = 0; each_part < PARTS * DERIVATIVE; each_part++)

typedef struct {
    Complex z;
    part derivative[PARTS];
} Orbit;

INLINE Orbit orbit_either(mask first, Orbit a, Orbit b)
{
    a.z = complex_either(first, a.z, b.z);
    EACH_PART a.derivative[each_part] = part_either(first, a.derivative[each_part], b.derivative[each_part]);
    return a;
}

INLINE mask within_radius(Complex z, global const Grid *grid) { return below(norm(z), spread(grid->escape_norm)); }

// Steps go unchecked, which is safe while a z that has left the radius cannot come back. Where it could, it is sent
// to infinity.
INLINE Complex kept_out(Complex z, global const Grid *grid)
{
    if (MAY_RETURN) z.x = either(within_radius(z, grid), z.x, exactly(INFINITY));
    return z;
}

#if FOLDED

INLINE Jet jet_of(Orbit orbit)
{
    return (Jet){orbit.z, {orbit.derivative[0], orbit.derivative[1]}, {orbit.derivative[2], orbit.derivative[3]}};
}

INLINE Orbit orbit_of(Jet jet) { return (Orbit){jet.z, {jet.right.x, jet.right.y, jet.up.x, jet.up.y}}; }

INLINE Jet point_jet(Complex point, global const Grid *grid)
{
    return (Jet){point, complex_spread(grid->unit_right), complex_spread(grid->unit_up)};
}

INLINE Orbit first_orbit(Complex point, global const Grid *grid) { return orbit_of(point_jet(point, grid)); }

INLINE Orbit advanced(Orbit orbit, Complex c, const int cycles, global const Grid *grid)
{
    Jet jet = jet_of(orbit);
    UNROLLED for (int step = 0; step < cycles * PHASES; step++) {
        jet.z = kept_out(jet.z, grid);
        jet = jet_stepped(jet, point_jet(c, grid), step % PHASES);
    }
    return orbit_of(jet);
}

INLINE Finish escape_of(Orbit orbit, Complex c, mask began_within, ints *steps, global const Grid *grid)
{
    Jet jet = jet_of(orbit);
    mask stays = began_within;
    ints phases = to_ints(began_within) ? 0 : (ints)(PHASES - 1); // with no step, it is the one before the first
    UNROLLED for (int phase = 0; phase < PHASES - 1; phase++) {
        Jet ahead = jet_stepped(jet, point_jet(c, grid), phase);
        stays &= within_radius(ahead.z, grid);
        jet = jet_either(stays, ahead, jet);
        phases += to_ints(stays) & 1;
        *steps += to_ints(stays) & 1;
    }
    return finish_jet(jet, point_jet(c, grid), phases, to_ints(began_within), 0, grid);
}

#else

INLINE CoarseComplex derivative_of(Orbit orbit) { return (CoarseComplex){orbit.derivative[0], orbit.derivative[1]}; }
INLINE coarse1 seed_of(global const Grid *grid) { return JULIA ? 0 : grid->pixel; }
INLINE Orbit first_orbit(Complex point, global const Grid *grid) { return (Orbit){point, {grid->pixel, 0}}; }

// Takes one cycle or two.
INLINE Orbit advanced(Orbit orbit, Complex c, const int cycles, global const Grid *grid)
{
    Complex z = kept_out(orbit.z, grid);
    CoarseComplex derivative = derived(complex_rounded(z), derivative_of(orbit), seed_of(grid));
    if (cycles == 2) return (Orbit){stepped_twice(z, c), {derivative.x, derivative.y}};
    return (Orbit){stepped(z, c), {derivative.x, derivative.y}};
}

INLINE Finish escape_of(Orbit orbit, Complex c, mask began_within, ints *steps, global const Grid *grid)
{
    CoarseComplex z = complex_rounded(orbit.z);
    Escape escape = last_step(z, complex_rounded(c), derivative_of(orbit), seed_of(grid));
    return finish(unless_outside(to_ints(began_within), escape, z, derivative_of(orbit)), grid);
}

#endif
