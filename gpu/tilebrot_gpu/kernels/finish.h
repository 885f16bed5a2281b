// From the z that escaped, and its derivative, to what the loops hand on. Floats are ample for all of it.
#pragma once
#include "formula.h"
#include "piece.h"

#define LONGEST_NORMAL 32766 // one less than a short holds, which leaves room for a rounding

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

typedef struct { floats x, y; } FloatComplex;

INLINE FloatComplex in_floats(CoarseComplex a) { return (FloatComplex){to_floats(a.x), to_floats(a.y)}; }

// `right` and `up` are the derivatives of z by a move of one pixel. Each is times 2 to the power of its scale, and z
// must lie between 1e-18 and 1e18 in size. `degree` is that of the last step.
INLINE Finish finish_from(FloatComplex z, FloatComplex right, FloatComplex up, floats z_scale, floats derivative_scale,
                          floats degree, global const Grid *grid)
{
    floats z_norm = z.x * z.x + z.y * z.y, log_size = 0.5f * quick_log2(z_norm) + z_scale;
    floats log_radius = 0.5f * quick_log2(to_floats(rounded(spread(grid->escape_norm))));
    Finish result = {1 - quick_log2(log_size / log_radius) / quick_log2(degree), 0, 0};
#if DERIVATIVE
    // The gradient of |z| in the picture, over the derivatives' size so that its square stays within a float.
    floats size = fabs(right.x) + fabs(right.y) + fabs(up.x) + fabs(up.y), z_length = sqrt(z_norm);
    ints overflowed = !(size < 1e37f), flat = size < 1e-37f, usable = !(overflowed | flat);
    floats x = z.x / z_length, y = z.y / z_length;
    floats rightward = usable ? (x * right.x + y * right.y) / size : 1;
    floats upward = usable ? (x * up.x + y * up.y) / size : 0;
    floats length = sqrt(fmax(rightward * rightward + upward * upward, 1e-30f));
    floats log_distance = quick_log2(z_length * M_LN2_F * log_size / length) - quick_log2(size);
    result.log_distance = overflowed ? -1e9f : flat ? 1e9f : log_distance + (z_scale - derivative_scale);
    floats to_shorts = LONGEST_NORMAL / length;
    result.normal = (to_ints(rightward * to_shorts) & 0xFFFF) | to_ints(upward * to_shorts) << 16;
#endif
    return result;
}

// The derivative by a move of one pixel along `unit`, from that by a move of `grid->pixel` along the real axis.
INLINE FloatComplex along(FloatComplex derivative, global const real1 *unit, global const Grid *grid)
{
    float x = (float)rounded1(unit[0]) / grid->pixel, y = (float)rounded1(unit[1]) / grid->pixel;
    return (FloatComplex){derivative.x * x - derivative.y * y, derivative.x * y + derivative.y * x};
}

// For a plain power.
INLINE Finish finish(Escape escape, global const Grid *grid)
{
    FloatComplex derivative = in_floats(escape.derivative);
    FloatComplex right = along(derivative, grid->unit_right, grid), up = along(derivative, grid->unit_up, grid);
    return finish_from(in_floats(escape.z), right, up, escape.z_scale, escape.derivative_scale, POWER, grid);
}
