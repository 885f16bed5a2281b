// How a pass moves on: by a skip, by a run of plain steps or, where those would underflow, by one step with exponents.
#pragma once
#include "formula.h"
#include "perturbed_pass.h"

#define PLAIN_FLOOR (-50) // a delta above 2^this needs no exponent, even in floats

// (z^POWER - Z^POWER) / (z - Z), with no difference taken, by squaring as in `raised`.
INLINE Complex secant(Place place)
{
    Complex quotient, of_z = place.z, of_reference = place.reference;
    UNROLLED for (int bit = 3; bit >= 0; bit--) {
        if (POWER >> bit < 2) continue;
        Complex both = complex_sum(of_z, of_reference);
        quotient = POWER >> bit < 4 ? both : complex_product(quotient, both);
        of_z = complex_product(of_z, of_z);
        of_reference = complex_product(of_reference, of_reference);
        if (POWER >> bit & 1) {
            quotient = complex_product_plus(quotient, place.z, of_reference);
            of_z = complex_product(of_z, place.z);
            of_reference = complex_product(of_reference, place.reference);
        }
    }
    return quotient;
}

INLINE void change_units(Pass *pass, int exponent)
{
    coarse1 factor = power_of_two(pass->exponent - exponent);
    pass->delta = complex_scaled(pass->delta, factor);
    pass->derivative = coarse_scaled(pass->derivative, factor);
    pass->exponent = exponent;
}

// Single steps with no exponents, until a skip holds or something is too small. Returns whether it took any.
INLINE bool plain_steps(Swarm *swarm, const Scene *scene, Pass *pass)
{
    Pass now = *pass;
    change_units(&now, 0);
    coarse1 unit = JULIA ? 0 : power_of_two(scene->exponent), seed = scene->pixel * unit;
    Complex dc = complex_scaled(scene->offset, unit);
    coarse near_escape = rounded(scene->escape_norm) * (1 - 0x1p-20f);
    int stop = now.index + min(now.stop - now.index, (int)(now.most_steps - now.steps));

    global const Point *point = scene->points + now.index;
    for (Place from = place_in(scene, &now, 0); now.index < stop && is_plain(point + 1); point++) {
        const Pass last = now;
        // The first form does not wait for z.
        Complex quotient = POWER == 2 ? complex_scaled_plus(from.reference, 2, now.delta) : secant(from);
        Complex delta = JULIA ? complex_product(quotient, now.delta) : complex_product_plus(quotient, now.delta, dc);
        if (point[0].skips < point[1].skips && now.steps > pass->steps
            && holds(scene->skips + point->skips, rough_log2(largest_size(&now, delta)), now.tolerance))
            break;

        Complex reference = complex_spread(point[1].z);
        Place to = {reference, complex_sum(reference, delta), complex_rounded(delta), 0};
        mask faint = coarse_norm(to.delta) < power_of_two(2 * PLAIN_FLOOR), lost = astray(to);
        bool eventful = some(now.lanes & (faint | lost | !(coarse_norm(complex_rounded(to.z)) < near_escape)));
        if (eventful && some(now.lanes & faint)) break;

        now.delta = delta;
        if (DERIVATIVE) now.derivative = derived(complex_rounded(from.z), now.derivative, seed);
        now.index++, now.steps++;
        if (eventful || now.index == now.end) {
            drop_escaped(swarm, scene, &now, to.z, &last, from.z);
            rebase(swarm, &now, lost, to);
            if (!some(now.lanes)) break;
        }
        from = to;
    }
    if (now.steps == pass->steps) return false;
    if (pass->watching) forget(&swarm->watch, to_ints(pass->lanes));
    if (some(now.lanes)) change_units(&now, octave_of(largest_size(&now, now.delta)));
    *pass = now;
    return true;
}

// Ends a step whose exact first part has come to v, with the rest of a skip or else by adding dc.
INLINE Stride stride_from(const Scene *scene, const Pass *pass, Place from, Complex v, int octave,
                          global const Skip *skip)
{
    int slope_exponent = (POWER - 1) * from.exponent, v_exponent = pass->exponent + slope_exponent;
    int dc_exponent = JULIA ? -FAR_ABOVE : scene->exponent + (skip ? skip->drift_exponent : 0);
    int exponent = max(v_exponent + octave, dc_exponent);
    coarse1 from_v = power_of_two(v_exponent - exponent), from_dc = power_of_two(dc_exponent - exponent);

    CoarseComplex slope = coarse_scaled(coarse_raised(complex_rounded(from.z), POWER - 1), POWER);
    CoarseComplex derivative = coarse_scaled(coarse_product(slope, pass->derivative), from_v);
    Stride stride = {complex_scaled(v, from_v), derivative, slope, exponent, slope_exponent};
    Complex dc = complex_scaled(scene->offset, from_dc);
    if (skip) return skipped(stride, skip, dc, scene->pixel * from_dc, pass->tolerance, DERIVATIVE || pass->watching);
    if (!JULIA) {
        stride.v = complex_sum(stride.v, dc);
        stride.derivative.x += scene->pixel * from_dc;
    }
    return stride;
}

// Takes the longest skip that holds, or else single steps. Plain ones cannot be watched.
INLINE void advance(Swarm *swarm, const Scene *scene, Pass *pass, bool may_be_plain)
{
    global const Point *point = scene->points + pass->index;
    Place from = place_in(scene, pass, pass->index ? point->octave : pass->exponent);
    Complex v = complex_product(secant(from), pass->delta);
    int size = largest_size(pass, v);
    float log_size = rough_log2(size) + (pass->exponent + (POWER - 1) * from.exponent);
    global const Skip *skip = longest_skip(scene->skips, point, log_size, pass->tolerance);
    if (!skip && may_be_plain && log_size > PLAIN_FLOOR && plain_steps(swarm, scene, pass)) return;

    Stride stride = stride_from(scene, pass, from, v, octave_of(size), skip);
    if (pass->watching) {
        mask inside = to_mask(trapped(&swarm->watch, to_ints(pass->lanes), from.z, from.exponent));
        drop_out(swarm, pass, inside, v, pass->derivative, 0, TRAPPED);
        follow(&swarm->watch, to_ints(pass->lanes), from.z, from.exponent, stride.slope, stride.slope_exponent,
               skip ? skip->scale + 1 : -FAR_ABOVE);
    }
    const Pass last = *pass;
    pass->delta = stride.v;
    pass->derivative = stride.derivative;
    pass->exponent = max(stride.exponent, TINIEST);
    pass->index += skip ? skip->steps : 1;
    pass->steps++;

    // No sample escapes in a skip, and none goes astray while all are far nearer the orbit than it is to 0.
    bool close = pass->exponent + (POWER == 2 ? 4 : 8) < scene->points[pass->index].octave;
    if (skip && close && pass->index != pass->end) return;
    Place to = roomy_place(scene, pass);
    if (!skip) drop_escaped(swarm, scene, pass, plain_z(to), &last, plain_z(from));
    rebase(swarm, pass, astray(to), to);
}
