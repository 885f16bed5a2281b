// What both deep loops know of a sample that lies at z = Z + delta, beside the point Z of a reference orbit.
#pragma once
#include "extended.h"
#include "piece.h"

// In place of an index of the orbit.
#define ESCAPED (-1) // then the sample keeps its last z within the radius, with no exponent, in place of its delta
#define TRAPPED (-2)

#define LOG_SKIP_MOVE (-13)      // in pixels, so that many skips together stay within 1/100
#define LOG_NEAREST 7.0f         // in pixels: nearer the reference than this, errors get no more room
#define DOUBTFUL_EXCESS 0x1p-40f // of |z|^2 over radius^2, as a share of it: a smaller one may have the wrong sign

// A point so near the escape radius that its rounding could hide on which side a sample lies; see deep/edges.py.
typedef struct {
    real1 margin; // (|Z|^2 - radius^2) / 2 there, in units of 2^exponent
    int exponent, index;
} Edge;

// In order of their indices.
typedef struct {
    global const Edge *first;
    int count;
} Edges;

// log2 of about how many times as long as wide a pixel is.
INLINE float log_oblongness(global const Grid *grid)
{
    coarse1 right = fabs(rounded1(grid->right[0])) + fabs(rounded1(grid->right[1]));
    coarse1 down = fabs(rounded1(grid->down[0])) + fabs(rounded1(grid->down[1]));
    return fmax(rough_log2(as_int((float)fmax(right, down))) - rough_log2(as_int(grid->pixel)), 0.0f);
}

// A relative error e in delta is a move of e times the distance to the reference or, after a rebase at the end of a
// periodic orbit, to its nucleus. That is never further off than a reference may be, unless all is inside. This is
// log2 of the greater distance in pixels, from log2 of each in the plane.
INLINE float log_lever(global const Grid *grid, float to_reference, float to_nucleus)
{
    float log_pixel = rough_log2(as_int(grid->pixel)) + grid->exponent;
    return fmax(to_reference - log_pixel, clamp(to_nucleus - log_pixel, LOG_NEAREST, FARTHEST + log_oblongness(grid)));
}

// The lanes to rebase. For those that stay, |z| is at most 3 |Z| and |z|^(POWER - 1) about half of Z's at least. So one
// exponent suits all their powers, and no step shrinks a pixel much more than it does its delta.
INLINE mask is_astray(Complex reference, CoarseComplex delta, Complex z)
{
    coarse z_norm = coarse_norm(complex_rounded(z)), reference_norm = coarse_norm(complex_rounded(reference));
    coarse delta_norm = coarse_norm(delta);
    mask near = (delta_norm < z_norm) & (delta_norm < 4 * reference_norm);
    return POWER == 2 ? !near : !(near & (z_norm > reference_norm * ((POWER - 1) / (POWER + 0.5f))));
}

// A quick test that passes every lane that has escaped, and few others.
INLINE mask near_escape(Complex z, real escape_norm)
{
    return !(coarse_norm(complex_rounded(z)) < rounded(escape_norm) * (1 - FLOAT_DOUBT));
}

// The edge at this index, or null.
INLINE global const Edge *edge_at(Edges edges, int index)
{
    int low = 0, high = edges.count;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        if (edges.first[middle].index <= index) low = middle;
        else high = middle;
    }
    return high && edges.first[low].index == index ? edges.first + low : 0;
}

// Whether |z| >= radius at this index of the orbit. Only delta has an exponent.
INLINE mask beyond_radius(Edges edges, int index, real escape_norm, Complex reference, Complex delta, ints exponent,
                          Complex z)
{
    coarse excess = rounded(difference(norm(z), escape_norm));
    mask beyond = !(excess < 0), doubtful = fabs(excess) < rounded(escape_norm) * DOUBTFUL_EXCESS;
    global const Edge *edge = edges.count && some(doubtful) ? edge_at(edges, index) : 0;
    if (!edge) return beyond;
    // The same test with nothing large in the sum.
    real margin = scaled(spread(edge->margin), coarse_powers(min(edge->exponent - exponent, FAR_OUTSIDE)));
    Complex midway = complex_scaled_plus(delta, coarse_powers(min(exponent, FAR_OUTSIDE) - 1), reference);
    mask exactly_beyond = !below(product_plus(midway.x, delta.x, product_plus(midway.y, delta.y, margin)), exactly(0));
    return doubtful ? exactly_beyond : beyond;
}

// (z^n - Z^n) / (z - Z), with no difference taken, by squaring as in `raised`.
INLINE Complex secant(Complex z, Complex reference, const int n)
{
    Complex quotient, of_z = z, of_reference = reference;
    UNROLLED for (int bit = 3; bit >= 0; bit--) {
        if (n >> bit < 2) continue;
        Complex both = complex_sum(of_z, of_reference);
        if (n >> bit < 4) quotient = both;
        else quotient = complex_product(quotient, both);
        of_z = complex_product(of_z, of_z);
        of_reference = complex_product(of_reference, of_reference);
        if (n >> bit & 1) {
            quotient = complex_product_plus(quotient, z, of_reference);
            of_z = complex_product(of_z, z);
            of_reference = complex_product(of_reference, reference);
        }
    }
    return quotient;
}
