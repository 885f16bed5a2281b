// The part of trace.cl that makes z^2 + c quick. Following a step in full would cost as much as taking it.
#pragma once

#define LONGEST_COAST 256               // steps, after which it may be time to shed bits
#define SQUARES_RANGE (PAIRS ? 60 : 600) // octaves either way, for the squares of derivatives

// 4^(bound - exponent), or a little more.
INLINE coarse square_in_units(float bound, int exponent)
{
    int whole = bound > TINIEST ? (bound < -TINIEST ? bound : -TINIEST) : TINIEST;
    return power_of_two(2 * (whole + 2 - exponent));
}

// The root of a / b, to within 7%. The bits of a positive number are nearly its logarithm.
INLINE coarse rough_root(coarse a, coarse b)
{
#if PAIRS
    return as_float((as_int(a) - as_int(b)) / 2 + as_int(1.0f));
#else
    return as_double((as_long(a) - as_long(b)) / 2 + as_long(1.0));
#endif
}

// What a coast follows, in the units that the derivatives had at its start, and the bounds on the squares of those.
typedef struct {
    Complex derivative, one;
    real gain;
    coarse crowding, peak;
    coarse least_slope, nearest, least_gain, largest;
} Coast;

LEADER_FUNCTION void start_coast(Coast *coast, Limbs limbs, const Watch *watch, const Rules *rules)
{
    const Course *course = &watch->course;
    const coarse tiny = power_of_two(-SQUARES_RANGE);
    float least_slope = rules->bits - ((limbs.count - 2) * limbs.bits - 1); // for these limbs to be enough
    if (least_slope <= rules->least_slope) least_slope = TINIEST;
    if (rules->julia) least_slope = fmax(least_slope, course->handover - rules->finest);
    *coast = (Coast){
        .derivative = watch->by_x,
        .one = {exactly(rules->julia ? 0 : power_of_two(-watch->exponent)), exactly(0)},
        .gain = watch->gain.mantissa,
        .least_slope = fmax(square_in_units(least_slope, watch->exponent), tiny),
        .nearest = square_in_units(rules->near, -watch->exponent),
        .least_gain = fmax(course->attracted ? 0 : square_in_units(rules->attracted, watch->gain.exponent / 2), tiny),
        .largest = course->beyond ? 0 : 4,
    };
}

// Stores z and follows its step, unless `look_at` might find something to do about it. Returns whether it did.
LEADER_FUNCTION bool coast_past(Register z, Limbs limbs, Coast *coast, global Point *point)
{
    const coarse huge = power_of_two(SQUARES_RANGE);
    real1 x = head_of(z.x, limbs), y = head_of(z.y, limbs);
    Complex value = {loaded(x), loaded(y)};
    real gain = product(norm(value), scaled(coast->gain, 4));
    coarse size = rounded(norm(value)), slope = coarse_norm(complex_rounded(coast->derivative));
    bool ordinary = (size <= coast->largest) & (size > power_of_two(4 - 2 * WIDEST)) & (size > slope * coast->nearest)
                  & (slope * (size < 1 ? size : 1) > coast->least_slope) & (slope < huge)
                  & (rounded(gain) > coast->least_gain) & (rounded(gain) < huge);
    if (!ordinary) return false;
    *point = (Point){{x, y}, octave_of_double(max(as_long(x) & LONG_MAX, as_long(y) & LONG_MAX)), 0};
    coast->gain = gain;
    coast->crowding += rough_root(slope, size);
    coast->peak = size > coast->peak ? size : coast->peak;
    coast->derivative = complex_product_plus(complex_scaled(value, 2), coast->derivative, coast->one);
    return true;
}

LEADER_FUNCTION void end_coast(const Coast *coast, int steps, Watch *watch, const Rules *rules)
{
    Course *course = &watch->course;
    WideReal crowding = wide_real(exactly(coast->crowding), watch->exponent);
    if (!course->attracted) watch->crowding = wide_sum(watch->crowding, crowding);
    rescale_jacobian(watch, coast->derivative, coast->derivative, watch->exponent, rules);
    watch->gain = wide_real(coast->gain, watch->gain.exponent);
    course->count += steps, course->bounded += steps, course->peak = fmax(course->peak, (float)sqrt(coast->peak));
}

// Takes up to `most` steps with no exponents, for as long as their values are ordinary. Returns how many.
LIMB_FUNCTION int coast(Register z, Register c, Limbs limbs, int most, Watch *watch, const Rules *rules,
                        global Point *points)
{
    Coast state;
    if (LEADER) start_coast(&state, limbs, watch, rules);
    int steps = 0;
    for (; steps < most; steps++) {
        begin_square(z, c, true, limbs);
        if (!from_leader(LEADER && coast_past(z, limbs, &state, points + steps), limbs)) break;
        end_square(z, c, true, limbs);
    }
    together();
    if (LEADER && steps) end_coast(&state, steps, watch, rules);
    return steps;
}
