// A reference orbit and its skips, as deep/skips.py builds and explains them.
#pragma once
#include "extended.h"

typedef struct {
    real1 z[2];
    int octave; // of the larger part. From WIDEST either way, z is in units of 2^octave
    int skips;  // the first that starts here; they run, shortest first, up to the next point's
} Point;

typedef struct {
    real1 gain[2], drift[2], series[ORDER - 1][2], xy[2], xxy[2], yy[2];
    int gain_exponent, drift_exponent, scale, steps;
    float figures[4]; // bend, bend + drift_exponent, shear, shear + 2 * bend
} Skip;

INLINE bool is_plain(global const Point *point) { return abs(point->octave) < WIDEST; }

// In units of 2^exponent.
INLINE Complex value_at(global const Point *point, int exponent)
{
    return complex_scaled(complex_spread(point->z), power_of_two((is_plain(point) ? 0 : point->octave) - exponent));
}

// For the samples at hand. All are logarithms to base 2.
typedef struct {
    float4 figures;  // what a skip's must stay below, at a size of 1
    float unsheared; // below this shear, a skip's mixed terms are too small to matter
} Tolerance;

// On the way through a skip |z| stays below peak * (1 + 16 |x|). This is log2 of the |x| at which it might escape.
INLINE float headroom_of(float radius, float peak)
{
    float x = (radius / peak - 1 - 0x1p-20f) / 16;
    return x > 0 ? rough_log2(as_int(x)) : -INFINITY;
}

// Keeps each of a skip's kinds of relative error below 2^error, for a dc of up to 2^offset.
INLINE Tolerance tolerance_for(float error, float offset, float headroom)
{
    float x = fmin(error / ORDER, headroom);
    if (PAIRS) x = fmin(x, error + 23); // the series is summed in plain floats
    if (JULIA) return (Tolerance){(float4)(x, (float3)INFINITY), INFINITY};
    float x_of_dc = fmin(x - 2, error / 4 - 1), shear = fmin(error / 2 - 1, headroom);
    return (Tolerance){(float4)(x, (float3)(x_of_dc, shear, error - 2) - offset), error - 2 - offset};
}

// Whether a skip holds for samples whose first step leaves them up to 2^size from the orbit.
INLINE bool holds(global const Skip *skip, float size, Tolerance tolerance)
{
    int4 fails = vload4(0, skip->figures) >= tolerance.figures - size * (float4)(1, 0, 0, 2);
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

INLINE CoarseComplex series_term(global const Skip *skip, int k, const bool derived)
{
    return coarse_scaled(coarse_spread(skip->series[k]), derived ? k + 2 : 1);
}

// series[0] * x + series[1] * x^2 + ..., or with `derived` the same terms of the derivative of x times it all.
INLINE CoarseComplex series_at(global const Skip *skip, CoarseComplex x, const bool derived)
{
    CoarseComplex square = coarse_product(x, x), halves[2]; // odd and even terms, so that they overlap in time
    // Two loops, since Mesa 25 miscompiles a ternary that chooses between structs.
    UNROLLED for (int k = ORDER - 2; k >= ORDER - 3; k--) halves[k % 2] = series_term(skip, k, derived);
    UNROLLED for (int k = ORDER - 4; k >= 0; k--)
        halves[k % 2] = coarse_product_plus(halves[k % 2], square, series_term(skip, k, derived));
    return coarse_product_plus(halves[0], x, coarse_product(halves[1], square));
}

// A delta on its way through a step or skip, from the v of its exact first part on.
typedef struct {
    Complex v;
    CoarseComplex derivative, slope; // of v: by a move of one pixel, and by z at the start of the step
    int exponent, slope_exponent;    // the first is that of `derivative` too
} Stride;

// `dc` and `pixel` are in the stride's units, times 2^drift_exponent. The derivatives are followed only if `derived`.
INLINE Stride skipped(Stride stride, global const Skip *skip, Complex dc, coarse1 pixel, Tolerance tolerance,
                      bool derived)
{
    Complex drift = complex_spread(skip->drift), gain = complex_spread(skip->gain);
    Complex v = JULIA ? stride.v : complex_product_plus(drift, dc, stride.v);
    coarse1 to_x = power_of_two(stride.exponent + skip->scale);
    CoarseComplex x = coarse_scaled(complex_rounded(v), to_x), by_dc = complex_rounded(drift), by_x = {1, 0};
    Complex bent = plus_small_product(v, complex_rounded(v), series_at(skip, x, false));
    if (!JULIA && skip->figures[2] > tolerance.unsheared) {
        CoarseComplex y = coarse_scaled(complex_rounded(dc), to_x), yy = coarse_product(coarse_spread(skip->yy), y);
        CoarseComplex xy = coarse_product_plus(coarse_spread(skip->xxy), x, coarse_spread(skip->xy));
        CoarseComplex mixed = coarse_product_plus(xy, x, yy);
        bent = plus_small_product(bent, complex_rounded(dc), mixed);
        by_dc = coarse_sum(by_dc, coarse_sum(mixed, yy));
        by_x = coarse_product_plus(xy, y, by_x);
    }
    stride.v = complex_product(gain, bent);
    if (derived) {
        CoarseComplex factor = coarse_product(complex_rounded(gain), coarse_sum(by_x, series_at(skip, x, true)));
        if (!JULIA) stride.derivative = coarse_sum(stride.derivative, coarse_scaled(by_dc, pixel));
        stride.derivative = coarse_product(factor, stride.derivative);
        stride.slope = coarse_product(factor, stride.slope);
    }
    stride.exponent += skip->gain_exponent;
    stride.slope_exponent += skip->gain_exponent;
    return stride;
}
