// An escaping sample's outcome as a number of the asked type. Only floats and integers are used, so that a device
// with no doubles still gives float64.
#pragma once
#include "piece.h"

#define HALF 16, 10 // bits in all, and in the mantissa
#define DOUBLE 64, 52
#define LEAST_HALF_OCTAVE -24
#define LARGEST_HALF 0x7BFF

// The float of this form that is nearest to fixed / 2^fraction_bits, which must be 0 or within its range.
// Drivers' own conversions to halves are several times slower.
INLINE ulong nearest_bits(long fixed, int fraction_bits, const int width, const int mantissa_bits)
{
    ulong size = abs(fixed);
    int leading = clz(size | 1), octave = 63 - leading - fraction_bits;
    int above_subnormal = octave + (1 << (width - mantissa_bits - 2)) - 2;
    int dropped = 63 - mantissa_bits - min(above_subnormal, 0);
    ulong mantissa = size << leading >> dropped, rest = size << leading << (64 - dropped);
    mantissa += (rest | (mantissa & 1)) > 1UL << 63; // a tie goes to the even one
    // The mantissa's leading 1 is carried into the exponent.
    ulong bits = (ulong)(fixed < 0) << (width - 1) | (((ulong)max(above_subnormal, 0) << mantissa_bits) + mantissa);
    return fixed ? bits : 0;
}

// The same for a float of `bytes` bytes.
INLINE ulong float_bits(long fixed, int fraction_bits, uint bytes)
{
    if (bytes == 4) return as_uint(convert_float(fixed) * (1.0f / (1 << fraction_bits)));
    return bytes == 2 ? nearest_bits(fixed, fraction_bits, HALF) : nearest_bits(fixed, fraction_bits, DOUBLE);
}

// The smooth value in units of 2^-FRACTION_BITS.
#define fixed_smooth(to_long, count, fraction) \
    ((to_long(count) << FRACTION_BITS) + to_long((fraction) * (1 << FRACTION_BITS)))

INLINE ulong smooth_bits(Outcome outcome, uint bytes)
{
    return float_bits(fixed_smooth(convert_long, outcome.count, outcome.fraction), FRACTION_BITS, bytes);
}

// 2^exponent, kept within the type's positive, finite range.
INLINE ulong distance_bits(float exponent, uint bytes)
{
    exponent = clamp(exponent, -1022.0f, 1023.999f);
    int whole = (int)(exponent + 1023) - 1023;
    float rest = (exponent - whole) * M_LN2_F;
    float mantissa = 1 + rest * (1 + rest * (0.5f + rest * (1 / 6.0f + rest * (1 / 24.0f + rest * (1 / 104.0f)))));
    mantissa = clamp(mantissa, 1.0f, 1.9999999f); // `whole` may have been rounded up
    ulong mantissa_bits = as_uint(mantissa) - as_uint(1.0f);
    if (bytes == 8) return (ulong)(whole + 1023) << 52 | mantissa_bits << 29;
    float distance = whole > 127 ? FLT_MAX : whole < -126 ? FLT_MIN : mantissa * as_float((whole + 127) << 23);
    if (bytes == 4) return as_uint(distance);
    if (whole < LEAST_HALF_OCTAVE) return 1;
    return min(nearest_bits(mantissa_bits | 1 << 23, 23 - whole, HALF), (ulong)LARGEST_HALF);
}

// All that is known of a pixel. One that does not escape has the count UNFINISHED, and zeros.
typedef struct {
    uint count;
    float fraction;
    float right, up; // its distance as a vector, which points away from the set
} Record;

INLINE void store_record(global Record *record, Outcome outcome, Slope slope, bool escaped)
{
    float2 normal = slope.normal ? convert_float2(as_short2(slope.normal)) : (float2)(1, 0);
    float2 away = normal / sqrt(dot(normal, normal)) * as_float((uint)distance_bits(slope.log_distance, 4));
    record->count = escaped ? outcome.count : UNFINISHED;
    record->fraction = escaped ? outcome.fraction : 0;
    record->right = escaped ? away.x : 0;
    record->up = escaped ? away.y : 0;
}
