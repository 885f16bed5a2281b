// An escaping sample's colour. Colours are R, G, B, A from the lowest byte up.
#pragma once
#include "piece.h"

enum { NO_SHADING, EDGES, RELIEF };

typedef struct {
    float linear[256];         // for each sRGB level
    uchar level[LIGHT_LEVELS]; // for each step of linear light
} Gamma;

// Where in the palette LANES samples' colours are.
INLINE uints palette_places(const Paint *paint, uints count, floats fraction, const bool periodic)
{
    uints phase = paint->phase;
    if (periodic) {
        // Whole cycles fall off the top of the product, so the phase is as fine at 2^31 iterations as at 10.
        phase += WIDE(convert_uint)(WIDE(convert_ulong)(count) * paint->frequency >> 32);
        floats cycles = fraction * paint->cycles_an_iteration;
        phase += WIDE(as_uint)(to_ints((cycles - to_floats(to_ints(cycles))) * 0x1p24f)) << 8;
    } else {
        // The square root slows the cycle as counts grow, which suits most places at any depth. But a deep view can
        // span few iterations, so a small zigzag of fixed length joins in. It falls too steeply to cancel the root.
        ints whole = WIDE(as_int)(count);
        floats smooth = max(to_floats(whole) + fraction, 0.0f);
        floats turns = (to_floats(whole & 63) + fraction) * (1.0f / 64) + 1, part = turns - to_floats(to_ints(turns));
        floats zigzag = smooth < 64 ? 0 : min(0.22f * part, 0.66f * (1 - part));
        phase += WIDE(as_uint)(to_ints((0.1f * sqrt(smooth) + zigzag) * 0x1p16f)) << 16;
    }
    return phase >> (32 - PALETTE_BITS);
}

INLINE uint palette_color(const Paint *paint, Outcome outcome, global const uint *palette, const bool periodic)
{
    const uints places = palette_places(paint, outcome.count, outcome.fraction, periodic);
    return palette[lane_of(uint, places, 0)];
}

// In linear light, multiplied by its alpha.
INLINE float4 linear_color(uint color, global const Gamma *gamma)
{
    uchar4 levels = as_uchar4(color);
    float4 light = (float4)(gamma->linear[levels.x], gamma->linear[levels.y], gamma->linear[levels.z], 1);
    return light * (levels.w * (1 / 255.0f));
}

INLINE uint encoded_color(float4 light, uint samples, global const Gamma *gamma)
{
    int4 steps = convert_int4(min(light * (1 / max(light.w, 1e-6f)), 1.0f) * (LIGHT_LEVELS - 1) + 0.5f);
    uint alpha = (int)(light.w * 255 / samples + 0.5f);
    return gamma->level[steps.x] | gamma->level[steps.y] << 8 | gamma->level[steps.z] << 16 | alpha << 24;
}

// What shading multiplies the light by. It reads this sample's derivative alone, so tiles have no seams.
INLINE float brightness(const Paint *paint, Slope slope)
{
    // Reading the exponent as a float's bits is 2^x to within 6%, and continuous.
    float distance = as_float((int)((clamp(slope.log_distance, -20.0f, 20.0f) + 127) * 0x1p23f));
    if (paint->shading == EDGES) return min(distance, 1.0f) * (2 - min(distance, 1.0f));
    short2 normal = as_short2(slope.normal);
    float facing = (normal.x * paint->light[0] + normal.y * paint->light[1]) * (1 / 32767.0f);
    // Detail finer than a pixel has no one direction, so it is laid flat and a little dark.
    float resolved = distance / (distance + 0.05f), lit = 0.8f + 0.42f * facing * resolved;
    return lit * lit * (0.6f + 0.55f * resolved);
}
