// A reference orbit and its skips, as gpu/deep/skips.py builds and explains them.
#pragma once
#include "extended.h"

typedef struct {
    real1 z[2];
    int octave; // of the larger part. From WIDEST either way, z is in units of 2^octave
    int skips;  // the first that starts here; they run, shortest first, up to the next point's
} Point;

typedef struct {
    real1 gain[2], drift[2], series[ORDER - 1][2];
    int gain_exponent, drift_exponent, scale, steps;
    float figures[4]; // bend, pull and shear
} Skip;

INLINE bool is_plain(global const Point *point) { return abs(point->octave) < WIDEST; }

// In units of 2^exponent.
INLINE Complex value_at(global const Point *point, int exponent)
{
    return complex_scaled(complex_spread(point->z), power_of_two((is_plain(point) ? 0 : point->octave) - exponent));
}

// What a skip's figures must stay below, for the samples at hand. All are logarithms to base 2.
typedef float4 Tolerance;

// `error` is the relative error allowed, and `offset` the size of the largest dc. On the way through a skip |z| stays
// below peak * (1 + 16 |x|), so `headroom`, the most that |x| may be, keeps an escape from being skipped.
INLINE Tolerance tolerance_for(float error, float offset, float headroom)
{
    float x = fmin(error / ORDER, headroom);
    if (PAIRS) x = fmin(x, error + 23); // the series is summed in plain floats
    if (JULIA) return (Tolerance)(x, INFINITY, INFINITY, INFINITY);
    return (Tolerance)(x, x - 2 - offset, fmin(error, headroom) - offset, INFINITY);
}

// Whether a skip holds for samples whose first step leaves them up to 2^size from the orbit.
INLINE bool holds(global const Skip *skip, float size, Tolerance tolerance)
{
    int4 fails = vload4(0, skip->figures) >= tolerance - (Tolerance)(size, 0, 0, 0);
    return !FOLD_2(OR, as_long2(fails));
}

// The longest skip from a point that holds, or null.
INLINE global const Skip *longest_skip(global const Skip *skips, global const Point *point, float size,
                                       Tolerance tolerance)
{
    int first = point[0].skips, end = point[1].skips, beyond = first;
    while (beyond < end && holds(skips + beyond, size, tolerance)) beyond++;
    return beyond > first ? skips + beyond - 1 : 0;
}

// series[0] * x + series[1] * x^2 + ..., or with `derived` the same terms of the derivative of x times it all.
INLINE CoarseComplex series_at(global const Skip *skip, CoarseComplex x, const bool derived)
{
    CoarseComplex square = coarse_product(x, x), halves[2]; // odd and even terms, so that they overlap in time
    UNROLLED for (int k = ORDER - 2; k >= 0; k--) {
        CoarseComplex term = coarse_scaled(complex_rounded(complex_spread(skip->series[k])), derived ? k + 2 : 1);
        halves[k % 2] = k >= ORDER - 3 ? term : coarse_product_plus(halves[k % 2], square, term);
    }
    return coarse_product_plus(halves[0], x, coarse_product(halves[1], square));
}

// (z^POWER - Z^POWER) / (z - Z), with no difference taken, by squaring as in `raised`.
INLINE Complex secant(Complex z, Complex reference)
{
    Complex quotient, of_z = z, of_reference = reference;
    UNROLLED for (int bit = 3; bit >= 0; bit--) {
        if (POWER >> bit < 2) continue;
        Complex both = complex_sum(of_z, of_reference);
        quotient = POWER >> bit < 4 ? both : complex_product(quotient, both);
        of_z = complex_product(of_z, of_z);
        of_reference = complex_product(of_reference, of_reference);
        if (POWER >> bit & 1) {
            quotient = complex_product_plus(quotient, z, of_reference);
            of_z = complex_product(of_z, z);
            of_reference = complex_product(of_reference, reference);
        }
    }
    return quotient;
}
