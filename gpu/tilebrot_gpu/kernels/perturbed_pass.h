// A pass: some of a work-item's samples follow the reference orbit together, from one index, until each drops out.
//
// A sample drops out when it escapes, or when it is rebased: then it waits at the start of the orbit for a later pass.
// The lanes share their index and their exponent, so choosing a skip and aligning exponents is scalar work.
#pragma once
#include "deep_block.h"
#include "perturbed_interior.h"
#include "perturbed_track.h"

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

typedef struct {
    mask lanes;
    Track track;
    int first, stop, end; // where it began, brings every lane to the limit, and runs out of orbit
    uint steps, most_steps;
    Tolerance tolerance;
    bool watching;
} Pass;

INLINE void drop_out(Swarm *swarm, Pass *pass, mask lanes, Track left_at)
{
    ints these = to_ints(lanes);
    swarm->delta = complex_either(lanes, left_at.delta, swarm->delta);
    if (DERIVATIVE) swarm->derivative = coarse_either(lanes, left_at.derivative, swarm->derivative);
    swarm->exponent = these ? left_at.exponent : swarm->exponent;
    swarm->index = these ? left_at.index : swarm->index;
    swarm->taken += these ? (uints)(pass->track.index - pass->first) : 0;
    swarm->executed += these ? (uints)pass->steps : 0;
    pass->lanes &= !lanes;
}

// Rebases these lanes or, at the end of the orbit, all.
INLINE void rebase(Swarm *swarm, Pass *pass, mask lanes, Place place)
{
    lanes = pass->track.index == pass->end ? pass->lanes : pass->lanes & lanes;
    drop_out(swarm, pass, lanes, rebased(&pass->track, place));
}

// `last` is the track one step earlier, and `last_z` its z.
INLINE void drop_escaped(Swarm *swarm, const Scene *scene, Pass *pass, Complex z, const Track *last, Complex last_z)
{
    mask lanes = outside(scene, &pass->track, pass->lanes, z);
    if (some(lanes)) drop_out(swarm, pass, lanes, (Track){last_z, last->derivative, last->exponent, ESCAPED});
}

// Single steps with no exponents, until a skip holds or something is too small. Returns whether it took any.
INLINE bool plain_steps(Swarm *swarm, const Scene *scene, Pass *pass)
{
    Pass now = *pass;
    Track *track = &now.track;
    *track = in_units(*track, 0);
    const Offset offset = offset_in(scene->offset, 0);
    int stop = track->index + min(now.stop - track->index, (int)(now.most_steps - now.steps));

    global const Point *point = scene->points + track->index;
    for (Place from = place_in(scene, track, 0); track->index < stop && is_plain(point + 1); point++) {
        const Track last = *track;
        Complex quotient = plain_secant(from, last.delta), delta = complex_product(quotient, last.delta);
        if (!JULIA) delta = complex_product_plus(quotient, last.delta, offset.dc);
        if (point[0].skips < point[1].skips && now.steps > pass->steps
            && holds(scene->skips + point->skips, rough_log2(largest_size(now.lanes, delta)), now.tolerance))
            break;

        Place to = plain_place(complex_spread(point[1].z), delta);
        mask faint = coarse_norm(to.delta) < power_of_two(2 * PLAIN_FLOOR), lost = astray(to);
        bool eventful = some(now.lanes & (faint | lost | near_escape(to.z, scene->escape_norm)));
        if (eventful && some(now.lanes & faint)) break;

        track->delta = delta;
        if (DERIVATIVE) track->derivative = derived(complex_rounded(from.z), last.derivative, JULIA ? 0 : offset.pixel);
        track->index++, now.steps++;
        if (eventful || track->index == now.end) {
            drop_escaped(swarm, scene, &now, to.z, &last, from.z);
            rebase(swarm, &now, lost, to);
            if (!some(now.lanes)) break;
        }
        from = to;
    }
    if (now.steps == pass->steps) return false;
    if (pass->watching) forget(&swarm->watch, to_ints(pass->lanes));
    if (some(now.lanes)) *track = in_units(*track, octave_of(largest_size(now.lanes, track->delta)));
    *pass = now;
    return true;
}

// Takes the longest skip that holds, or else single steps. Plain ones cannot be watched.
INLINE void advance(Swarm *swarm, const Scene *scene, Pass *pass, bool may_be_plain)
{
    const Opening opening = opening_of(scene, &pass->track, pass->lanes, pass->tolerance);
    if (!opening.skip && may_be_plain && opening.log_size > PLAIN_FLOOR && plain_steps(swarm, scene, pass)) return;

    const Track last = pass->track;
    Stride stride = stride_from(scene, &last, &opening, pass->tolerance, pass->watching);
    if (pass->watching) {
        ints inside = watch_stride(&swarm->watch, to_ints(pass->lanes), &opening, &stride);
        drop_out(swarm, pass, to_mask(inside), (Track){last.delta, last.derivative, 0, TRAPPED});
    }
    pass->track = after_stride(&last, &opening, stride);
    pass->steps++;

    // No sample escapes in a skip.
    if (opening.skip && close_to_orbit(scene, &pass->track) && pass->track.index != pass->end) return;
    Place to = roomy_place(scene, &pass->track);
    if (!opening.skip) drop_escaped(swarm, scene, pass, plain_z(to), &last, plain_z(opening.from));
    rebase(swarm, pass, astray(to), to);
}
