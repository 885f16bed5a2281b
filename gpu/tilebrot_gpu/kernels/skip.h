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
    float unbent;    // and below this |x|, its whole series is
} Tolerance;

// On the way through a skip |z| stays below peak * (1 + 16 |x|). This is log2 of the |x| at which it might escape.
INLINE float headroom_of(float radius, float peak)
{
    float x = (radius / peak - 1 - FLOAT_DOUBT) / 16;
    return x > 0 ? rough_log2(as_int(x)) : -INFINITY;
}

// Keeps each of a skip's kinds of relative error below 2^error, for a dc of up to 2^offset.
INLINE Tolerance tolerance_for(float error, float offset, float headroom)
{
    float x = fmin(error / ORDER, headroom);
    if (PAIRS) x = fmin(x, error + 23); // the series is summed in plain floats
    if (JULIA) return (Tolerance){(float4)(x, (float3)INFINITY), INFINITY, error - 1};
    float x_of_dc = fmin(x - 2, error / 4 - 1), shear = fmin(error / 2 - 1, headroom);
    return (Tolerance){(float4)(x, (float3)(x_of_dc, shear, error - 2) - offset), error - 2 - offset, error - 1};
}

// Whether a skip holds for samples whose first step leaves them up to 2^size from the orbit.
INLINE bool holds(global const Skip *skip, float size, Tolerance tolerance)
{
    float4 figures = *(global const float4 *)skip->figures, most = tolerance.figures;
#if LANES == 1
    return (figures.x < most.x - size) & (figures.y < most.y) & (figures.z < most.z) & (figures.w < most.w - 2 * size);
#else
    return !FOLD_2(OR, as_long2(figures >= most - size * (float4)(1, 0, 0, 2)));
#endif
}

// The last skip before `failing` that holds, or else `holding`. Of those from one point, a longer one has no smaller
// figures, so this is a bisection. It begins at `tried`.
INLINE int last_holding(global const Skip *skips, int holding, int tried, int failing, float size, Tolerance tolerance)
{
    for (; tried > holding; tried = (holding + failing) >> 1) {
        if (holds(skips + tried, size, tolerance)) holding = tried;
        else failing = tried;
    }
    return holding;
}

// The longest skip from a point that holds, or null. Beside a minibrot that is mostly the last, a whole lap.
INLINE global const Skip *longest_skip(global const Skip *skips, global const Point *point, float size,
                                       Tolerance tolerance)
{
    int first = point[0].skips, end = point[1].skips;
    int longest = last_holding(skips, first - 1, end - 1, end, size, tolerance);
    return longest >= first ? skips + longest : 0;
}

// One of a skip's complex numbers. They are aligned, so a GPU loads each at once.
INLINE Complex term_of(global const real1 *parts)
{
#if PAIRS
    float4 both = *(global const float4 *)parts;
    return (Complex){spread(both.lo), spread(both.hi)};
#else
    double2 both = *(global const double2 *)parts;
    return (Complex){both.x, both.y};
#endif
}

INLINE CoarseComplex coarse_term_of(global const real1 *parts) { return complex_rounded(term_of(parts)); }

INLINE CoarseComplex series_term(global const Skip *skip, int k, const bool derived)
{
    if (derived) return coarse_scaled(coarse_term_of(skip->series[k]), k + 2);
    return coarse_term_of(skip->series[k]);
}

// series[0] * x + series[1] * x^2 + ..., or with `derived` the same terms of the derivative of x times it all.
INLINE CoarseComplex series_at(global const Skip *skip, CoarseComplex x, const bool derived)
{
    // Odd and even terms are summed apart, so that they overlap in time. Mesa 25 miscompiles an array of the two sums.
    CoarseComplex square = coarse_product(x, x);
    CoarseComplex upper = series_term(skip, ORDER - 2, derived), lower = series_term(skip, ORDER - 3, derived);
    UNROLLED for (int k = ORDER - 4; k >= 0; k--) {
        CoarseComplex next = coarse_product_plus(upper, square, series_term(skip, k, derived));
        upper = lower, lower = next;
    }
    return coarse_product_plus(lower, x, coarse_product(upper, square));
}

// A delta on its way through a step or skip, from the v of its exact first part on.
typedef struct {
    Complex v;
    CoarseComplex derivative, slope; // of v: by a move of one pixel, and by z at the start of the step
    int exponent, slope_exponent;    // the first is that of `derivative` too
} Stride;

// How a sample's constant differs from the reference's, and how one pixel moves it, in units of 2^exponent.
typedef struct {
    Complex dc;
    coarse1 pixel;
    int exponent;
} Offset;

#define LOG_OFFSET 1.5f // of the largest that an Offset's dc can be
#define OUT_OF_SIGHT 80 // octaves below v, where dc adds nothing to it or to the smaller lanes beside it

INLINE Offset offset_in(Offset offset, int exponent)
{
    coarse1 factor = power_of_two(offset.exponent - exponent);
    return (Offset){complex_scaled(offset.dc, factor), offset.pixel * factor, exponent};
}

// The rest of a stride whose v is up to 2^size. The derivatives are followed only if `derived`.
INLINE Stride skipped(Stride stride, float size, global const Skip *skip, Offset offset, Tolerance tolerance,
                      bool derived)
{
    Complex v = stride.v, gain = term_of(skip->gain);
    CoarseComplex by_dc = {0, 0}, by_x = {1, 0};
    float drift_size = offset.exponent + skip->drift_exponent + LOG_OFFSET;
    bool drifts = !JULIA && drift_size > size - OUT_OF_SIGHT;
    if (drifts) {
        Complex drift = term_of(skip->drift);
        offset = offset_in(offset, stride.exponent - skip->drift_exponent);
        v = complex_product_plus(drift, offset.dc, v), by_dc = complex_rounded(drift);
        size = fmax(size, drift_size);
    }
    bool sheared = drifts && skip->figures[2] > tolerance.unsheared;
    if (sheared || skip->figures[0] + size > tolerance.unbent) {
        coarse1 to_x = power_of_two(stride.exponent + skip->scale);
        CoarseComplex x = coarse_scaled(complex_rounded(v), to_x);
        v = plus_small_product(v, complex_rounded(v), series_at(skip, x, false));
        if (sheared) {
            CoarseComplex dc = complex_rounded(offset.dc), y = coarse_scaled(dc, to_x);
            CoarseComplex yy = coarse_product(coarse_term_of(skip->yy), y);
            CoarseComplex xy = coarse_product_plus(coarse_term_of(skip->xxy), x, coarse_term_of(skip->xy));
            CoarseComplex mixed = coarse_product_plus(xy, x, yy);
            v = plus_small_product(v, dc, mixed);
            by_dc = coarse_sum(by_dc, coarse_sum(mixed, yy));
            by_x = coarse_product_plus(xy, y, by_x);
        }
        if (derived) by_x = coarse_sum(by_x, series_at(skip, x, true));
    }
    stride.v = complex_product(gain, v);
    if (derived) {
        CoarseComplex factor = coarse_product(complex_rounded(gain), by_x);
        if (drifts) stride.derivative = coarse_sum(stride.derivative, coarse_scaled(by_dc, offset.pixel));
        stride.derivative = coarse_product(factor, stride.derivative);
        stride.slope = coarse_product(factor, stride.slope);
    }
    stride.exponent += skip->gain_exponent;
    stride.slope_exponent += skip->gain_exponent;
    return stride;
}
