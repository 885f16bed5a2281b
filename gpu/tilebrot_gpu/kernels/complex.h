// Complex numbers, at full precision and coarse.
#pragma once
#include "number.h"

typedef struct { real x, y; } Complex;
typedef struct { coarse x, y; } CoarseComplex;

INLINE real norm(Complex a) { return product_plus(a.x, a.x, product(a.y, a.y)); }
INLINE CoarseComplex complex_rounded(Complex a) { return (CoarseComplex){rounded(a.x), rounded(a.y)}; }

INLINE Complex complex_either(mask first, Complex a, Complex b)
{
    return (Complex){either(first, a.x, b.x), either(first, a.y, b.y)};
}

INLINE Complex complex_product(Complex a, Complex b)
{
    return (Complex){
        product_plus(a.x, b.x, product(negated(a.y), b.y)),
        product_plus(a.x, b.y, product(a.y, b.x)),
    };
}

INLINE Complex complex_product_plus(Complex a, Complex b, Complex c)
{
    return (Complex){
        product_plus(a.x, b.x, product_plus(negated(a.y), b.y, c.x)),
        product_plus(a.x, b.y, product_plus(a.y, b.x, c.y)),
    };
}

INLINE CoarseComplex coarse_product(CoarseComplex a, CoarseComplex b)
{
    return (CoarseComplex){fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x)};
}

INLINE Complex complex_spread(global const real1 *a) { return (Complex){spread(a[0]), spread(a[1])}; }
INLINE Complex complex_sum(Complex a, Complex b) { return (Complex){sum(a.x, b.x), sum(a.y, b.y)}; }
INLINE Complex complex_scaled(Complex a, coarse by) { return (Complex){scaled(a.x, by), scaled(a.y, by)}; }

INLINE Complex complex_scaled_plus(Complex a, coarse by, Complex b)
{
#if PAIRS
    return complex_sum(complex_scaled(a, by), b);
#else
    return (Complex){fma(a.x, by, b.x), fma(a.y, by, b.y)};
#endif
}

INLINE CoarseComplex coarse_sum(CoarseComplex a, CoarseComplex b) { return (CoarseComplex){a.x + b.x, a.y + b.y}; }
INLINE coarse coarse_norm(CoarseComplex a) { return fma(a.x, a.x, a.y * a.y); }
INLINE CoarseComplex coarse_scaled(CoarseComplex a, coarse by) { return (CoarseComplex){a.x * by, a.y * by}; }

INLINE CoarseComplex coarse_either(mask first, CoarseComplex a, CoarseComplex b)
{
    return (CoarseComplex){first ? a.x : b.x, first ? a.y : b.y};
}

// a + b * c, for a product so much smaller than a that it may be coarse.
INLINE Complex plus_small_product(Complex a, CoarseComplex b, CoarseComplex c)
{
#if PAIRS
    CoarseComplex small = coarse_product(b, c);
    return complex_sum(a, (Complex){exactly(small.x), exactly(small.y)});
#else
    return complex_product_plus((Complex){b.x, b.y}, (Complex){c.x, c.y}, a);
#endif
}

INLINE CoarseComplex coarse_product_plus(CoarseComplex a, CoarseComplex b, CoarseComplex c)
{
    return (CoarseComplex){fma(a.x, b.x, fma(-a.y, b.y, c.x)), fma(a.x, b.y, fma(a.y, b.x, c.y))};
}
