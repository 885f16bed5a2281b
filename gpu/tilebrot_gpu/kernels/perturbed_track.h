// The arithmetic of the perturbed loop, for either of its shapes.
//
// A sample is at z = Z + delta. When delta outgrows z or Z it is rebased, to delta = z at the start of the orbit of 0.
// Every error is therefore relative to a delta that is at most about as many pixels wide as the sample is from the
// reference. A step is a stride, which carries exponents and may go on by a skip, or else plain, with neither.
#pragma once
#include "finish.h"
#include "perturbed_scene.h"

// A delta above 2^this needs no exponent. Lanes measure theirs as floats, even in doubles.
#define PLAIN_FLOOR (PAIRS || LANES > 1 ? -50 : -480)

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
INLINE Complex plain_z(Place place) { return complex_scaled(place.z, power_of_two(min(place.exponent, FAR_OUTSIDE))); }

INLINE int largest_size(mask lanes, Complex a) { return greatest(to_ints(lanes) ? size_of(complex_rounded(a)) : 0); }

INLINE mask astray(Place place) { return is_astray(place.reference, place.delta, place.z); }

INLINE Track rebased(const Track *track, Place place)
{
    return (Track){place.z, in_units(*track, place.exponent).derivative, place.exponent, 0};
}

// Those of the lanes that have escaped, now that the track has come to z.
INLINE mask outside(const Scene *scene, const Track *track, mask lanes, Complex z)
{
    Edges edges = {scene->edges, scene->reference.edges};
    Complex reference = value_at(scene->points + track->index, 0);
    return lanes & beyond_radius(edges, track->index, scene->escape_norm, reference, track->delta, track->exponent, z);
}

// The same as `secant`, with no exponents. The first form does not wait for z.
INLINE Complex plain_secant(Place place, Complex delta)
{
    if (POWER == 2) return complex_scaled_plus(place.reference, 2, delta);
    return secant(place.z, place.reference, POWER);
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
    Complex v = complex_product(secant(from.z, from.reference, POWER), track->delta);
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
