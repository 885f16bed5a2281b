// Follows an orbit's derivatives, which say how many bits each step needs and where the orbit may end.
// deep/tracer.py and deep/growth.py give the reasons. Every float here is a logarithm to base 2, unless it is a length.
#pragma once
#include "wide.h"

#define BOUNDED 2       // an orbit larger than 2^BOUNDED is left to escape, which it soon will
#define FEWEST_BITS 128 // so that values keep the bits of a double, however far the derivative has grown

// One word of a step, as deep/instructions.py lists them.
typedef struct {
    int code;
    int operand;        // a register, or 0 for x and 1 for y
    float factor[2];    // of TURN
    long limbs[2][8];   // the same, in fixed point
} Instruction;

typedef struct {
    int count;                   // the most values to give
    int effort;                  // the most that the squares of the steps' limbs may add up to
    int first_instruction;
    int width;                   // Parts for each value, or 0 for a Point
    int power, julia, plain, conformal, keeps_trail;
    int limbs, limb_bits, precision;
    float bits, least_slope;
    float near, farthest, radius, finest, attracted;
    float bound;                 // the length past which it is sure to escape
} Rules;

// Each is a mantissa with an exponent.
typedef struct {
    real1 jacobian[2][2]; // by the point: the moves of z for a move along x and, unless the formula is plain, along y
    real1 determinant;    // of that
    real1 gain;           // the square of the most by which a move of the first value has grown
    real1 spread;         // the most that a move of the point can have grown, on either side of every fold
    int jacobian_exponent, determinant_exponent, gain_exponent, spread_exponent;
} Derivatives;

typedef struct {
    real1 crowding;       // the sum of spread / |z|, whose reciprocal is how far orbits have kept their derivative
    int crowding_exponent;
    int count;            // of the values given
    int wanted;           // the bits for the next step
    int ending, attracted;
    int bounded;          // how many values came before it was sure to escape
    int beyond;           // whether it is
    float peak;           // the greatest length among those
    float nucleus, inside, handover;
} Course;

typedef struct {
    Complex by_x, by_y;
    int exponent;
    WideReal determinant, gain, spread, crowding;
    Course course;
} Watch;

// A value of the orbit, with what the derivatives make of it.
typedef struct {
    Complex z;
    int exponent;
    float length; // of the mantissa
    float size, slope; // of z, and of the least move of z for a move of the point by 1
} Value;

INLINE Watch watch_from(global const Derivatives *kept, global const Course *course)
{
    Watch watch = {
        complex_loaded(kept->jacobian[0]), complex_loaded(kept->jacobian[1]), kept->jacobian_exponent,
        {loaded(kept->determinant), kept->determinant_exponent},
        {loaded(kept->gain), kept->gain_exponent},
        {loaded(kept->spread), kept->spread_exponent},
        {loaded(course->crowding), course->crowding_exponent},
    };
    watch.course = *course;
    watch.course.count = 0;
    return watch;
}

INLINE void keep_derivatives(const Watch *watch, global Derivatives *kept)
{
    store_complex(watch->by_x, kept->jacobian[0]);
    store_complex(watch->by_y, kept->jacobian[1]);
    kept->determinant = stored(watch->determinant.mantissa);
    kept->gain = stored(watch->gain.mantissa);
    kept->spread = stored(watch->spread.mantissa);
    kept->jacobian_exponent = watch->exponent;
    kept->determinant_exponent = watch->determinant.exponent;
    kept->gain_exponent = watch->gain.exponent;
    kept->spread_exponent = watch->spread.exponent;
}

INLINE void keep_watch(const Watch *watch, global Derivatives *kept, global Course *course)
{
    keep_derivatives(watch, kept);
    *course = watch->course;
    course->crowding = stored(watch->crowding.mantissa);
    course->crowding_exponent = watch->crowding.exponent;
}

INLINE real cross_of(Complex a, Complex b) { return product_plus(a.x, b.y, product(negated(a.y), b.x)); }

INLINE Value value_of(Part x, Part y, const Watch *watch, const Rules *rules)
{
    Value value = {.exponent = max(x.exponent, y.exponent)};
    value.z.x = scaled(loaded(x.mantissa), power_of_two(x.exponent - value.exponent));
    value.z.y = scaled(loaded(y.mantissa), power_of_two(y.exponent - value.exponent));
    value.length = length_of(value.z);
    value.size = log_of(value.length, value.exponent);
    value.slope = log_of(length_of(watch->by_x), watch->exponent);
    if (!rules->plain) { // the smaller singular value is the determinant over the larger
        Complex a = watch->by_x, b = watch->by_y;
        float turning = length_of((Complex){sum(a.x, b.y), difference(a.y, b.x)});
        float mirroring = length_of((Complex){difference(a.x, b.y), sum(a.y, b.x)});
        value.slope = wide_log(watch->determinant) - log_of((turning + mirroring) / 2, watch->exponent);
        if (turning + mirroring == 0) value.slope = TINIEST;
    }
    return value;
}

// For the step from this value. Where that step may squash the plane, no bits are shed.
INLINE int bits_needed(Value value, const Rules *rules)
{
    float slope = value.slope + (rules->power - 1) * (value.size < 0 ? value.size : 0);
    float bits = rules->bits - (rules->conformal && slope > rules->least_slope ? slope : rules->least_slope);
    return bits > FEWEST_BITS ? (int)bits : FEWEST_BITS;
}

INLINE real real_power(real a, int exponent)
{
    real result = a;
    for (int more = 1; more < exponent; more++) result = product(result, a);
    return result;
}

// Whether one step of Newton's method finds a nucleus near enough, and rebasing here loses nothing.
INLINE bool beside_nucleus(Value value, const Watch *watch, const Rules *rules)
{
    float distance = value.size - value.slope;
    if (value.size > BOUNDED || distance > (rules->plain ? rules->near : rules->farthest)) return false;
    Complex move = {cross_of(value.z, watch->by_y), cross_of(watch->by_x, value.z)};
    return rules->plain
        || log_of(length_of(move), value.exponent + watch->exponent) - wide_log(watch->determinant) <= rules->near;
}

// Takes note of a value that a step of this degree follows. Returns whether the orbit ends at it.
INLINE bool ends_at(Value value, int degree, Watch *watch, const Rules *rules)
{
    Course *course = &watch->course;
    real square = norm(value.z);
    float length = value.length * (float)power_of_two(min(value.exponent, 64));
    course->count++;
    course->beyond |= length > rules->bound;
    course->bounded += !course->beyond;
    if (!course->beyond && length > course->peak) course->peak = length;
    if (rules->julia) {
        float leaving = fmax(value.size - FARTHEST, value.slope + rules->finest);
        course->handover = fmin(course->handover, leaving);
    }

    real growth = product(real_power(square, degree - 1), exactly(degree * degree));
    int exponent = watch->gain.exponent + 2 * (degree - 1) * value.exponent;
    watch->gain = wide_real(product(watch->gain.mantissa, growth), exponent);
    float distance = value.size - value.slope;
    if (!course->attracted) {
        float spread = rules->plain ? length_of(watch->by_x) : (float)rounded(watch->spread.mantissa);
        exponent = (rules->plain ? watch->exponent : watch->spread.exponent) - value.exponent;
        watch->crowding = wide_sum(watch->crowding, (WideReal){exactly(spread / fmax(value.length, 0.5f)), exponent});
        if (watch->gain.exponent < 2 * rules->attracted) { // this is the cycle's nearest point to 0
            float inside = -wide_log(watch->crowding) - log_of(5 * rules->power, 0);
            course->attracted = true;
            if (rules->radius < inside || distance <= rules->farthest) {
                course->ending = PERIODIC, course->nucleus = distance, course->inside = inside;
                return true;
            }
        }
    }
    if (beside_nucleus(value, watch, rules)) course->ending = PERIODIC, course->nucleus = distance;
    else if (value.exponent >= ESCAPED_OCTAVE)
        if (rounded(square) * power_of_two(2 * min(value.exponent - ESCAPED_OCTAVE, 2)) >= 1) course->ending = ESCAPED;
    return course->ending != CAPPED;
}

INLINE void rescale_jacobian(Watch *watch, Complex by_x, Complex by_y, int exponent, const Rules *rules)
{
    coarse largest = rules->plain ? larger_part(by_x) : fmax(larger_part(by_x), larger_part(by_y));
    int octave = octave_of_coarse(largest);
    watch->by_x = complex_scaled(by_x, power_of_two(-octave));
    if (!rules->plain) watch->by_y = complex_scaled(by_y, power_of_two(-octave));
    watch->exponent = largest == 0 ? TINIEST : within_range(exponent + octave);
}

// Takes the derivative after a step, to which a step of the Mandelbrot kind still has to add that of c.
INLINE void set_jacobian(Watch *watch, Complex by_x, Complex by_y, int exponent, const Rules *rules)
{
    if (!rules->julia) {
        coarse shrink = power_of_two(min(exponent, 0));
        real one = exactly(power_of_two(min(-exponent, 0)));
        by_x = complex_scaled_plus(by_x, shrink, (Complex){one, exactly(0)});
        if (!rules->plain) by_y = complex_scaled_plus(by_y, shrink, (Complex){exactly(0), one});
        exponent = max(exponent, 0);
    }
    rescale_jacobian(watch, by_x, by_y, exponent, rules);
}

INLINE void derive_power(Value value, Watch *watch, const Rules *rules)
{
    Complex by_x = complex_product(watch->by_x, value.z);
    for (int more = 2; more < rules->power; more++) by_x = complex_product(by_x, value.z);
    by_x = (Complex){product(by_x.x, exactly(rules->power)), product(by_x.y, exactly(rules->power))};
    set_jacobian(watch, by_x, by_x, watch->exponent + (rules->power - 1) * value.exponent, rules);
}

// A value within a step, with its derivatives by the step's first x and y.
typedef struct { Complex z, by_x, by_y; } Dual;

INLINE Dual dual_product(Dual a, Dual b)
{
    return (Dual){
        complex_product(a.z, b.z),
        complex_product_plus(a.z, b.by_x, complex_product(b.z, a.by_x)),
        complex_product_plus(a.z, b.by_y, complex_product(b.z, a.by_y)),
    };
}

INLINE Complex with_signs(Complex a, coarse x, coarse y) { return (Complex){scaled(a.x, x), scaled(a.y, y)}; }

// The step's own Jacobian, for the mantissa of z. The folds go by the true signs of their arguments.
INLINE Dual step_jacobian(Complex z, global const Instruction *instruction, global const Part *folds)
{
    const real zero = exactly(0), one = exactly(1);
    Dual now = {z, {one, zero}, {zero, one}}, kept = now, other = now;
    for (; instruction->code != ADD; instruction++) {
        int code = instruction->code, operand = instruction->operand;
        if (code == FOLD_PART || code == NEGATE) {
            coarse sign = code == NEGATE || as_long((folds++)->mantissa) < 0 ? -1 : 1;
            coarse x = operand ? 1 : sign, y = operand ? sign : 1;
            now = (Dual){with_signs(now.z, x, y), with_signs(now.by_x, x, y), with_signs(now.by_y, x, y)};
        } else if (code == COPY) {
            if (operand == KEPT) kept = now;
            else other = now;
        } else {
            Dual factor = now;
            if (code == MULTIPLY && operand == KEPT) factor = kept;
            if (code == MULTIPLY && operand == OTHER) factor = other;
            if (code == TURN) {
                Complex turn = {exactly(instruction->factor[0]), exactly(instruction->factor[1])};
                factor = (Dual){turn, {zero, zero}, {zero, zero}};
            }
            now = dual_product(now, factor);
        }
    }
    return now;
}

INLINE Complex moved_by(Dual step, Complex move)
{
    return (Complex){
        product_plus(step.by_x.x, move.x, product(step.by_y.x, move.y)),
        product_plus(step.by_x.y, move.x, product(step.by_y.y, move.y)),
    };
}

// `start` is the step's BEGIN. The determinant has its own recurrence, since it may be lost in the Jacobian's rounding.
INLINE void derive_step(Value value, global const Instruction *start, global const Part *folds, Watch *watch,
                        const Rules *rules)
{
    int degree = start->operand, scale = (degree - 1) * value.exponent, exponent = watch->exponent + scale;
    Dual step = step_jacobian(value.z, start + 1, folds);
    Complex by_x = moved_by(step, watch->by_x), by_y = moved_by(step, watch->by_y);
    real area = cross_of(step.by_x, step.by_y);
    if (fabs(rounded(area)) < 0x1p-36f * rounded(sum(norm(step.by_x), norm(step.by_y)))) area = exactly(0);
    real growth = product(real_power(exactly(value.length), degree - 1), exactly(degree));
    watch->determinant = wide_real(product(watch->determinant.mantissa, area), watch->determinant.exponent + 2 * scale);
    watch->spread = wide_real(product(watch->spread.mantissa, growth), watch->spread.exponent + scale);
    if (!rules->julia) { // det(M + I) = det(M) + trace(M) + 1
        const WideReal one = {exactly(1), 0};
        watch->determinant = wide_sum(wide_sum(watch->determinant, wide_real(sum(by_x.x, by_y.y), exponent)), one);
        watch->spread = wide_sum(watch->spread, one);
    }
    set_jacobian(watch, by_x, by_y, exponent, rules);
}
