// Lone numbers for the kernels that make orbits and tables, where LANES is 1.
//
// What those kernels store is shared between devices, so it is always in doubles, even where they compute in pairs.
#pragma once
#include "orbit.h"

#define FRACTION_BITS 52
#define DOUBLE_BIAS 1023
#define EXPONENT_FIELD (0x7FFL << FRACTION_BITS)

INLINE int octave_of_double(long bits) { return (int)((bits & EXPONENT_FIELD) >> FRACTION_BITS) - DOUBLE_BIAS; }

// The bits of the double that is nearest to `whole * 2^exponent`.
INLINE long double_from(long whole, int exponent)
{
    ulong size = abs(whole), zeros = clz(size), halves = size << zeros >> (62 - FRACTION_BITS);
    long field = (long)(exponent + 62 - (int)zeros + DOUBLE_BIAS) << FRACTION_BITS; // the leading bit adds 1 to it
    return whole ? (whole & LONG_MIN) | (field + (long)((halves + 1) >> 1)) : 0;
}

#if PAIRS

#define as_real1 as_float2
INLINE int octave_of_coarse(coarse a) { return octave_of(as_int(fabs(a))); }

INLINE real loaded(real1 number)
{
    long bits = as_long(number);
    real mantissa = renormalised(as_float(as_int(1.0f) | (int)(bits >> 29 & 0x7FFFFF)), (bits & 0x1FFFFFFF) * 0x1p-52f);
    return scaled(mantissa, (bits < 0 ? -1 : 1) * power_of_two(octave_of_double(bits)));
}

INLINE real1 stored(real a)
{
    int octave = octave_of_coarse(a.high);
    real whole = scaled(scaled(a, power_of_two(-octave)), 0x1p60f);
    return as_real1(double_from((long)whole.high + (long)whole.low, octave - 60));
}

INLINE real quotient(real a, real b)
{
    coarse first = a.high / b.high;
    return renormalised(first, product_plus(exactly(-first), b, a).high / b.high);
}

#else

#define as_real1 as_double
INLINE int octave_of_coarse(coarse a) { return octave_of_double(as_long(a)); }
INLINE real loaded(real1 number) { return number; }
INLINE real1 stored(real a) { return a; }
INLINE real quotient(real a, real b) { return a / b; }

#endif

// From the bits of a double, times 2^exponent.
INLINE Part part_from(long bits, int exponent)
{
    bool zero = !(bits & EXPONENT_FIELD);
    long mantissa = (bits & ~EXPONENT_FIELD) | (long)(DOUBLE_BIAS - 1) << FRACTION_BITS;
    return (Part){as_real1(zero ? 0 : mantissa), zero ? TINIEST : exponent + octave_of_double(bits) + 1, 0};
}

// As a double, in units of 2^exponent.
INLINE real1 part_in_units(Part part, int exponent)
{
    long shift = part.exponent - exponent, bits = as_long(part.mantissa);
    return as_real1(bits && shift > 1 - DOUBLE_BIAS ? bits + shift * (1L << FRACTION_BITS) : 0);
}

INLINE Complex complex_loaded(global const real1 *a) { return (Complex){loaded(a[0]), loaded(a[1])}; }

INLINE void store_complex(Complex a, global real1 *to)
{
    to[0] = stored(a.x);
    to[1] = stored(a.y);
}

INLINE coarse larger_part(Complex a)
{
    coarse x = fabs(rounded(a.x)), y = fabs(rounded(a.y));
    return x > y ? x : y;
}

INLINE float length_of(Complex a) { return native_sqrt((float)coarse_norm(complex_rounded(a))); }
INLINE int within_range(int exponent) { return clamp(exponent, TINIEST, -TINIEST); }

// `mantissa * 2^exponent`
typedef struct { real mantissa; int exponent; } WideReal;

// With a mantissa from 1 to 2 in size.
INLINE WideReal wide_real(real mantissa, int exponent)
{
    int octave = octave_of_coarse(rounded(mantissa));
    exponent = rounded(mantissa) == 0 ? TINIEST : within_range(exponent + octave);
    return (WideReal){scaled(mantissa, power_of_two(-octave)), exponent};
}

INLINE WideReal wide_sum(WideReal a, WideReal b)
{
    int exponent = max(a.exponent, b.exponent);
    real first = scaled(a.mantissa, power_of_two(a.exponent - exponent));
    return wide_real(sum(first, scaled(b.mantissa, power_of_two(b.exponent - exponent))), exponent);
}

// At most 0.09 too low.
INLINE float log_of(float mantissa, int exponent) { return rough_log2(as_int(fabs(mantissa))) + exponent; }
INLINE float wide_log(WideReal a) { return log_of(rounded(a.mantissa), a.exponent); }
