// A reference orbit and its skips, as gpu/deep/skips.py builds and explains them.
#pragma once
#include "extended.h"

typedef struct {
    real1 z[2];
    int exponent; // 0 unless z is too small or large for a float
    int skips;    // the first that starts here; they run, shortest first, up to the next point's
} Point;

typedef struct {
    real1 gain[2], drift[2], series[ORDER - 1][2];
    int gain_exponent, drift_exponent, scale, steps;
    float bend, pull, shear, unused;
} Skip;

// What a skip's figures must stay below, for the samples at hand. All are logarithms to base 2.
typedef struct { float bend, pull, shear; } Tolerance;

// `error` is the relative error allowed, and `offset` the size of the largest dc. On the way through a skip |z| stays
// below peak * (1 + 16 |x|), so `headroom`, the most that |x| may be, keeps an escape from being skipped.
INLINE Tolerance tolerance_for(float error, float offset, float headroom)
{
    float x = fmin(error / ORDER, headroom);
    if (PAIRS) x = fmin(x, error + 23); // the series is summed in plain floats
    if (JULIA) return (Tolerance){x, INFINITY, INFINITY};
    return (Tolerance){x, x - 2 - offset, fmin(error, headroom) - offset};
}

// Whether a skip holds for samples whose first step leaves them up to 2^size from the orbit.
INLINE bool holds(global const Skip *skip, float size, Tolerance tolerance)
{
    return (skip->bend + size < tolerance.bend) & (skip->pull < tolerance.pull) & (skip->shear < tolerance.shear);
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
    CoarseComplex total;
    UNROLLED for (int k = ORDER - 2; k >= 0; k--) {
        CoarseComplex term = coarse_scaled(complex_rounded(complex_spread(skip->series[k])), derived ? k + 2 : 1);
        total = k == ORDER - 2 ? term : coarse_product_plus(total, x, term);
    }
    return coarse_product(total, x);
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
