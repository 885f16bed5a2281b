// The arithmetic of the perturbed loop, for either of its shapes.
//
// A sample is at z = Z + delta. When delta outgrows z or Z it is rebased, to delta = z at the start of the orbit of 0.
// Every error is therefore relative to a delta that is at most about as many pixels wide as the sample is from the
// reference. A step is a stride, which carries exponents and may go on by a skip, or else plain, with neither.
#pragma once
#include "finish.h"
#include "perturbed_scene.h"

// In place of an index.
#define ESCAPED (-1) // then `delta` is the last z within the radius, with no exponent
#define TRAPPED (-2)

// A delta above 2^this needs no exponent. Lanes measure theirs as floats, even in doubles.
#define PLAIN_FLOOR (PAIRS || LANES > 1 ? -50 : -480)
#define DOUBTFUL_EXCESS 0x1p-40f // of |z|^2 over radius^2, as a share of it: a smaller one may have the wrong sign

// Samples at one index of the orbit.
typedef struct {
    Complex delta;            // the largest is below 8
    CoarseComplex derivative; // by a move of one pixel
    int exponent, index;      // the first is of both
} Track;

// A point of the orbit and the samples there, in units of 2^exponent.
typedef struct {
    Complex reference, z;
    CoarseComplex delta;
    int exponent;
} Place;

INLINE Track in_units(Track track, int exponent)
{
    coarse1 factor = power_of_two(track.exponent - exponent);
    return (Track){complex_scaled(track.delta, factor), coarse_scaled(track.derivative, factor), exponent, track.index};
}

INLINE Place place_in(const Scene *scene, const Track *track, int exponent)
{
    Complex reference = value_at(scene->points + track->index, exponent);
    coarse1 to_place = power_of_two(track->exponent - exponent);
    Complex z = complex_scaled_plus(track->delta, to_place, reference);
    return (Place){reference, z, coarse_scaled(complex_rounded(track->delta), to_place), exponent};
}

// In units that suit both the orbit and the largest delta.
INLINE Place roomy_place(const Scene *scene, const Track *track)
{
    return place_in(scene, track, max(track->exponent, scene->points[track->index].octave));
}

// In the orbit's own units or, at its start, where Z is 0, in the delta's.
INLINE Place starting_place(const Scene *scene, const Track *track)
{
    if (track->index) return place_in(scene, track, scene->points[track->index].octave);
    return (Place){{exactly(0), exactly(0)}, track->delta, complex_rounded(track->delta), track->exponent};
}

// With no exponent. What would overflow stays large enough to have escaped.
INLINE Complex plain_z(Place place) { return complex_scaled(place.z, power_of_two(min(place.exponent, 60))); }

INLINE int largest_size(mask lanes, Complex a) { return greatest(to_ints(lanes) ? size_of(complex_rounded(a)) : 0); }

// The lanes to rebase. For those that stay, |z| is at most 3 |Z| and |z|^(POWER - 1) about half of Z's at least. So one
// exponent suits all their powers, and no step shrinks a pixel much more than it does its delta.
INLINE mask astray(Place place)
{
    coarse z = coarse_norm(complex_rounded(place.z)), reference = coarse_norm(complex_rounded(place.reference));
    coarse delta = coarse_norm(place.delta);
    mask near = (delta < z) & (delta < 4 * reference);
    return POWER == 2 ? !near : !(near & (z > reference * ((POWER - 1) / (POWER + 0.5f))));
}

INLINE Track rebased(const Track *track, Place place)
{
    return (Track){place.z, in_units(*track, place.exponent).derivative, place.exponent, 0};
}

// The same as |z| >= radius, with nothing large in the sum.
INLINE mask beyond_edge(const Scene *scene, const Track *track, global const Edge *edge)
{
    real margin = scaled(spread(edge->margin), power_of_two(min(edge->exponent - track->exponent, 60)));
    Complex delta = track->delta, reference = value_at(scene->points + track->index, 0);
    Complex midway = complex_scaled_plus(delta, power_of_two(min(track->exponent, 60) - 1), reference);
    return !below(product_plus(midway.x, delta.x, product_plus(midway.y, delta.y, margin)), exactly(0));
}

// Those of the lanes that have escaped, now that the track has come to z.
INLINE mask outside(const Scene *scene, const Track *track, mask lanes, Complex z)
{
    coarse excess = rounded(difference(norm(z), scene->escape_norm));
    mask beyond = !(excess < 0);
    if (scene->reference.edges) {
        mask doubtful = lanes & (fabs(excess) < rounded(scene->escape_norm) * DOUBTFUL_EXCESS);
        global const Edge *edge = some(doubtful) ? edge_at(scene, track->index) : 0;
        if (edge) beyond = doubtful ? beyond_edge(scene, track, edge) : beyond;
    }
    return lanes & beyond;
}

// (z^POWER - Z^POWER) / (z - Z), with no difference taken, by squaring as in `raised`.
INLINE Complex secant(Place place)
{
    Complex quotient, of_z = place.z, of_reference = place.reference;
    UNROLLED for (int bit = 3; bit >= 0; bit--) {
        if (POWER >> bit < 2) continue;
        Complex both = complex_sum(of_z, of_reference);
        quotient = POWER >> bit < 4 ? both : complex_product(quotient, both);
        of_z = complex_product(of_z, of_z);
        of_reference = complex_product(of_reference, of_reference);
        if (POWER >> bit & 1) {
            quotient = complex_product_plus(quotient, place.z, of_reference);
            of_z = complex_product(of_z, place.z);
            of_reference = complex_product(of_reference, place.reference);
        }
    }
    return quotient;
}

// The same as `secant`, with no exponents. The first form does not wait for z.
INLINE Complex plain_secant(Place place, Complex delta)
{
    if (POWER == 2) return complex_scaled_plus(place.reference, 2, delta);
    return secant(place);
}

INLINE Place plain_place(Complex reference, Complex delta)
{
    return (Place){reference, complex_sum(reference, delta), complex_rounded(delta), 0};
}

// The exact first part of a stride, which leaves the samples at v from the orbit, and the longest skip that then holds.
typedef struct {
    Place from;
    Complex v;
    int octave;     // of the largest v
    float log_size; // the same, finer, and with v's exponent
    global const Skip *skip;
} Opening;

INLINE Opening opening_of(const Scene *scene, const Track *track, mask lanes, Tolerance tolerance)
{
    Place from = starting_place(scene, track);
    Complex v = complex_product(secant(from), track->delta);
    int size = largest_size(lanes, v);
    float log_size = rough_log2(size) + (track->exponent + (POWER - 1) * from.exponent);
    global const Skip *skip = longest_skip(scene->skips, scene->points + track->index, log_size, tolerance);
    return (Opening){from, v, octave_of(size), log_size, skip};
}

INLINE CoarseComplex slope_at(Complex z) { return coarse_scaled(coarse_raised(complex_rounded(z), POWER - 1), POWER); }

// Ends a stride with the rest of its skip, or else by adding dc. The slope is right only if `watched`.
INLINE Stride stride_from(const Scene *scene, const Track *track, const Opening *opening, Tolerance tolerance,
                          bool watched)
{
    global const Skip *skip = opening->skip;
    int slope_exponent = (POWER - 1) * opening->from.exponent, v_exponent = track->exponent + slope_exponent;
    int dc_exponent = JULIA ? -FAR_ABOVE : scene->offset.exponent + (skip ? skip->drift_exponent : 0);
    int exponent = max(v_exponent + opening->octave, dc_exponent);
    coarse1 from_v = power_of_two(v_exponent - exponent);

    CoarseComplex slope = slope_at(opening->from.z);
    CoarseComplex derivative = coarse_scaled(coarse_product(slope, track->derivative), from_v);
    Stride stride = {complex_scaled(opening->v, from_v), derivative, slope, exponent, slope_exponent};
    if (skip) return skipped(stride, opening->log_size, skip, scene->offset, tolerance, DERIVATIVE || watched);
    if (!JULIA) {
        Offset offset = offset_in(scene->offset, exponent);
        stride.v = complex_sum(stride.v, offset.dc);
        stride.derivative.x += offset.pixel;
    }
    return stride;
}

INLINE int steps_of(const Opening *opening) { return opening->skip ? opening->skip->steps : 1; }

INLINE Track after_stride(const Track *track, const Opening *opening, Stride stride)
{
    return (Track){stride.v, stride.derivative, max(stride.exponent, TINIEST), track->index + steps_of(opening)};
}

// No sample goes astray while all are far nearer the orbit than it is to 0.
INLINE bool close_to_orbit(const Scene *scene, const Track *track)
{
    return track->exponent + (POWER == 2 ? 4 : 8) < scene->points[track->index].octave;
}

// For lanes that have ESCAPED after so many steps. `exponent` is the derivative's.
INLINE Finish finish_escape(const Scene *scene, global const Grid *grid, Complex last_z, CoarseComplex derivative,
                            ints exponent, uints taken)
{
    const Offset offset = scene->offset;
    Complex c = value_at(scene->points + 1, 0);
    if (!JULIA) c = complex_scaled_plus(offset.dc, power_of_two(offset.exponent), c);
    coarse seed = JULIA ? 0 : offset.pixel * to_coarse(powers_of_two(offset.exponent - exponent));
    Escape escape = last_step(complex_rounded(last_z), complex_rounded(c), derivative, seed);
    if (JULIA) escape = unless_outside(taken > 0, escape, complex_rounded(last_z), derivative);
    escape.derivative_scale += to_floats(exponent);
    return finish(escape, grid);
}
