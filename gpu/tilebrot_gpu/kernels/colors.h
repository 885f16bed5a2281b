// The colours of LANES escaping samples. Colours are R, G, B, A from the lowest byte up.
#pragma once
#include "numbers.h"

enum { DEFAULT_MAPPING, PERIOD, CURVE };
enum { NO_SHADING, EDGES, RELIEF };

// gather_float(table, indices) and its kin look each lane up.
#define DEFINE_GATHER(type)                                                                                  \
    INLINE WIDE(type) gather_##type(global const type *table, const uints indices)                           \
    {                                                                                                        \
        type found[LANES];                                                                                   \
        UNROLLED for (int lane = 0; lane < LANES; lane++) found[lane] = table[lane_of(uint, indices, lane)]; \
        return load_lanes(found);                                                                            \
    }
DEFINE_GATHER(uchar)
DEFINE_GATHER(uint)
DEFINE_GATHER(ulong)
DEFINE_GATHER(float)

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
    uint found[LANES];
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        uint ramp = 0;
        UNROLLED for (uint step = RAMP_STARTS / 2; step; step /= 2)
            ramp += palette->starts[ramp + step] <= lane_of(long, smooth, lane) ? step : 0;
        found[lane] = ramp;
    }
    uints ramps = load_lanes(found);
    WIDE(ulong) frequency = gather_ulong(palette->frequencies, ramps);
    floats cycles_an_iteration = gather_float(palette->cycles_an_iteration, ramps);
    return gather_uint(palette->phases, ramps) + ramp_phases(count, fraction, frequency, cycles_an_iteration);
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

INLINE uints palette_colors(const Paint *paint, global const Palette *palette, uints count, floats fraction)
{
    uints phase = paint->phase;
    if (paint->mapping == PERIOD) phase += ramp_phases(count, fraction, paint->frequency, paint->cycles_an_iteration);
    else if (paint->mapping == CURVE) phase += curve_phases(palette, count, fraction);
    else phase += default_phases(count, fraction);
    return gather_uint(palette->colors, phase / (0xFFFFFFFFu / PALETTE_COLORS + 1));
}

// Linear light, multiplied by its alpha.
typedef struct {
    floats channels[3], alpha;
} Light;

INLINE void add_light(Light *sum, uints color, floats brightness, global const Gamma *gamma)
{
    floats alpha = to_floats(WIDE(as_int)(color >> 24)) * (1 / 255.0f);
    UNROLLED for (int channel = 0; channel < 3; channel++) {
        floats linear = gather_float(gamma->linear, color >> 8 * channel & 255);
        sum->channels[channel] += min(linear * alpha * brightness, 1.0f);
    }
    sum->alpha += alpha;
}

INLINE uints encoded_colors(const Light *sum, uint samples, global const Gamma *gamma)
{
    uints color = WIDE(as_uint)(to_ints(sum->alpha * 255 / samples + 0.5f)) << 24;
    floats per_alpha = 1 / max(sum->alpha, 1e-6f);
    UNROLLED for (int channel = 0; channel < 3; channel++) {
        ints step = to_ints(min(sum->channels[channel] * per_alpha, 1.0f) * (LIGHT_LEVELS - 1) + 0.5f);
        color |= WIDE(convert_uint)(gather_uchar(gamma->level, WIDE(as_uint)(step))) << 8 * channel;
    }
    return color;
}

// It reads a sample's own Slope alone, so tiles have no seams.
INLINE floats usual_brightness(const Paint *paint, floats log_distance, ints normal)
{
    // Reading the exponent as a float's bits is 2^x to within 6%, and continuous.
    floats distance = floats_of_bits(to_ints((clamp(log_distance, -20.0f, 20.0f) + 127) * 0x1p23f));
    if (paint->shading == EDGES) return min(distance, 1.0f) * (2 - min(distance, 1.0f));
    floats x = to_floats(normal << 16 >> 16), y = to_floats(normal >> 16);
    floats facing = (x * paint->light[0] + y * paint->light[1]) * (1 / 32767.0f);
    // Detail finer than a pixel has no one direction, so it is laid flat and a little dark.
    floats resolved = distance / (distance + 0.05f), lit = 0.8f + 0.42f * facing * resolved;
    return lit * lit * (0.6f + 0.55f * resolved);
}

// What shading multiplies the light by: 1 at strength 0, the usual at 1, and its square at 2.
INLINE floats brightness(const Paint *paint, floats log_distance, ints normal)
{
    floats usual = usual_brightness(paint, log_distance, normal);
    float first = min(paint->shading_strength, 1.0f), second = paint->shading_strength - first;
    return (usual * first + (1 - first)) * (usual * second + (1 - second));
}
