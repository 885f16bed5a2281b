// Numbers beyond the hardware's range are a mantissa and an int exponent. These move between the two.
#pragma once
#include "complex.h"

#define TINIEST (-(1 << 24)) // the exponent of 0, as in deep/orbit.py
#define FAR_ABOVE (1 << 29)  // beyond every exponent, yet two of it fit an int
#define FAR_OUTSIDE 60       // exponents are cut to this: past any escape radius, yet a float holds the square
#define FLOAT_DOUBT 0x1p-20f // a share that covers a few roundings of a float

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

// The same for each lane, over the whole range of a coarse number.
INLINE coarse coarse_powers(ints exponents)
{
#if PAIRS
    return powers_of_two(exponents);
#else
    return WIDE(as_double)(WIDE(convert_long)(clamp(exponents + 1023, 0, 2046)) << 52);
#endif
}

// A size is the bits of a float that is not negative. Sizes compare as ints do, and are nearly logarithms.
INLINE ints size_of(CoarseComplex a)
{
    return max(bits_of_floats(fabs(to_floats(a.x))), bits_of_floats(fabs(to_floats(a.y))));
}
#define octave_of(size) (((size) >> 23) - 127)
#define ROUGH_LOG_ERROR 0.09f // the most by which rough_log2 is too low
INLINE float rough_log2(int size) { return size * 0x1p-23f - 127; }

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
