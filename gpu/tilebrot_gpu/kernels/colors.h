// An escaping sample's colour. Colours are R, G, B, A from the lowest byte up.
#pragma once
#include "numbers.h"

enum { DEFAULT_MAPPING, PERIOD, CURVE };
enum { NO_SHADING, EDGES, RELIEF };

typedef struct {
    float linear[256];         // for each sRGB level
    uchar level[LIGHT_LEVELS]; // for each step of linear light
} Gamma;

// A curve is a row of ramps, each of which maps its stretch of smooth values as a period does.
typedef struct {
    uint colors[PALETTE_COLORS];
    long starts[RAMP_STARTS]; // as fixed_smooth gives them; those past the last ramp are never reached
    ulong frequencies[RAMPS];
    float cycles_an_iteration[RAMPS];
    uint phases[RAMPS];
} Palette;

// Phases are in units of 2^-32 cycles. Whole cycles fall off the top of the product, so this is as fine at 2^31
// iterations as at 10.
INLINE uints ramp_phases(uints count, floats fraction, WIDE(ulong) frequency, floats cycles_an_iteration)
{
    floats cycles = fraction * cycles_an_iteration;
    uints of_fraction = WIDE(as_uint)(to_ints((cycles - to_floats(to_ints(cycles))) * 0x1p24f)) << 8;
    return WIDE(convert_uint)(WIDE(convert_ulong)(count) * frequency >> 32) + of_fraction;
}

INLINE uints curve_phases(global const Palette *palette, uints count, floats fraction)
{
    const WIDE(long) smooth = fixed_smooth(WIDE(convert_long), count, fraction);
    ulong frequencies[LANES];
    float cycles[LANES];
    uint phases[LANES];
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        uint ramp = 0;
        UNROLLED for (uint step = RAMP_STARTS / 2; step; step /= 2)
            ramp += palette->starts[ramp + step] <= lane_of(long, smooth, lane) ? step : 0;
        frequencies[lane] = palette->frequencies[ramp];
        cycles[lane] = palette->cycles_an_iteration[ramp];
        phases[lane] = palette->phases[ramp];
    }
    return load_lanes(phases) + ramp_phases(count, fraction, load_lanes(frequencies), load_lanes(cycles));
}

// The square root slows the cycle as counts grow, which suits most places at any depth. But a deep view can span few
// iterations, so a small zigzag of fixed length joins in. It falls too steeply to cancel the root.
INLINE uints default_phases(uints count, floats fraction)
{
    ints whole = WIDE(as_int)(count);
    floats smooth = max(to_floats(whole) + fraction, 0.0f);
    floats turns = (to_floats(whole & 63) + fraction) * (1.0f / 64) + 1, part = turns - to_floats(to_ints(turns));
    floats zigzag = smooth < 64 ? 0 : min(0.22f * part, 0.66f * (1 - part));
    return WIDE(as_uint)(to_ints((0.1f * sqrt(smooth) + zigzag) * 0x1p16f)) << 16;
}

// Where in the palette LANES samples' colours are.
INLINE uints palette_places(const Paint *paint, global const Palette *palette, uints count, floats fraction, uint mapping)
{
    uints phase = paint->phase;
    if (mapping == PERIOD) phase += ramp_phases(count, fraction, paint->frequency, paint->cycles_an_iteration);
    else if (mapping == CURVE) phase += curve_phases(palette, count, fraction);
    else phase += default_phases(count, fraction);
    return phase / (0xFFFFFFFFu / PALETTE_COLORS + 1);
}

INLINE uint palette_color(const Paint *paint, global const Palette *palette, Outcome outcome, uint mapping)
{
    const uints places = palette_places(paint, palette, outcome.count, outcome.fraction, mapping);
    return palette->colors[lane_of(uint, places, 0)];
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

// It reads this sample's derivative alone, so tiles have no seams.
INLINE float usual_brightness(const Paint *paint, Slope slope)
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

// What shading multiplies the light by: 1 at strength 0, the usual at 1, and its square at 2.
INLINE float brightness(const Paint *paint, Slope slope)
{
    float usual = usual_brightness(paint, slope), first = min(paint->shading_strength, 1.0f);
    float second = paint->shading_strength - first;
    return (usual * first + (1 - first)) * (usual * second + (1 - second));
}
