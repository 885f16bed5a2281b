// A pass: some of a work-item's samples follow the reference orbit together, from one index, until each drops out.
//
// A sample is at z = Z + delta. It drops out when it escapes, or when delta outgrows z or Z: then it is rebased, to
// delta = z at the start of the orbit of 0, and waits there for a later pass. Every error is therefore relative to a
// delta that is at most about as many pixels wide as the sample is from the reference.
// The lanes share their index and their exponent, so choosing a skip and aligning exponents is scalar work.
#pragma once
#include "formula.h"
#include "perturbed_interior.h"
#include "skip.h"

#define PLAIN_FLOOR (-50) // a delta above 2^this needs no exponent, even in floats

// In place of an index.
#define ESCAPED (-1) // then `delta` is the last z within the radius, with no exponent
#define TRAPPED (-2)
#define HANDED_ON (-3)

// A work-item's samples between passes, and between launches.
typedef struct {
    Complex delta;
    CoarseComplex derivative; // per pixel, and like delta in units of 2^exponent
    ints exponent, index;
    uints taken;    // steps of the formula; for the Mandelbrot set that includes the one from 0 to c
    uints executed; // the same, with a skip as one
    Watch watch;
    Marks marks;
    uint clock; // steps and skips of all passes
} Swarm;

// What stays fixed while a work-item runs.
typedef struct {
    global const Point *points;
    global const Skip *skips;
    Complex offset; // dc, up to 2 in size
    coarse1 pixel;
    int exponent; // of those two
    real escape_norm;
} Scene;

typedef struct {
    mask lanes;
    Complex delta;
    CoarseComplex derivative;
    int exponent;
    int first, index, stop, end; // indices: it began, is, passes every lane's limit, and runs out of orbit
    uint steps, most_steps;
    Tolerance tolerance;
    bool watching;
} Pass;

// A point of the orbit and the samples there, in units of 2^exponent.
typedef struct { Complex reference, z; CoarseComplex delta; int exponent; } Place;

INLINE bool under_way(const Pass *pass)
{
    return pass->steps < pass->most_steps && pass->index < pass->stop && some(pass->lanes);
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

// The lanes to rebase. Those that stay have |z| from |Z| / 2 to 3 |Z|, so one exponent suits all their powers.
INLINE mask astray(Place place)
{
    coarse z = coarse_norm(complex_rounded(place.z)), most = 4 * coarse_norm(complex_rounded(place.reference));
    return !(coarse_norm(place.delta) < (z < most ? z : most));
}

INLINE void rebase(Swarm *swarm, Pass *pass, mask lanes, Place place)
{
    CoarseComplex derivative = coarse_scaled(pass->derivative, power_of_two(pass->exponent - place.exponent));
    drop_out(swarm, pass, pass->index == pass->end ? pass->lanes : pass->lanes & lanes, place.z, derivative,
             place.exponent, 0);
}

// A superset of the lanes that have escaped, found cheaply. It has those that have overflowed, too.
INLINE mask near_escape(const Scene *scene, Complex z)
{
    return !(coarse_norm(complex_rounded(z)) < rounded(scene->escape_norm) * (1 - 0x1p-20f));
}

// `last` is the pass one step earlier, and `last_z` its z.
INLINE void drop_escaped(Swarm *swarm, const Scene *scene, Pass *pass, Complex z, const Pass *last, Complex last_z)
{
    mask escaped = pass->lanes & !below(norm(z), scene->escape_norm);
    if (some(escaped)) drop_out(swarm, pass, escaped, last_z, last->derivative, last->exponent, ESCAPED);
}

INLINE int largest_size(const Pass *pass, Complex a)
{
    return greatest(to_ints(pass->lanes) ? size_of(complex_rounded(a)) : 0);
}

// Single steps with no exponents, until a skip holds or something is too small. Returns whether it took any.
INLINE bool plain_steps(Swarm *swarm, const Scene *scene, Pass *pass)
{
    global const Point *point = scene->points + pass->index;
    coarse1 unit = power_of_two(pass->exponent), offset_unit = power_of_two(scene->exponent);
    Complex offset = complex_scaled(scene->offset, offset_unit), reference = value_at(point, 0);
    coarse1 seed = JULIA ? 0 : scene->pixel * offset_unit;
    Pass now = *pass;
    now.delta = complex_scaled(pass->delta, unit);
    now.derivative = coarse_scaled(pass->derivative, unit);
    now.exponent = 0;
    Complex z = complex_sum(reference, now.delta);
    int stop = now.index + min(now.stop - now.index, (int)(now.most_steps - now.steps));

    while (now.index < stop && is_plain(point + 1)) {
        const Pass last = now;
        Complex quotient = POWER == 2 ? complex_scaled_plus(reference, 2, last.delta) : secant(z, reference);
        Complex delta = JULIA ? complex_product(quotient, last.delta) : complex_product_plus(quotient, last.delta, offset);
        if (point[0].skips < point[1].skips && now.steps > pass->steps
            && holds(scene->skips + point->skips, rough_log2(largest_size(&now, delta)), now.tolerance))
            break;
        reference = complex_spread((++point)->z);
        Place place = {reference, complex_sum(reference, delta), complex_rounded(delta), 0};
        mask faint = coarse_norm(place.delta) < power_of_two(2 * PLAIN_FLOOR), lost = astray(place);
        bool eventful = some(now.lanes & (faint | lost | near_escape(scene, place.z)));
        if (eventful && some(now.lanes & faint)) break;

        now.delta = delta;
        if (DERIVATIVE) now.derivative = derived(complex_rounded(z), last.derivative, seed);
        now.index++, now.steps++;
        if (eventful || now.index == now.end) {
            drop_escaped(swarm, scene, &now, place.z, &last, z);
            rebase(swarm, &now, lost, place);
            if (!some(now.lanes)) break;
        }
        z = place.z;
    }
    if (now.steps == pass->steps) return false;

    if (pass->watching) forget(&swarm->watch, to_ints(pass->lanes));
    if (some(now.lanes)) {
        now.exponent = octave_of(largest_size(&now, now.delta));
        now.delta = complex_scaled(now.delta, power_of_two(-now.exponent));
        now.derivative = coarse_scaled(now.derivative, power_of_two(-now.exponent));
    }
    *pass = now;
    return true;
}

// The longest skip that holds, or else plain steps, or else one step with exponents.
INLINE void advance(Swarm *swarm, const Scene *scene, Pass *pass, bool may_hurry)
{
    global const Point *point = scene->points + pass->index;
    Place from = place_in(scene, pass, pass->index ? point->octave : pass->exponent);
    Complex v = complex_product(secant(from.z, from.reference), pass->delta);
    int exponent = pass->exponent + (POWER - 1) * from.exponent, size = largest_size(pass, v);
    global const Skip *skip = longest_skip(scene->skips, point, rough_log2(size) + exponent, pass->tolerance);
    if (!skip && may_hurry && exponent + octave_of(size) > PLAIN_FLOOR && plain_steps(swarm, scene, pass)) return;

    const Pass last = *pass;
    int offset_exponent = JULIA ? -FAR_ABOVE : scene->exponent + (skip ? skip->drift_exponent : 0);
    int v_exponent = max(exponent + octave_of(size), offset_exponent);
    coarse1 to_v = power_of_two(exponent - v_exponent), offset_to_v = power_of_two(offset_exponent - v_exponent);
    CoarseComplex slope = coarse_scaled(coarse_raised(complex_rounded(from.z), POWER - 1), POWER);
    CoarseComplex derivative = coarse_scaled(coarse_product(slope, pass->derivative), to_v);
    int slope_exponent = (POWER - 1) * from.exponent;
    v = complex_scaled(v, to_v);
    if (skip) {
        Complex drift = complex_scaled(complex_spread(skip->drift), offset_to_v), gain = complex_spread(skip->gain);
        if (offset_exponent > v_exponent - 64) v = complex_product_plus(drift, scene->offset, v);
        CoarseComplex x = coarse_scaled(complex_rounded(v), power_of_two(v_exponent + skip->scale));
        v = complex_product(gain, v);
        v = plus_small_product(v, series_at(skip, x, false));
        if (DERIVATIVE || pass->watching) {
            CoarseComplex rest = coarse_product_plus(complex_rounded(gain), series_at(skip, x, true), complex_rounded(gain));
            if (!JULIA) derivative = coarse_product_plus(complex_rounded(drift), (CoarseComplex){scene->pixel, 0}, derivative);
            derivative = coarse_product(rest, derivative);
            slope = coarse_product(rest, slope);
        }
        v_exponent += skip->gain_exponent;
        slope_exponent += skip->gain_exponent;
    } else {
        v = complex_scaled_plus(scene->offset, offset_to_v, v);
        derivative.x += scene->pixel * offset_to_v;
    }

    if (pass->watching) {
        mask inside = to_mask(trapped(&swarm->watch, to_ints(pass->lanes), from.z, from.exponent));
        drop_out(swarm, pass, inside, v, derivative, 0, TRAPPED);
        follow(&swarm->watch, to_ints(pass->lanes), from.z, from.exponent, slope, slope_exponent,
               skip ? skip->scale + 1 : -FAR_ABOVE);
    }

    pass->delta = v;
    pass->derivative = derivative;
    pass->exponent = max(v_exponent, TINIEST);
    pass->index += skip ? skip->steps : 1;
    pass->steps++;
    if (skip && pass->exponent + 4 < scene->points[pass->index].octave && pass->index != pass->end) return;
    Place to = roomy_place(scene, pass);
    if (!skip) {
        Complex z = complex_scaled(to.z, power_of_two(min(to.exponent, 60)));
        drop_escaped(swarm, scene, pass, z, &last, complex_scaled(from.z, power_of_two(from.exponent)));
    }
    rebase(swarm, pass, astray(to), to);
}
