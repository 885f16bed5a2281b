// The reference orbits of a formula with folds, and their skips.
//
// A program of PHASES steps has as many orbits of 0: orbit q takes step q first. A Julia job has one more, on which its
// samples begin. A skip is linear, since a fold is a plain reflection for every sample that stays on the orbit's side:
//
//     delta' = gain * delta + drift * dc
#pragma once
#include "orbit.h"
#include "words.h"

// The two parts of Z, and then the value that each fold of its step acts on. Each has an exponent of its own, since an
// orbit may lie nearer a fold's axis than a sample lies to the orbit.
typedef struct { Part parts[2 + FOLDS]; } FoldedPoint;

typedef struct {
    real1 gain[4], drift[4]; // 2 x 2 matrices: what they make of 1, and of i
    int gain_exponent, drift_exponent;
    // Logarithms to base 2. Times |delta| and |dc|, the first two are relative errors, and the last two are how far a
    // sample goes towards the nearest fold or the escape radius.
    float figures[4];
} LinearSkip;

// Where an orbit lies in the arrays of points, skips and edges.
typedef struct {
    int points, end; // `end` is the index of its last point
    int skips;
    int edges, edge_count;
    int leaf_bits, levels; // its skips take 2^leaf_bits steps, twice that, and so on; they begin at index 1
} FoldedOrbit;

INLINE int octave_at(global const FoldedPoint *point)
{
    return max(point->parts[0].exponent, point->parts[1].exponent);
}

// In units of 2^exponent. What would overflow stays large enough to have escaped, or to be far from any sample.
INLINE real part_in(global const FoldedPoint *point, int part, ints exponent)
{
    return scaled(spread(point->parts[part].mantissa), coarse_powers(min(point->parts[part].exponent - exponent, 60)));
}

INLINE real plain_part(global const FoldedPoint *point, int part)
{
    return scaled(spread(point->parts[part].mantissa), power_of_two(min(point->parts[part].exponent, 60)));
}

INLINE Complex point_in(global const FoldedPoint *point, ints exponent)
{
    return (Complex){part_in(point, 0, exponent), part_in(point, 1, exponent)};
}

INLINE Complex plain_point(global const FoldedPoint *point)
{
    return (Complex){plain_part(point, 0), plain_part(point, 1)};
}

INLINE coarse1 side_of(global const FoldedPoint *point, Word fold)
{
    return rounded1(point->parts[2 + fold.number].mantissa) < 0 ? -1 : 1;
}

// The skips from one leaf lie together, shortest first. A leaf has one for each power of two that divides its number.
INLINE int skips_from(FoldedOrbit orbit, int leaf) { return leaf ? 32 - clz(leaf & -leaf) : orbit.levels; }

INLINE int first_skip(FoldedOrbit orbit, int leaf)
{
    return orbit.skips + (leaf ? orbit.levels + 2 * (leaf - 1) - popcount(leaf - 1) : 0);
}

INLINE Complex times_matrix(Complex of_one, Complex of_i, Complex a)
{
    return (Complex){
        product_plus(of_one.x, a.x, product(of_i.x, a.y)),
        product_plus(of_one.y, a.x, product(of_i.y, a.y)),
    };
}
