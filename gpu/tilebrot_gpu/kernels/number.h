// The arithmetic of the loops, in doubles or, with -DPAIRS=1, in pairs of floats.
//
//   real     LANES numbers at full precision: 53 bits, or about 47 in pairs
//   real1    one such number as it lies in memory, 8 bytes either way
//   coarse   LANES numbers of the hardware's own type, for derivatives and tests; they take C's operators
//   mask     what comparing two of either gives
#pragma once
#include "lanes.h"

// Every fused operation is spelt out: pairs break without that, and a pixel's bytes must not hang on inlining.
#pragma OPENCL FP_CONTRACT OFF

#if PAIRS

typedef float coarse1;
typedef floats coarse;
typedef ints mask;
typedef float2 real1;
typedef struct { coarse high, low; } real;
#define to_coarse to_floats
#define to_mask to_ints

INLINE real exactly(coarse a) { return (real){a, 0}; }
INLINE real spread(real1 a) { return (real){a.x, a.y}; }
INLINE coarse rounded(real a) { return a.high; }
INLINE coarse1 gap(real1 a, real1 b) { return (a.x - b.x) + (a.y - b.y); }
INLINE real negated(real a) { return (real){-a.high, -a.low}; }
INLINE real scaled(real a, coarse power_of_two) { return (real){a.high * power_of_two, a.low * power_of_two}; }
INLINE real twice(real a) { return (real){a.high + a.high, a.low + a.low}; }
INLINE real either(mask first, real a, real b) { return (real){first ? a.high : b.high, first ? a.low : b.low}; }
INLINE real absolute(real a) { return either(a.high < 0, negated(a), a); }
INLINE mask below(real a, real b) { return (a.high - b.high) + (a.low - b.low) < 0; }

INLINE real renormalised(coarse high, coarse low)
{
    coarse sum = high + low;
    return (real){sum, low - (sum - high)};
}

// Errs by under 2^-46 of the larger operand, which is all that the backward error bounds need.
INLINE real sum(real a, real b)
{
    coarse high = a.high + b.high, part_of_b = high - a.high;
    coarse lost = (a.high - (high - part_of_b)) + (b.high - part_of_b);
    return renormalised(high, lost + (a.low + b.low));
}

INLINE real loose_product(real a, real b)
{
    coarse high = a.high * b.high;
    return (real){high, fma(a.low, b.high, fma(a.high, b.low, fma(a.high, b.high, -high)))};
}

// Errs by under 2^-45 of the result.
INLINE real product(real a, real b)
{
    real loose = loose_product(a, b);
    return renormalised(loose.high, loose.low);
}

INLINE real product_plus(real a, real b, real c) { return sum(loose_product(a, b), c); }

#if LANES == 1
#define load_real(from) spread(*(from))
#define store_real(value, to) (*(to) = (real1)((value).high, (value).low))
#else
#define load_real(from) ((real){halves_of(from, x), halves_of(from, y)})
#define halves_of(from, half) ((coarse)(WIDE(EACH_OF_)(from, half)))
#define EACH_OF_4(from, half) (from)[0].half, (from)[1].half, (from)[2].half, (from)[3].half
#define EACH_OF_8(from, half) EACH_OF_4(from, half), EACH_OF_4((from) + 4, half)
#define store_real(value, to)                                                                       \
    do {                                                                                            \
        float highs[LANES], lows[LANES];                                                            \
        store_lanes((value).high, highs);                                                           \
        store_lanes((value).low, lows);                                                             \
        UNROLLED for (int each = 0; each < LANES; each++) (to)[each] = (real1)(highs[each], lows[each]); \
    } while (0)
#endif

#else

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double coarse1;
typedef WIDE(double) coarse;
typedef double real1;
typedef coarse real;
#define to_coarse WIDE(convert_double)
#if LANES == 1
typedef int mask;
#define to_mask to_ints
#else
typedef WIDE(long) mask;
#define to_mask WIDE(convert_long)
#endif

INLINE real exactly(coarse a) { return a; }
INLINE real spread(real1 a) { return a; }
INLINE coarse rounded(real a) { return a; }
INLINE coarse1 gap(real1 a, real1 b) { return a - b; }
INLINE real negated(real a) { return -a; }
INLINE real scaled(real a, coarse power_of_two) { return a * power_of_two; }
INLINE real twice(real a) { return a + a; }
INLINE real either(mask first, real a, real b) { return first ? a : b; }
INLINE real absolute(real a) { return fabs(a); }
INLINE mask below(real a, real b) { return a < b; }
INLINE real sum(real a, real b) { return a + b; }
INLINE real product(real a, real b) { return a * b; }
INLINE real product_plus(real a, real b, real c) { return fma(a, b, c); }

#define load_real load_lanes
#define store_real store_lanes

#endif

// A mask's lanes become bits in two stages, so that several masks can share the slow second one.
INLINE mask lane_flags(mask lanes, const int first_bit)
{
    return lanes & to_mask((ints)1 << (first_bit + lane_numbers()));
}

INLINE uint merged_flags(mask flags) { return FOLD(OR, flags); }
INLINE uint lane_bits(mask lanes) { return merged_flags(lane_flags(lanes, 0)); }

INLINE coarse1 rounded1(real1 a) { return gap(a, 0); }
INLINE real difference(real a, real b) { return sum(a, negated(b)); }
