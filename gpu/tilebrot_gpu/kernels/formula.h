// The step z -> z^POWER + c, and what it does to the derivative.
#pragma once
#include "complex.h"

// Powers by squaring. The exponent is known when compiling, so only the multiplications remain.
#define RAISE(power, z, exponent, times)                             \
    UNROLLED for (int bit = 3; bit >= 0; bit--) {                    \
        if ((exponent) >> bit > 1) {                                 \
            power = times(power, power);                             \
            if ((exponent) >> bit & 1) power = times(power, z);      \
        }                                                            \
    }

INLINE Complex raised(Complex z, const int exponent)
{
    Complex power = z;
    RAISE(power, z, exponent, complex_product)
    return power;
}

INLINE CoarseComplex coarse_raised(CoarseComplex z, const int exponent)
{
    CoarseComplex power = z;
    RAISE(power, z, exponent, coarse_product)
    return power;
}

INLINE Complex raised_plus(Complex z, const int exponent, Complex c)
{
    if (exponent % 2) return complex_product_plus(raised(z, exponent - 1), z, c);
    Complex root = raised(z, exponent / 2);
    return (Complex){
        product_plus(root.x, root.x, product_plus(negated(root.y), root.y, c.x)),
        product_plus(root.x, twice(root.y), c.y),
    };
}

INLINE Complex stepped(Complex z, Complex c) { return raised_plus(z, POWER, c); }

// Two steps, bit for bit. Where adding costs as much as multiplying, the first leaves y halved, which makes
// seven operations of eight.
INLINE Complex stepped_twice(Complex z, Complex c)
{
#if POWER == 2 && LANES == 1 && !PAIRS
    real x = fma(z.x, z.x, fma(-z.y, z.y, c.x)), half_y = fma(z.x, z.y, 0.5 * c.y), twice_y = 4 * half_y;
    return (Complex){fma(x, x, fma(-twice_y, half_y, c.x)), fma(x, twice_y, c.y)};
#else
    return stepped(stepped(z, c), c);
#endif
}

// The derivative after a step from z. `seed` is that of c: 0 in a Julia set, else the derivative's own unit.
INLINE CoarseComplex derived(CoarseComplex z, CoarseComplex derivative, coarse seed)
{
    CoarseComplex chained = coarse_product(coarse_raised(z, POWER - 1), derivative);
    return (CoarseComplex){fma((coarse)POWER, chained.x, seed), POWER * chained.y};
}
