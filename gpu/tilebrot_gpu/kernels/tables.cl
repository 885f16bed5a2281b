// Builds the skips along a reference orbit. deep/skips.py explains them, and launches these kernels in order.
#include "skip.h"
#include "tables_series.h"

#define PLAIN_RANGE (PAIRS ? 0x1p18f : 0x1p120f) // of figures whose sixth power needs no exponent
#define NONE -60.0f                              // the bend and shear of a single step, which has neither
#define LEAST_BEND -2.0f                         // yet pixels tell by the bend that no escape can hide in it
#define LARGEST_EXPONENT (1 << 21)               // past this, floats cannot hold a skip's figures
#define NEVER 0x1p30f                            // the bend of a skip that no pixel may take

// The stretch of the orbit from one cut to the next. A last one only closes the ranges.
typedef struct {
    int cut;   // the index of its first point
    int rank;  // stretches are joined at the cuts of highest rank first
    int first; // of the skips that start here
    int made;  // how many of them are done
    int reach; // the leaf at which the longest of those ends
} Leaf;

// A skip in the making. `bend` and `shear` are logarithms.
typedef struct {
    Complex gain, drift;
    Series terms;
    int gain_exponent, drift_exponent, scale, steps;
    float bend, shear;
} Run;

INLINE int unit_of(global const Point *point) { return is_plain(point) ? 0 : point->octave; }
INLINE float log_length(Complex a) { return quick_log2(coarse_norm(complex_rounded(a)) + 0x1p-60f) / 2; }
INLINE float larger(float a, float b) { return a > b ? a : b; }

// To 1e-4. CPU drivers' own is several times slower.
INLINE float quick_exp2(float x)
{
    float whole = floor(larger(x, -127)), rest = larger(x, -127) - whole;
    return powers_of_two((int)whole) * fma(fma(fma(0.0781f, rest, 0.2262f), rest, 0.6957f), rest, 1);
}

INLINE float log_of_sum(float a, float b) { return larger(a, b) + quick_log2(1 + quick_exp2(-fabs(a - b))); }
INLINE coarse sixth_power(coarse a) { return a * a * a * (a * a * a); }

// Leaves a mantissa whose larger part is from 0.5 to 1.
INLINE Complex normal(Complex a, int *exponent)
{
    int shift = octave_of_coarse(larger_part(a)) + 1;
    *exponent += shift;
    return complex_scaled(a, power_of_two(-shift));
}

INLINE Complex slope_at(Complex z, Complex gain, const int power)
{
    for (int k = 1; k < power; k++) gain = complex_product(gain, z);
    return times_real(gain, exactly(power));
}

// Up to `most` steps, one by one and with no exponents, which is far quicker than joining. It takes one at least.
INLINE Run plain_run(global const Point *points, int most, const int power)
{
    Run run = {.gain = complex_of(1), .drift = complex_of(1), .steps = 1, .bend = LEAST_BEND, .shear = NONE};
    coarse cut_off = 0, shear = 0, largest_drift = 1;
    for (; run.steps < most && is_plain(points + run.steps); run.steps++) {
        Complex z = complex_loaded(points[run.steps].z), gain = slope_at(z, run.gain, power);
        Complex ratio = complex_product(run.gain, reciprocal(z));
        coarse bend = sqrt(coarse_norm(complex_rounded(run.terms.t[1])));
        coarse late_size = 1 / sqrt(coarse_norm(complex_rounded(gain)));
        bend += sqrt(coarse_norm(complex_rounded(ratio))) * (0.5f * (power - 1));
        if (!(bend + late_size < PLAIN_RANGE && late_size > 1 / PLAIN_RANGE)) break;
        Complex late = reciprocal(gain);
        run.terms = stepped(run.terms, power, ratio, late);
        run.gain = gain;
        run.drift = complex_sum(run.drift, late);
        largest_drift += late_size;
        cut_off += sixth_power(bend);
        shear += 2 * bend * late_size;
    }
    run.gain = normal(run.gain, &run.gain_exponent);
    run.drift_exponent = octave_of_coarse(largest_drift) + 1;
    run.drift = complex_scaled(run.drift, power_of_two(-run.drift_exponent));
    run.scale = NONE;
    if (cut_off > 0) {
        run.scale = floor(octave_of_coarse(cut_off) * (1.0f / ORDER));
        Complex x_unit = complex_of(power_of_two(-run.scale)), y_unit = complex_of(power_of_two(-run.drift_exponent));
        run.terms = rescaled(run.terms, x_unit, y_unit);
        float known = quick_log2(cut_off * power_of_two(-ORDER * run.scale));
        run.bend = run.scale + log_of_sum(known, ORDER * log_growth(run.terms)) / ORDER;
        run.shear = quick_log2(shear * power_of_two(-octave_of_coarse(shear))) + octave_of_coarse(shear);
    }
    return run;
}

KERNEL_BODY void step_along(Run *run, global const Point *points, int most, int power)
{
    if (power == 2) *run = plain_run(points, most, 2);
    else *run = plain_run(points, most, power);
}

// Extends `left` by the exact step at the point where it ends, and then by the polynomial of `right`.
KERNEL_BODY void join(Run *left, global const Point *joint, const Run *right, int power)
{
    left->steps += right->steps;
    int reach = max(max(abs(left->gain_exponent), abs(right->gain_exponent)), abs(joint->octave) * power);
    if (larger(larger(left->bend, right->bend), reach) >= LARGEST_EXPONENT) {
        *left = (Run){.steps = left->steps, .bend = NEVER, .shear = NEVER};
        return;
    }
    // To first order, v reaches the joint as `ratio * v` times Z, and leaves the step there as `slope * v`.
    int z_exponent = unit_of(joint);
    Complex z = normal(complex_loaded(joint->z), &z_exponent), ratio = complex_product(left->gain, reciprocal(z));
    int ratio_exponent = left->gain_exponent - z_exponent;
    int slope_exponent = left->gain_exponent + (power - 1) * z_exponent;
    Complex slope = normal(slope_at(z, left->gain, power), &slope_exponent), by_slope = reciprocal(slope);
    float joint_bend = log_length(times_real(ratio, exactly(0.5f * (power - 1)))) + ratio_exponent;
    float log_slope = log_length(slope) + slope_exponent;
    float right_bend = (right->steps > 1 ? right->bend : NONE) + log_slope;

    // A map x + b * x^2 + ... is bounded, term by term, by x / (1 - b * x), and the b of such maps add up as they are
    // composed. Along a spiral the true terms cancel, so b is read from the terms that are known, and what the two
    // halves had already cut off is added to what this composition cuts off.
    float unit = larger(larger(left->bend, joint_bend), right_bend);
    float fresh = quick_exp2(log_growth(left->terms) + (left->scale - unit)) + quick_exp2(joint_bend - unit)
                + quick_exp2(log_growth(right->terms) + (right->scale + log_slope - unit));
    float cut_off = sixth_power(fresh) + quick_exp2(ORDER * (left->bend - unit))
                  + quick_exp2(ORDER * (right_bend - unit));
    float bend = unit + larger(quick_log2(cut_off), 0) / ORDER; // pixels rely on its never falling
    int scale = floor(bend);

    int late_exponent = right->drift_exponent - slope_exponent;
    Complex late = complex_product(right->drift, by_slope);
    float log_late = larger(log_length(late), -20) + late_exponent;
    int drift_exponent = max(left->drift_exponent, (int)ceil(log_late));
    Complex drift = complex_scaled(left->drift, power_of_two(left->drift_exponent - drift_exponent));
    drift = complex_scaled_plus(late, power_of_two(late_exponent - drift_exponent), drift);
    if (rounded(norm(drift)) > 1) drift = complex_scaled(drift, 0.5f), drift_exponent++;
    coarse left_share = power_of_two(left->drift_exponent - drift_exponent);
    coarse right_share = power_of_two(late_exponent - drift_exponent);

    Series terms = rescaled(left->terms, complex_of(power_of_two(left->scale - scale)), complex_of(left_share));
    ratio = complex_scaled(ratio, power_of_two(ratio_exponent - scale));
    terms = stepped(terms, power, ratio, complex_scaled(late, right_share));
    Complex to_right = complex_scaled(slope, power_of_two(right->scale + slope_exponent - scale));
    left->terms = composed(rescaled(right->terms, to_right, complex_scaled(by_slope, right_share)), terms);
    left->shear = log_of_sum(1 + log_of_sum(left->bend, joint_bend) + log_late, log_of_sum(left->shear, right->shear));
    left->gain_exponent = slope_exponent + right->gain_exponent;
    left->gain = normal(complex_product(slope, right->gain), &left->gain_exponent);
    left->drift = drift, left->drift_exponent = drift_exponent, left->scale = scale, left->bend = bend;
}

// These are spelt out, since Mesa 25 loses terms that a loop copies.
#define EACH_TERM(copy) copy(1), copy(2), copy(3), copy(4), copy(5)
#define LOAD_TERM(k) run->terms.t[k] = complex_loaded(skip->series[k - 1])
#define STORE_TERM(k) store_complex(run->terms.t[k], skip->series[k - 1])
typedef char each_term_is_listed[ORDER == 6 ? 1 : -1];

KERNEL_BODY void load_run(Run *run, global const Skip *skip)
{
    run->gain = complex_loaded(skip->gain), run->drift = complex_loaded(skip->drift);
    EACH_TERM(LOAD_TERM);
    run->terms.t[XY] = complex_loaded(skip->xy), run->terms.t[XXY] = complex_loaded(skip->xxy);
    run->terms.t[YY] = complex_loaded(skip->yy);
    run->gain_exponent = skip->gain_exponent, run->drift_exponent = skip->drift_exponent;
    run->scale = skip->scale, run->steps = skip->steps, run->bend = skip->figures[0], run->shear = skip->figures[2];
}

KERNEL_BODY void store_run(const Run *run, global Skip *skip)
{
    store_complex(run->gain, skip->gain), store_complex(run->drift, skip->drift);
    EACH_TERM(STORE_TERM);
    store_complex(run->terms.t[XY], skip->xy), store_complex(run->terms.t[XXY], skip->xxy);
    store_complex(run->terms.t[YY], skip->yy);
    skip->gain_exponent = run->gain_exponent, skip->drift_exponent = run->drift_exponent;
    skip->scale = run->scale, skip->steps = run->steps;
    float bend = run->bend, shear = run->shear;
    vstore4((float4)(bend, bend + run->drift_exponent, shear, shear + 2 * bend), 0, skip->figures);
}

// Cuts the orbit at its ends, and at the least of every `length` points between them.
KERNEL_BODY void cut_leaf(global const Point *points, global Leaf *leaves, int leaf, int count, int steps, int length)
{
    int cut = leaf == 0 ? 0 : steps;
    if (leaf > 0 && leaf < count) {
        long least = LONG_MAX;
        for (int index = 1 + (leaf - 1) * length; index < min(1 + leaf * length, steps); index++) {
            float square = coarse_norm(complex_rounded(complex_loaded(points[index].z)));
            long size = as_int(square) + unit_of(points + index) * (1L << 24); // nearly a logarithm
            cut = size < least ? index : cut;
            least = min(size, least);
        }
    }
    // Among cuts of one octave, every other one goes first, then every other one of the rest, and so on.
    int rank = leaf == 0 ? INT_MIN : max(points[cut].octave, -LARGEST_EXPONENT) * 32 + (int)clz(leaf & -leaf) - 1;
    leaves[leaf] = (Leaf){cut, rank, 0, 0, 0};
}

kernel void cut(global const Point *points, global Leaf *leaves, int count, int steps, int length, int span)
{
    int first = get_global_id(0) * span;
    for (int leaf = first; leaf < min(first + span, count + 1); leaf++)
        cut_leaf(points, leaves, leaf, count, steps, length);
}

// Counts the skips from each cut, up to the `longest`, and so finds their places.
kernel void plan(global Leaf *leaves, int count, int longest)
{
    for (int leaf = count - 1; leaf >= 0; leaf--) {
        int reach = leaf + 1, skips = 1;
        while (reach < count && leaves[reach].rank > leaves[leaf].rank) {
            reach = leaves[reach].reach;
            skips += leaves[reach].cut - leaves[leaf].cut <= longest;
        }
        leaves[leaf].reach = reach;
        leaves[leaf + 1].first = skips;
    }
    for (int leaf = 0, total = 0; leaf < count; leaf++) leaves[leaf + 1].first = total += leaves[leaf + 1].first;
}

INLINE bool is_done(global const Leaf *leaf) { return leaf->first + leaf->made == leaf[1].first; }

// Makes every skip that lies within these leaves. Each is the one before it, joined to the longest from its end.
KERNEL_BODY void build_within(global Point *points, global Leaf *leaves, global Skip *skips, int first, int end,
                              int power)
{
    Run run, more;
    for (global Leaf *leaf = leaves + end - 1; leaf >= leaves + first; leaf--) {
        if (is_done(leaf)) continue;
        global Point *start = points + leaf->cut;
        if (leaf->made) {
            load_run(&run, skips + leaf->first + leaf->made - 1);
        } else {
            int steps = leaf[1].cut - leaf->cut;
            for (int index = 1; index <= steps; index++) start[index].skips = leaf[1].first;
            for (int done = 0; done < steps; done = run.steps) {
                step_along(done ? &more : &run, start + done, steps - done, power);
                if (done) join(&run, start + done, &more, power);
            }
            store_run(&run, skips + leaf->first);
            leaf->made = 1, leaf->reach = leaf + 1 - leaves;
        }
        while (!is_done(leaf) && leaf->reach < end && is_done(leaves + leaf->reach)) {
            global const Leaf *next = leaves + leaf->reach;
            load_run(&more, skips + next[1].first - 1);
            join(&run, points + next->cut, &more, power);
            store_run(&run, skips + leaf->first + leaf->made++);
            leaf->reach = next->reach;
        }
    }
}

// A work-item takes `span` leaves, counted from the first.
kernel void build(global Point *points, global Leaf *leaves, global Skip *skips, int first, int end, int span,
                  int power)
{
    first += get_global_id(0) * span;
    if (first < end) build_within(points, leaves, skips, first, min(first + span, end), power);
}
