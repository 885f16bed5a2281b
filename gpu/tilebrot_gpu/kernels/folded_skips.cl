// Builds an orbit's linear skips, one level a launch: the leaves step by step, and the rest from two shorter ones.
#include "folded_orbit.h"

#define NEVER 1e9f // as a figure: no delta is small enough

typedef struct {
    Complex of_one, of_i;
    int exponent;
} Matrix;

typedef struct {
    Matrix gain, drift;
    float4 figures;
} Stretch;

INLINE float log_of(coarse size) { return rough_log2(as_int((float)size)) + ROUGH_LOG_ERROR; } // rounded up
INLINE float log_norm(Matrix m)
{
    return 0.5f * log_of(coarse_norm(complex_rounded(m.of_one)) + coarse_norm(complex_rounded(m.of_i))) + m.exponent;
}

// log2(2^a + 2^b), within 0.1.
INLINE float log_sum(float a, float b) { return fmax(a, b) + as_float((int)(fmax(127 - fabs(a - b), 0) * 0x1p23f)); }

INLINE Matrix in_units(Matrix m, int exponent)
{
    coarse factor = power_of_two(m.exponent - exponent);
    return (Matrix){complex_scaled(m.of_one, factor), complex_scaled(m.of_i, factor), exponent};
}

INLINE Matrix normal(Matrix m)
{
    int size = max(size_of(complex_rounded(m.of_one)), size_of(complex_rounded(m.of_i)));
    m = in_units(m, m.exponent + octave_of(size));
    m.exponent = clamp(m.exponent, TINIEST, -TINIEST);
    return m;
}

INLINE Matrix matrix_product(Matrix second, Matrix first)
{
    Complex of_one = times_matrix(second.of_one, second.of_i, first.of_one);
    return (Matrix){of_one, times_matrix(second.of_one, second.of_i, first.of_i), second.exponent + first.exponent};
}

INLINE Matrix matrix_sum(Matrix a, Matrix b)
{
    int exponent = max(a.exponent, b.exponent);
    a = in_units(a, exponent), b = in_units(b, exponent);
    return (Matrix){complex_sum(a.of_one, b.of_one), complex_sum(a.of_i, b.of_i), exponent};
}

INLINE Stretch joined(Stretch first, Stretch second)
{
    // The second stretch's delta is the first's gain times delta, and its drift times dc.
    float gain = log_norm(first.gain), drift = log_norm(first.drift);
    float4 early = first.figures, late = second.figures;
    float4 figures = {
        log_sum(early.x, late.x + gain), log_sum(early.y, log_sum(late.y, late.x + drift)),
        fmax(early.z, late.z + gain), fmax(early.w, log_sum(late.w, late.z + drift)),
    };
    Matrix total_gain = normal(matrix_product(second.gain, first.gain));
    if (abs(total_gain.exponent) == -TINIEST) figures = NEVER;
    return (Stretch){total_gain, normal(matrix_sum(matrix_product(second.gain, first.drift), second.drift)), figures};
}

// Follows a word with derivatives by the step's input, and keeps in `reach` how far they go towards its fold.
INLINE void measure_word(Word word, global const FoldedPoint *point, Jet *jet, Jet *kept, float *reach)
{
    if (is_fold(word)) {
        coarse speed = fabs(rounded(part_for(word, jet->right))) + fabs(rounded(part_for(word, jet->up)));
        int room = point->parts[2 + word.number].exponent - 1;
        *reach = fmax(*reach, log_of(speed) + ((word.degree - 1) * octave_at(point) - room));
    }
    follow_word(word, jet, kept, is_fold(word) && side_of(point, word) < 0);
}

INLINE Stretch one_step(global const FoldedPoint *point, int phase, float radius)
{
    int octave = octave_at(point), degree = degree_at(phase);
    Complex one = {exactly(1), exactly(0)}, i = {exactly(0), exactly(1)};
    Jet jet = {point_in(point, octave), one, i}, kept = jet;
    float reach = -NEVER;
#define MEASURE(word) measure_word(word, point, &jet, &kept, &reach);
    WALK(MEASURE)
    Matrix gain = normal((Matrix){jet.right, jet.up, (degree - 1) * octave});
    float room = radius * (1 - FLOAT_DOUBT) - sqrt((float)coarse_norm(complex_rounded(plain_point(point + 1))));
    float escape = room > 0 ? ROUGH_LOG_ERROR - log_of(room) : NEVER;
    // Against the linear term, the next is (degree - 1) |delta| / 2 |Z|, and |Z| is at least half of 2^octave.
    float4 figures = {log_of(degree - 1) - octave, -NEVER, fmax(reach, escape + log_norm(gain)), escape};
    return (Stretch){gain, {one, i, 0}, figures};
}

INLINE Matrix load_matrix(global const real1 *parts, int exponent)
{
    return (Matrix){complex_spread(parts), complex_spread(parts + 2), exponent};
}

INLINE void store_matrix(Matrix m, global real1 *parts)
{
    store_real(m.of_one.x, parts), store_real(m.of_one.y, parts + 1);
    store_real(m.of_i.x, parts + 2), store_real(m.of_i.y, parts + 3);
}

INLINE Stretch load_stretch(global const LinearSkip *skip)
{
    Matrix gain = load_matrix(skip->gain, skip->gain_exponent), drift = load_matrix(skip->drift, skip->drift_exponent);
    return (Stretch){gain, drift, vload4(0, skip->figures)};
}

KERNEL_BODY void build_skip(global const FoldedPoint *points, global LinearSkip *skips, FoldedOrbit orbit,
                            int first_phase, float radius, int level, int leaf)
{
    int leaves = ((orbit.end - 2) >> orbit.leaf_bits) + 1;
    if (leaf >= leaves) return;
    global LinearSkip *skip = skips + first_skip(orbit, leaf) + level;
    Stretch stretch;
    if (level) {
        int next = leaf + (1 << (level - 1));
        stretch = load_stretch(skip - 1);
        if (next < leaves) stretch = joined(stretch, load_stretch(skips + first_skip(orbit, next) + level - 1));
    } else {
        int first = 1 + (leaf << orbit.leaf_bits), end = first + min(1 << orbit.leaf_bits, orbit.end - first);
        for (int index = first; index < end; index++) {
            Stretch step = one_step(points + orbit.points + index, (first_phase + index % PHASES) % PHASES, radius);
            if (index == first) stretch = step;
            else stretch = joined(stretch, step);
        }
    }
    store_matrix(stretch.gain, skip->gain);
    store_matrix(stretch.drift, skip->drift);
    skip->gain_exponent = stretch.gain.exponent, skip->drift_exponent = stretch.drift.exponent;
    vstore4(stretch.figures, 0, skip->figures);
}

kernel void build_skips(global const FoldedPoint *points, global LinearSkip *skips, global const FoldedOrbit *orbits,
                        float radius, int level)
{
    int number = get_global_id(1);
    if (level < orbits[number].levels)
        build_skip(points, skips, orbits[number], number % PHASES, radius, level, get_global_id(0) << level);
}
