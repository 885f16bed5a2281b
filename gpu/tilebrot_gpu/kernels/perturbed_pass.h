// A pass: some of a work-item's samples follow the reference orbit together, from one index, until each drops out.
//
// A sample is at z = Z + delta. It drops out when it escapes, or when delta outgrows z or Z: then it is rebased, to
// delta = z at the start of the orbit of 0, and waits there for a later pass. Every error is therefore relative to a
// delta that is at most about as many pixels wide as the sample is from the reference.
// The lanes share their index and their exponent, so choosing a skip and aligning exponents is scalar work.
#pragma once
#include "perturbed_interior.h"
#include "skip.h"

// In place of an index.
#define ESCAPED (-1) // then `delta` is the last z within the radius, with no exponent
#define TRAPPED (-2)
#define HANDED_ON (-3)

// A work-item's samples between passes, and between launches.
typedef struct {
    Complex delta;
    CoarseComplex derivative; // by a move of one pixel, and like delta in units of 2^exponent
    ints exponent, index;
    uints taken;    // steps of the formula; for the Mandelbrot set that includes the one from 0 to c
    uints executed; // the same, with a skip as one
    Watch watch;
    Marks marks;
    uint clock; // steps and skips of all passes
} Swarm;

// A point so near the escape radius that its rounding could hide on which side a sample lies; see deep/edges.py.
typedef struct {
    real1 margin; // (|Z|^2 - radius^2) / 2 there, in units of 2^exponent
    int exponent, index;
} Edge;

// The points are those of the orbit of 0 and then, for a Julia set, those of the orbit that samples start on.
typedef struct {
    int edges;                      // how many there are, in order of their indices
    int home_end, start, end;       // indices
    int capped;                     // whether an orbit neither escapes nor returns to 0
    float peak;                     // the largest |Z| or |C| that a skip passes
    float nucleus;                  // log2 of the distance to the point for which a periodic orbit would end on 0
} Reference;

#define LOG_OFFSET 1.5f          // of the largest that a Scene's offset can be
#define DOUBTFUL_EXCESS 0x1p-40f // of |z|^2 over radius^2, as a share of it: rounding could give a smaller one either sign

// What stays fixed while a work-item runs.
typedef struct {
    global const Point *points;
    global const Skip *skips;
    global const Edge *edges;
    Reference reference;
    Complex offset; // from the reference point
    coarse1 pixel;
    int exponent; // of those two
    real escape_norm;
    float error, headroom; // see tolerance_for
} Scene;

typedef struct {
    mask lanes;
    Complex delta; // the largest is below 8
    CoarseComplex derivative;
    int exponent;
    int first, index, stop, end; // where it began, is, brings every lane to the limit, and runs out of orbit
    uint steps, most_steps;
    Tolerance tolerance;
    bool watching;
} Pass;

// A point of the orbit and the samples there, in units of 2^exponent.
typedef struct {
    Complex reference, z;
    CoarseComplex delta;
    int exponent;
} Place;

INLINE Place place_in(const Scene *scene, const Pass *pass, int exponent)
{
    Complex reference = value_at(scene->points + pass->index, exponent);
    coarse1 to_place = power_of_two(pass->exponent - exponent);
    Complex z = complex_scaled_plus(pass->delta, to_place, reference);
    return (Place){reference, z, coarse_scaled(complex_rounded(pass->delta), to_place), exponent};
}

// In units that suit both the orbit and the largest delta.
INLINE Place roomy_place(const Scene *scene, const Pass *pass)
{
    return place_in(scene, pass, max(pass->exponent, scene->points[pass->index].octave));
}

// With no exponent. What would overflow stays large enough to have escaped.
INLINE Complex plain_z(Place place) { return complex_scaled(place.z, power_of_two(min(place.exponent, 60))); }

INLINE int largest_size(const Pass *pass, Complex a)
{
    return greatest(to_ints(pass->lanes) ? size_of(complex_rounded(a)) : 0);
}

INLINE void drop_out(Swarm *swarm, Pass *pass, mask lanes, Complex delta, CoarseComplex derivative, int exponent,
                     int index)
{
    ints these = to_ints(lanes);
    swarm->delta = complex_either(lanes, delta, swarm->delta);
    if (DERIVATIVE) swarm->derivative = coarse_either(lanes, derivative, swarm->derivative);
    swarm->exponent = these ? exponent : swarm->exponent;
    swarm->index = these ? index : swarm->index;
    swarm->taken += these ? (uints)(pass->index - pass->first) : 0;
    swarm->executed += these ? (uints)pass->steps : 0;
    pass->lanes &= !lanes;
}

// The lanes to rebase. For those that stay, |z| is at most 3 |Z| and |z|^(POWER - 1) about half of Z's at least. So one
// exponent suits all their powers, and no step shrinks a pixel much more than it does its delta.
INLINE mask astray(Place place)
{
    coarse z = coarse_norm(complex_rounded(place.z)), reference = coarse_norm(complex_rounded(place.reference));
    mask near = coarse_norm(place.delta) < (z < 4 * reference ? z : 4 * reference);
    return POWER == 2 ? !near : !(near & (z > reference * ((POWER - 1) / (POWER + 0.5f))));
}

// Rebases these lanes or, at the end of the orbit, all.
INLINE void rebase(Swarm *swarm, Pass *pass, mask lanes, Place place)
{
    lanes = pass->index == pass->end ? pass->lanes : pass->lanes & lanes;
    if (LANES == 1 && !some(lanes)) return; // for vectors, a branch would cost more than it saves
    CoarseComplex derivative = coarse_scaled(pass->derivative, power_of_two(pass->exponent - place.exponent));
    drop_out(swarm, pass, lanes, place.z, derivative, place.exponent, 0);
}

// The edge at this index, or null.
INLINE global const Edge *edge_at(const Scene *scene, int index)
{
    int low = 0, high = scene->reference.edges;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        if (scene->edges[middle].index <= index) low = middle;
        else high = middle;
    }
    return high && scene->edges[low].index == index ? scene->edges + low : 0;
}

// The same as |z| >= radius, with nothing large in the sum.
INLINE mask beyond_edge(const Scene *scene, const Pass *pass, global const Edge *edge)
{
    real margin = scaled(spread(edge->margin), power_of_two(min(edge->exponent - pass->exponent, 60)));
    Complex delta = pass->delta, reference = value_at(scene->points + pass->index, 0);
    Complex midway = complex_scaled_plus(delta, power_of_two(min(pass->exponent, 60) - 1), reference);
    return !below(product_plus(midway.x, delta.x, product_plus(midway.y, delta.y, margin)), exactly(0));
}

// `last` is the pass one step earlier, and `last_z` its z.
INLINE void drop_escaped(Swarm *swarm, const Scene *scene, Pass *pass, Complex z, const Pass *last, Complex last_z)
{
    coarse excess = rounded(difference(norm(z), scene->escape_norm));
    mask lanes = !(excess < 0);
    if (scene->reference.edges) {
        mask doubtful = pass->lanes & (fabs(excess) < rounded(scene->escape_norm) * DOUBTFUL_EXCESS);
        global const Edge *edge = some(doubtful) ? edge_at(scene, pass->index) : 0;
        if (edge) lanes = doubtful ? beyond_edge(scene, pass, edge) : lanes;
    }
    lanes &= pass->lanes;
    if (some(lanes)) drop_out(swarm, pass, lanes, last_z, last->derivative, last->exponent, ESCAPED);
}
