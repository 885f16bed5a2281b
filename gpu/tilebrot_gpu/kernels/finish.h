// From the z that escaped, and its derivative, to what the loops hand on. Floats are ample for all of it.
#pragma once
#include "formula.h"
#include "piece.h"

// z and its derivative with respect to a move of one pixel, each times 2 to the power of its scale.
typedef struct {
    CoarseComplex z, derivative;
    floats z_scale, derivative_scale;
} Escape;

typedef struct {
    floats fraction, log_distance;
    ints normal;
} Finish;

// The step that escapes, taken on a shrunken z: 1e6 to the 16th power would overflow a float.
INLINE Escape last_step(CoarseComplex z, CoarseComplex c, CoarseComplex derivative, coarse seed)
{
    coarse shrink = 1, shrink_of_derivative = 1;
    floats scale = 0;
#if POWER > 2
    coarse size = fmax(fmax(fabs(z.x), fabs(z.y)), 1);
    shrink = 1 / size;
    scale = quick_log2(to_floats(size));
    UNROLLED for (int factor = 1; factor < POWER; factor++) shrink_of_derivative *= shrink;
#endif
    CoarseComplex small = {z.x * shrink, z.y * shrink}, power = coarse_raised(small, POWER);
    coarse shrink_of_z = shrink_of_derivative * shrink;
    return (Escape){
        {fma(c.x, shrink_of_z, power.x), fma(c.y, shrink_of_z, power.y)},
        derived(small, derivative, seed * shrink_of_derivative),
        POWER * scale,
        (POWER - 1) * scale,
    };
}

// A point that lies outside the radius from the start has no last step, and escapes as it is.
INLINE Escape unless_outside(ints began_within, Escape stepped, CoarseComplex z, CoarseComplex derivative)
{
    return (Escape){
        coarse_either(to_mask(began_within), stepped.z, z),
        coarse_either(to_mask(began_within), stepped.derivative, derivative),
        began_within ? stepped.z_scale : 0,
        began_within ? stepped.derivative_scale : 0,
    };
}

// `escape.z` must lie between 1e-18 and 1e18 in size.
INLINE Finish finish(Escape escape, global const Grid *grid)
{
    floats x = to_floats(escape.z.x), y = to_floats(escape.z.y), z_norm = x * x + y * y;
    floats log_size = 0.5f * quick_log2(z_norm) + escape.z_scale;
    floats log_radius = 0.5f * quick_log2(to_floats(rounded(spread(grid->escape_norm))));
    Finish result = {1 - quick_log2(log_size / log_radius) / quick_log2((floats)POWER), 0, 0};
#if DERIVATIVE
    floats dx = to_floats(escape.derivative.x), dy = to_floats(escape.derivative.y);
    floats size = fabs(dx) + fabs(dy);
    ints overflowed = !(size < 1e37f), flat = size < 1e-37f, usable = !(overflowed | flat);
    dx = usable ? dx / size : 1;
    dy = usable ? dy / size : 0;
    floats z_length = sqrt(z_norm), length = sqrt(dx * dx + dy * dy);
    floats log_distance = quick_log2(z_length * M_LN2_F * log_size / length) - quick_log2(size);
    result.log_distance = overflowed ? -1e9f : flat ? 1e9f : log_distance + (escape.z_scale - escape.derivative_scale);
    floats unit = 32766 / (z_length * length);
    result.normal = (to_ints((x * dx + y * dy) * unit) & 0xFFFF) | to_ints((y * dx - x * dy) * unit) << 16;
#endif
    return result;
}
