// Showing that a sample is inside: a disc round a point of its orbit, the anchor, comes back into itself.
//
// Say the orbit returns at a distance d from the anchor a, having stretched lengths by L < 1. The disc of radius
// r = 4 d / (1 - L) then comes back at most L r (1 + r / |a|)^(POWER - 1) / (1 - H) in radius, where the middle factor
// is the first step's and H sums, over the later ones, the disc's size against |z|. If that is under r - d, the orbit
// never leaves. So neither a pass near 0 nor a slow channel, where d is small but 1 - L is smaller, can mislead it.
#pragma once
#include "perturbed_track.h"

#define NO_ANCHOR FAR_ABOVE // as the anchor's exponent

typedef struct {
    Complex anchor; // of size 1 to 2
    ints anchor_exponent;
    floats stretch; // L^2, from 1 to 2
    ints stretch_exponent;
    floats bending; // H for a disc of radius |a|
} Watch;

INLINE void forget(Watch *watch, ints lanes) { watch->anchor_exponent = lanes ? NO_ANCHOR : watch->anchor_exponent; }

// The lanes that are shown to be inside, now that they have come to z * 2^exponent.
INLINE ints trapped(const Watch *watch, ints lanes, Complex z, int exponent)
{
    Complex back = complex_scaled(z, -to_coarse(powers_of_two(exponent - watch->anchor_exponent)));
    floats moved = to_floats(coarse_norm(complex_rounded(complex_sum(back, watch->anchor))));
    lanes &= (watch->anchor_exponent != NO_ANCHOR) & (watch->stretch_exponent < 0) & (moved < 16);
    if (!some_of(lanes)) return 0;

    floats stretch = sqrt(watch->stretch * powers_of_two(max(watch->stretch_exponent, -126))), slack = 1 - stretch;
    floats radius = 4 * (sqrt(moved) + 0x1p-40f) / slack, first_step = 1;
    UNROLLED for (int factor = 1; factor < POWER; factor++) first_step *= 1 + radius;
    floats bent = watch->bending * radius * first_step;
    return lanes & (bent < 0.5f) & (stretch * first_step < (1 - slack / 4) * (1 - bent));
}

// Follows a step from z * 2^exponent that multiplies small lengths by slope * 2^slope_exponent. `bend` is its skip's.
// The anchor moves to any much smaller z, since only at the smallest does a double tell one lap from the next.
INLINE void follow(Watch *watch, ints lanes, Complex z, int exponent, CoarseComplex slope, int slope_exponent, int bend)
{
    ints octave = octave_of(size_of(complex_rounded(z))), z_exponent = octave + exponent;
    ints anew = lanes & (z_exponent < watch->anchor_exponent - 1);
    watch->anchor = complex_either(to_mask(anew), complex_scaled(z, to_coarse(powers_of_two(-octave))), watch->anchor);
    watch->anchor_exponent = anew ? z_exponent : watch->anchor_exponent;
    floats stretch = anew ? 1 : watch->stretch;
    ints stretch_exponent = anew ? 0 : watch->stretch_exponent;

    // Every factor is rounded up to a power of two: the disc's radius is below 2^disc.
    ints disc = (stretch_exponent >> 1) + watch->anchor_exponent + 3;
    floats bending = anew ? 0 : watch->bending + (POWER - 1) * powers_of_two(disc - z_exponent);
    bending += 4 * POWER * powers_of_two(disc + (POWER - 1) * (z_exponent + 2) + bend);

    ints size = bits_of_floats(stretch * to_floats(coarse_norm(slope)));
    stretch_exponent = clamp(stretch_exponent + octave_of(size) + 2 * slope_exponent, -FAR_ABOVE, FAR_ABOVE);
    watch->stretch = lanes ? floats_of_bits((size & 0x7FFFFF) | as_int(1.0f)) : watch->stretch;
    watch->stretch_exponent = lanes ? stretch_exponent : watch->stretch_exponent;
    watch->bending = lanes ? bending : watch->bending;
}

// Returns the lanes that are shown to be inside where a stride begins, and follows the others through it.
INLINE ints watch_stride(Watch *watch, ints lanes, const Opening *opening, const Stride *stride)
{
    Complex z = opening->from.z;
    int exponent = opening->from.exponent, bend = opening->skip ? opening->skip->scale + 1 : -FAR_ABOVE;
    ints inside = trapped(watch, lanes, z, exponent);
    follow(watch, lanes & !inside, z, exponent, stride->slope, stride->slope_exponent, bend);
    return inside;
}

// Watching slows a step severalfold, so it waits for a sign of a cycle: a sample is rebased at its least |z| again.
typedef struct {
    ints least;        // since the clock last doubled, in 256ths of an octave
    uint since, until; // the clock then, and when watching ends
} Marks;

// log2 of a size in 256ths of an octave, from that of its mantissa.
INLINE ints mark_of(ints mantissa, ints exponent) { return mantissa + max(exponent, -(1 << 20)) * 256; }

INLINE void age_marks(Marks *marks, uint clock)
{
    if (clock >= 2 * marks->since) marks->since = clock, marks->least = FAR_ABOVE;
}

// Notes the sizes at which lanes were rebased, and tells whether to begin watching. `anyway` needs no sign.
INLINE bool time_to_watch(Marks *marks, ints lanes, ints level, uint clock, bool anyway)
{
    bool sign = anyway || some_of(lanes & (level == marks->least));
    marks->least = lanes ? min(level, marks->least) : marks->least;
    if (!sign || clock < 2 * marks->until) return false;
    marks->until = clock + max(clock - marks->since, clock / 8) + 2;
    return true;
}
