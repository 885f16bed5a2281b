// Numbers beyond the hardware's range are a mantissa and an int exponent. These move between the two.
#pragma once
#include "number.h"

#define TINIEST (-(1 << 24)) // the exponent of 0, as in gpu/deep/skips.py
#define FAR_ABOVE (1 << 29)  // beyond every exponent, yet two of it fit an int

typedef WIDE(uint) uints;

// Too small gives 0, and too large the largest there is.
INLINE coarse1 power_of_two(int exponent)
{
#if PAIRS
    return as_float(clamp(exponent + 127, 0, 254) << 23);
#else
    return as_double((long)clamp(exponent + 1023, 0, 2046) << 52);
#endif
}

INLINE floats powers_of_two(ints exponents) { return floats_of_bits(clamp(exponents + 127, 0, 254) << 23); }

// A size is the bits of a float that is not negative. Sizes compare as ints do, and are nearly logarithms.
INLINE ints size_of(CoarseComplex a)
{
    return max(bits_of_floats(fabs(to_floats(a.x))), bits_of_floats(fabs(to_floats(a.y))));
}
#define octave_of(size) (((size) >> 23) - 127)
INLINE float rough_log2(int size) { return size * 0x1p-23f - 127; } // at most 0.09 too low

// Lanes are folded by halves, which compilers turn into fewer instructions than `any` or a loop.
#define FOLD_1(join, a) (a)
#define FOLD_2(join, a) join((a).x, (a).y)
#define FOLD_4(join, a) FOLD_2(join, join((a).lo, (a).hi))
#define FOLD_8(join, a) FOLD_4(join, join((a).lo, (a).hi))
#define FOLD_16(join, a) FOLD_8(join, join((a).lo, (a).hi))
#define FOLD GLUE(FOLD_, LANES)
#define OR(a, b) ((a) | (b))
#define PLUS(a, b) ((a) + (b))
INLINE bool some(mask lanes) { return FOLD(OR, lanes) != 0; }
INLINE bool some_of(ints lanes) { return FOLD(OR, lanes) != 0; }
INLINE uint total(ints a) { return FOLD(PLUS, a); }

INLINE int greatest(ints a)
{
#if LANES == 1
    return a;
#else
#if LANES == 16
    int4 four = max(max(a.s0123, a.s4567), max(a.s89ab, a.scdef));
#else
    int4 four = max(a.lo, a.hi);
#endif
    four = max(four, four.zwxy); // at full width to the end, or it is done in scalars
    return max(four, four.yxwz).x;
#endif
}

INLINE coarse1 rounded1(real1 a) { return gap(a, 0); }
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

INLINE CoarseComplex coarse_spread(global const real1 *a) { return complex_rounded(complex_spread(a)); }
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
