// How a sample's difference from the orbit changes in one step of a formula with folds, or in one skip.
#pragma once
#include "differences.h"
#include "folded_orbit.h"

// A sample's delta and its derivatives, in units of 2^exponent. Each lane has its own exponent.
typedef struct {
    Jet jet;
    ints exponent;
} Delta;

// With a mantissa of size 1 to 2. A delta of 0 has no size to lend its derivatives, so it takes theirs.
INLINE Delta normal(Delta delta)
{
    ints size = size_of(complex_rounded(delta.jet.z));
    ints derivatives = max(size_of(complex_rounded(delta.jet.right)), size_of(complex_rounded(delta.jet.up)));
    if (DERIVATIVE) size = size == 0 ? derivatives : size;
    coarse factor = coarse_powers(-octave_of(size));
    return (Delta){jet_scaled(delta.jet, factor, factor), max(delta.exponent + octave_of(size), TINIEST)};
}

INLINE Jet jet_in(Delta delta, ints exponent)
{
    coarse factor = coarse_powers(delta.exponent - exponent);
    return jet_scaled(delta.jet, factor, factor);
}

INLINE Jet jet_sum(Jet a, Jet b)
{
    return (Jet){complex_sum(a.z, b.z), complex_sum(a.right, b.right), complex_sum(a.up, b.up)};
}

// A Julia set's samples share their constant, so they have no dc to add.
INLINE Delta plus_dc(Delta delta, Delta dc)
{
    if (JULIA) return normal(delta);
    ints exponent = max(delta.exponent, dc.exponent);
    return normal((Delta){jet_sum(jet_in(delta, exponent), jet_in(dc, exponent)), exponent});
}

// The orbit's value and a sample's, part of the way through a step.
typedef struct {
    Complex reference, z;
    Jet delta;
} Pair;

// Every word scales with its input. So a step starts with the orbit in units of 2^exponent and the delta in units of
// 2^delta_exponent, and each multiplication adds `exponent` to both. A plain step has no exponents.
typedef struct {
    ints exponent, delta_exponent;
    coarse to_reference; // from the delta's units to the orbit's
    bool plain;
} Units;

INLINE void follow_difference(Word word, global const FoldedPoint *point, Units units, Pair *now, Pair *kept)
{
    if (word.name == STORE) *kept = *now;
    Complex delta = now->delta.z;
    mask negative = 0;
    if (is_fold(word)) {
        // |X + x| - |X| is x itself until the sample crosses the axis, so nothing large is ever subtracted.
        int part = 2 + word.number;
        real reference = plain_part(point, part);
        if (!units.plain) reference = part_in(point, part, units.delta_exponent + (word.degree - 1) * units.exponent);
        coarse1 side = side_of(point, word);
        real room = scaled(reference, side), outward = scaled(part_for(word, delta), side), folded = sum(room, outward);
        mask crossed = rounded(folded) < 0;
        delta = with_part(word, delta, either(crossed, negated(sum(room, folded)), outward));
        negative = side < 0 ? !crossed : crossed;
    } else if (word.name == POW) {
        delta = complex_product(delta, secant(now->z, now->reference, word.number));
    } else if (word.name == MUL) {
        delta = complex_product_plus(delta, kept->z, complex_product(now->reference, kept->delta.z));
    } else {
        delta = value_after(word, delta, delta);
    }
    now->delta.right = derivative_after(word, now->z, kept->z, now->delta.right, kept->delta.right, negative);
    now->delta.up = derivative_after(word, now->z, kept->z, now->delta.up, kept->delta.up, negative);
    now->delta.z = delta;
    now->reference = value_after(word, now->reference, kept->reference);
    now->z = complex_scaled_plus(delta, units.to_reference, now->reference);
}

// One step, but for adding dc.
INLINE Jet difference_stepped(global const FoldedPoint *point, int phase, Units units, Complex reference, Jet delta)
{
    Pair now = {reference, complex_scaled_plus(delta.z, units.to_reference, reference), delta}, kept = now;
#define FOLLOW(word) follow_difference(word, point, units, &now, &kept);
    WALK(FOLLOW)
    return now.delta;
}

INLINE Jet plain_step(global const FoldedPoint *point, int phase, Complex reference, Jet delta, Jet dc)
{
    Jet stepped = difference_stepped(point, phase, (Units){0, 0, 1, true}, reference, delta);
    if (JULIA) return stepped;
    return jet_sum(stepped, dc);
}

INLINE Delta careful_step(global const FoldedPoint *point, int phase, Delta delta, Delta dc)
{
    ints exponent = max(delta.exponent, octave_at(point));
    Units units = {exponent, delta.exponent, coarse_powers(delta.exponent - exponent), false};
    Jet stepped = difference_stepped(point, phase, units, point_in(point, exponent), delta.jet);
    return plus_dc((Delta){stepped, delta.exponent + (degree_at(phase) - 1) * exponent}, dc);
}

INLINE Delta transformed(global const real1 *matrix, int exponent, Delta delta)
{
    Complex of_one = complex_spread(matrix), of_i = complex_spread(matrix + 2);
    Jet jet = {
        times_matrix(of_one, of_i, delta.jet.z),
        times_matrix(of_one, of_i, delta.jet.right),
        times_matrix(of_one, of_i, delta.jet.up),
    };
    return (Delta){jet, delta.exponent + exponent};
}

INLINE Delta skipped(global const LinearSkip *skip, Delta delta, Delta dc)
{
    Delta drift = transformed(skip->drift, skip->drift_exponent, dc);
    return plus_dc(transformed(skip->gain, skip->gain_exponent, delta), drift);
}
