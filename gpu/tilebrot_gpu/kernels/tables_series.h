// The polynomial of a skip:
//
//     f(x, y) = x * (1 + t[1] * x + t[2] * x^2 + ...) + y * (t[XY] * x + t[XXY] * x^2 + t[YY] * y)
//
// Here x stands for a pixel's distance from the orbit, and y for that of its constant. t[0] is not used.
#pragma once
#include "wide.h"

// Unrolled in pairs, these loops take Mesa's compiler minutes and gigabytes.
#if PAIRS
#define OVER_TERMS _Pragma("unroll 1")
#else
#define OVER_TERMS UNROLLED
#endif

enum { XY = ORDER, XXY, YY, TERMS };
typedef struct { Complex t[TERMS]; } Series;

INLINE Complex complex_of(coarse a) { return (Complex){exactly(a), exactly(0)}; }
INLINE Complex times_real(Complex a, real b) { return (Complex){product(a.x, b), product(a.y, b)}; }

INLINE Complex reciprocal(Complex a)
{
    return times_real((Complex){a.x, negated(a.y)}, quotient(exactly(1), norm(a)));
}

// f(a * x, a * b * y) / a
INLINE Series rescaled(Series f, Complex a, Complex b)
{
    Complex factor = a, ab = complex_product(a, b);
    OVER_TERMS for (int k = 1; k < ORDER; k++) {
        f.t[k] = complex_product(f.t[k], factor);
        factor = complex_product(factor, a);
    }
    f.t[XY] = complex_product(f.t[XY], ab);
    f.t[XXY] = complex_product(f.t[XXY], complex_product(ab, a));
    f.t[YY] = complex_product(f.t[YY], complex_product(ab, b));
    return f;
}

// f + by.t[1] * f^2 + ... + by.t[count] * f^(count + 1)
INLINE Series bent(Series f, Series by, int count)
{
    Series result = f, power = f;
    OVER_TERMS for (int k = 1; k < ORDER; k++) {
        if (k > count) break;
        result.t[k] = complex_sum(result.t[k], by.t[k]);
        OVER_TERMS for (int m = ORDER - 1 - k; m > 0; m--) {
            power.t[m] = complex_sum(power.t[m], f.t[m]);
            OVER_TERMS for (int j = 1; j < m; j++)
                power.t[m] = complex_product_plus(f.t[j], power.t[m - j], power.t[m]);
            result.t[k + m] = complex_product_plus(by.t[k], power.t[m], result.t[k + m]);
        }
    }
    result.t[XXY] = complex_product_plus(complex_scaled(by.t[1], 2), f.t[XY], f.t[XXY]);
    return result;
}

// outer(inner(x, y), y)
INLINE Series composed(Series outer, Series inner)
{
    Series result = bent(inner, outer, ORDER - 1);
    result.t[XXY] = complex_product_plus(outer.t[XY], inner.t[1], result.t[XXY]);
    // With no loop, in which Mesa 25 would lose all but the last.
    result.t[XY] = complex_sum(result.t[XY], outer.t[XY]);
    result.t[XXY] = complex_sum(result.t[XXY], outer.t[XXY]);
    result.t[YY] = complex_sum(result.t[YY], outer.t[YY]);
    return result;
}

// After one more step of the formula, at a point Z of the orbit where a pixel lies at Z * (1 + ratio * f(x, y)).
// The step adds `drift * y`. That is moved back to the start, into x, and the mixed terms undo its bending there.
INLINE Series stepped(Series f, const int power, Complex ratio, Complex drift)
{
    Series binomials = {{{0}}};
    binomials.t[1] = times_real(ratio, exactly(0.5f * (power - 1)));
    OVER_TERMS for (int k = 2; k < ORDER; k++) {
        if (k >= power) break;
        real more = quotient(exactly(power - k), exactly(k + 1));
        binomials.t[k] = times_real(complex_product(binomials.t[k - 1], ratio), more);
    }
    f = bent(f, binomials, power - 1);
    Complex back = complex_scaled(drift, -1), bent_back = complex_product(back, f.t[1]);
    Complex xy = complex_sum(f.t[XY], bent_back);
    f.t[YY] = complex_product_plus(back, xy, f.t[YY]);
    f.t[XY] = complex_sum(xy, bent_back);
    f.t[XXY] = complex_product_plus(times_real(back, exactly(3)), f.t[2], f.t[XXY]);
    return f;
}

// The logarithm of the least b for which no t[k] of the series in x is larger than b^k.
INLINE float log_growth(Series f)
{
    float most = -INFINITY;
    OVER_TERMS for (int k = 1; k < ORDER; k++) {
        float root = (log_of(coarse_norm(complex_rounded(f.t[k])), 0) + ROUGH_LOG_ERROR) * (0.5f / k);
        most = root > most ? root : most;
    }
    return most;
}
