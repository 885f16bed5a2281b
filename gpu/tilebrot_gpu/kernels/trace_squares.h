// The part of trace.cl that makes z^2 + c quick on a CPU, where following a step would cost as much as taking it.
#pragma once

#define LONGEST_COAST 128    // steps, over which the squares of derivatives stay within the range of doubles
#define SMALLEST_SQUARE -600 // likewise, as a logarithm

// 4^(bound - exponent), or a little more.
INLINE double square_in_units(float bound, int exponent)
{
    return power_of_two(2 * ((int)(bound > TINIEST ? (bound < -TINIEST ? bound : -TINIEST) : TINIEST) + 2 - exponent));
}

// Takes up to `most` steps, with no exponents, for as long as `look_at` would find nothing to do about their values.
// Returns how many.
INLINE int coast(Register z, Register c, Limbs limbs, int most, Watch *watch, const Rules *rules, global Point *points)
{
    Course *course = &watch->course;
    int exponent = watch->exponent;
    float least_slope = rules->bits - ((limbs.count - 2) * limbs.bits - 1); // for these limbs to be enough
    if (least_slope <= rules->least_slope) least_slope = TINIEST;
    if (rules->julia) least_slope = fmax(least_slope, course->handover - rules->finest);
    double least_square = fmax(square_in_units(least_slope, exponent), power_of_two(SMALLEST_SQUARE));
    double near_square = square_in_units(rules->near, -exponent), one = rules->julia ? 0 : power_of_two(-exponent);
    double least_gain = course->attracted ? 0 : square_in_units(rules->attracted, watch->gain.exponent / 2);
    least_gain = fmax(least_gain, power_of_two(SMALLEST_SQUARE));

    Complex derivative = watch->by_x;
    double gain = watch->gain.mantissa, crowding = 0, peak = 0;
    int steps = 0;
    for (points += course->count; steps < most; steps++) {
        Complex value = {head_of(z.x, limbs), head_of(z.y, limbs)};
        double size = norm(value), slope = norm(derivative), next_gain = 4 * size * gain;
        bool ordinary = (size <= 4) & (size > power_of_two(4 - 2 * WIDEST)) & (size > slope * near_square);
        if (!(ordinary & (slope * (size < 1 ? size : 1) > least_square) & (next_gain > least_gain))) break;
        points[steps] = (Point){{value.x, value.y}, octave_of_coarse(larger_part(value)), 0};
        square(z, c, true, limbs);
        gain = next_gain;
        crowding += sqrt(slope / size);
        peak = size > peak ? size : peak;
        derivative = complex_product_plus(complex_scaled(value, 2), derivative, (Complex){one, 0});
    }
    if (steps) {
        rescale_jacobian(watch, derivative, derivative, exponent, rules);
        watch->gain = wide_real(gain, watch->gain.exponent);
        if (!course->attracted) watch->crowding = wide_sum(watch->crowding, wide_real(crowding, exponent));
        course->count += steps, course->bounded += steps, course->peak = fmax(course->peak, (float)sqrt(peak));
    }
    return steps;
}

KERNEL_BODY void trace_squares(const Rules *rules, Watch *watch, global Point *points, local Limb *memory, Limbs limbs)
{
    Register z = register_at(memory, 0, rules), c = register_at(memory, CONSTANT, rules);
    for (int effort = 0; watch->course.count < rules->count && effort < rules->effort;) {
        Value value;
        int count = look_at(z, 2, limbs, &value, watch, rules, points, 0);
        if (count == 0) break;
        limbs = resized(z, limbs, count);
        square(z, c, true, limbs);
        derive_power(value, watch, rules);
        int most = min(min(rules->count - watch->course.count, LONGEST_COAST), rules->effort / 8 / (count * count));
        effort += (1 + coast(z, c, limbs, watch->course.beyond ? 0 : most, watch, rules, points)) * count * count;
    }
}
