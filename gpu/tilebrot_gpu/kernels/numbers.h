// An escaping sample's outcome as a number of the asked type. Only floats and integers are used, so that a device
// with no doubles still gives float64.
#pragma once
#include "piece.h"

INLINE ulong half_bits(float value)
{
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}

// The float of `bytes` bytes that is nearest to fixed / 2^fraction_bits.
INLINE ulong float_bits(long fixed, int fraction_bits, uint bytes)
{
    float unit = 1.0f / (1 << fraction_bits);
    if (bytes == 4) return as_uint(convert_float(fixed) * unit);
    if (bytes == 2) {
        // Rounding to odd first keeps the second rounding from landing on the wrong side of a tie.
        float cut = convert_float_rtz(fixed);
        return half_bits(as_float(as_uint(cut) | ((long)cut != fixed)) * unit);
    }
    if (!fixed) return 0;
    ulong size = abs(fixed), leading = clz(size);
    ulong exponent = 1023 + 63 - leading - fraction_bits, mantissa = ((size << leading >> 10) + 1) >> 1;
    return (ulong)(fixed < 0) << 63 | (((exponent - 1) << 52) + mantissa); // the mantissa's leading 1 is carried in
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
    return bytes == 4 ? as_uint(distance) : half_bits(clamp(distance, 0x1p-24f, 65504.0f));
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
