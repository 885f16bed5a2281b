// One sample of the perturbed loop on a GPU, and the two quick ways in which it moves on with no exponents.
#pragma once
#include "perturbed_interior.h"

typedef struct {
    Track track;
    uint taken; // steps of the formula; for the Mandelbrot set that includes the one from 0 to c
    uint clock; // the same, with a skip as one
    Marks marks;
    int anchored; // whether its watch has followed every step since the anchor
} Sample;

// Where a run of steps must pause.
typedef struct { uint clock, taken; } Stop;

INLINE bool before(const Sample *sample, Stop stop)
{
    return (sample->clock != stop.clock) & (sample->taken < stop.taken);
}

// A level is log2 of a number's larger part, read from its bits. So it takes no arithmetic, and has a double's range.
#define LEVEL_BITS 20
#define OCTAVE (1 << LEVEL_BITS)
#define LOG_NORM_ROOM 0.6f // the most by which a level falls short of log2 of the number's length

INLINE int level_of(CoarseComplex a)
{
#if PAIRS
    return (size_of(a) >> (23 - LEVEL_BITS)) - 127 * OCTAVE;
#else
    return max((int)(as_long(a.x) >> 32) & INT_MAX, (int)(as_long(a.y) >> 32) & INT_MAX) - 1023 * OCTAVE;
#endif
}

INLINE int delta_level(const Track *track) { return level_of(complex_rounded(track->delta)); }
INLINE Track normalised(Track track) { return in_units(track, track.exponent + (delta_level(&track) >> LEVEL_BITS)); }

INLINE bool seems_to_cycle(const Sample *sample) { return sample->clock < sample->marks.until; }

// Notes the size at which a sample has just been rebased, and tells whether it is to be watched from now on.
INLINE bool begins_to_cycle(Sample *sample, int level, int exponent)
{
    return time_to_watch(&sample->marks, true, mark_of(level >> (LEVEL_BITS - 8), exponent), sample->clock, false);
}

// As `astray`. A square may be rebased a little early, which one comparison then decides.
INLINE bool plainly_astray(Place place, int z_level, int level)
{
    return POWER == 2 ? z_level < level + OCTAVE / 2 : astray(place);
}

// Steps, skips and rebases until the stop, or until a stride is needed: near underflow, the radius or a cycle.
INLINE void run_plainly(Sample *sample, const Scene *scene, Tolerance tolerance, Stop stop)
{
    const Offset offset = offset_in(scene->offset, 0);
    const int near_escape = level_of((CoarseComplex){rounded(scene->escape_norm), 0}) / 2 - LOG_NORM_ROOM * OCTAVE;
    Track *track = &sample->track;
    *track = in_units(*track, 0);
    Complex reference = value_at(scene->points + track->index, 0);
    int first_skip = scene->points[track->index].skips;
    while (before(sample, stop)) {
        global const Point *point = scene->points + track->index + 1;
        const Place from = plain_place(reference, track->delta);
        const Complex v = complex_product(plain_secant(from, track->delta), track->delta);
        Track next = {v, coarse_product(slope_at(from.z), track->derivative), 0, track->index + 1};
        int end_skip = point->skips;
        float size = delta_level(&next) * (1.0f / OCTAVE);
        bool hindered;
        if (first_skip < end_skip && holds(scene->skips + first_skip, size, tolerance)) {
            int middle = (first_skip + end_skip) >> 1;
            int longest = last_holding(scene->skips, first_skip, middle, end_skip, size, tolerance);
            global const Skip *skip = scene->skips + longest;
            Stride stride = skipped((Stride){v, next.derivative}, size, skip, scene->offset, tolerance, DERIVATIVE);
            next = in_units((Track){stride.v, stride.derivative, stride.exponent, track->index + skip->steps}, 0);
            point = scene->points + next.index;
            reference = value_at(point, 0), first_skip = point->skips;
            hindered = (size < PLAIN_FLOOR) | scene->reference.capped; // there every skip is watched
        } else {
            if (!JULIA) next.delta = complex_sum(v, offset.dc), next.derivative.x += offset.pixel;
            reference = complex_spread(point->z), first_skip = end_skip;
            hindered = !is_plain(point);
        }
        const int level = delta_level(&next);
        const int z_level = level_of(coarse_sum(complex_rounded(reference), complex_rounded(next.delta)));
        if (hindered | (level < PLAIN_FLOOR * OCTAVE) | (z_level >= near_escape)) break;

        sample->taken += next.index - track->index, sample->clock++;
        *track = next;
        const Place to = plain_place(reference, next.delta);
        if (plainly_astray(to, z_level, level) | (next.index == end_from(scene, next.index))) {
            track->delta = to.z, track->index = first_skip = 0;
            reference = (Complex){exactly(0), exactly(0)};
            // Most samples escape within their first spell, so that is too soon to look for a cycle.
            if (stop.clock > STEPS_A_SPELL && begins_to_cycle(sample, delta_level(track), 0)) break;
        }
    }
    *track = normalised(*track);
}

#define LAP_RANGE (50 / POWER) // octaves either side of a minibrot's size, in which a lap needs no exponent

// Beside a minibrot one skip is a whole lap of the orbit. Where it does not bend, it takes z to gain z^POWER + a
// constant, which in units of the minibrot's size needs no tables either.
INLINE void run_laps(Sample *sample, const Scene *scene, global const Skip *lap, Tolerance tolerance, Stop stop)
{
    Track *track = &sample->track;
    global const Point *end = scene->points + lap->steps;
    const int units = -lap->gain_exponent / (POWER - 1), drift_exponent = scene->offset.exponent + lap->drift_exponent;
    const float largest_x = fmin(tolerance.unbent, tolerance.figures.x);
    const float largest_v = fmin(largest_x - lap->figures[0], (tolerance.figures.w - lap->figures[3]) / 2);
    const float largest_z = fmin(largest_v / POWER - units - LOG_NORM_ROOM, LAP_RANGE);
    if (track->exponent - units + 1 > largest_z || track->exponent - units < -LAP_RANGE) return;
    if (lap->figures[2] > tolerance.unsheared || drift_exponent + LOG_OFFSET > largest_v) return;
    if (max(drift_exponent + lap->gain_exponent, end->octave) - units > LAP_RANGE) return;

    const Complex gain = complex_scaled(term_of(lap->gain), power_of_two(lap->gain_exponent + (POWER - 1) * units));
    const Complex by_dc = complex_product(gain, term_of(lap->drift));
    const Offset offset = offset_in(scene->offset, POWER * units - lap->drift_exponent);
    const Complex constant_term = complex_product_plus(by_dc, offset.dc, value_at(end, units));
    const CoarseComplex seed = coarse_scaled(complex_rounded(by_dc), offset.pixel);
    if (level_of(complex_rounded(constant_term)) < -LAP_RANGE * OCTAVE) return;

    *track = in_units(*track, units);
    const int highest = largest_z * OCTAVE;
    for (int level = delta_level(track); before(sample, stop) & (level < highest);) {
        CoarseComplex chained = coarse_product(slope_at(track->delta), track->derivative);
        if (DERIVATIVE) track->derivative = coarse_product_plus(complex_rounded(gain), chained, seed);
        track->delta = complex_product_plus(gain, raised(track->delta, POWER), constant_term);
        sample->taken += lap->steps, sample->clock++;
        level = delta_level(track);
        if (begins_to_cycle(sample, level, units)) break;
    }
    *track = normalised(*track);
}
