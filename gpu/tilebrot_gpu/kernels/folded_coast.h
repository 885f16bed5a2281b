// Coasting: once a pixel has been magnified far enough, its sample needs no reference, and takes the direct loop's
// much cheaper steps. That is only tried: if the pixel shrinks again, the sample stays where it was in its pass.
#pragma once
#include "folded_pass.h"

#define COAST_STEPS 4096 // the most in one try
#define COAST_DISCOUNT 4 // so many of them count as one step of a pass

// Samples that escape, and those that end the try with a pixel large enough to be rebased, drop out.
INLINE void coast(Swarm *swarm, const Scene *scene, Pass *pass, uint limit)
{
    const Jet start = jet_in(pass->delta, 0), c = constant_of(scene, 0);
    Jet jet = start;
    jet.z = complex_sum(jet.z, plain_point(point_of(scene, pass)));
    Jet next = jet; // it runs on in every lane, so that no step waits for the tests of the last
    // The square of the pixel's size, less that of what the roundings so far have grown to, in units of the finest.
    coarse room = coarse_norm(complex_rounded(start.z)) * scene->room_a_delta;
    coarse size = coarse_norm(complex_rounded(jet.z));
    const mask tried = to_mask(may_coast(swarm, pass));
    const uint most = min(limit - least_taken(swarm, pass), (uint)COAST_STEPS);
    mask live = tried, escaped = 0, steps = 0;
    uint step = 0;
    for (int phase = pass->phase; step < most && some(live); step++, phase = phase == PHASES - 1 ? 0 : phase + 1) {
        const int degree = degree_at(phase);
        coarse gain = degree * degree * size;
        UNROLLED for (int factor = 2; factor < POWER; factor++) gain = factor < degree ? gain * size : gain;
        room = fma(room, gain, -1);
        next = jet_stepped(next, c, phase);
        const real next_size = norm(next.z);
        const mask precise = live & (room > 0);
        live = precise & below(next_size, scene->escape_norm);
        escaped |= precise & !live;
        jet = jet_either(live, next, jet);
        size = rounded(next_size);
        steps += live & 1;
    }
    const ints taken = to_ints(steps), done = to_ints(escaped | (live & (room >= size * scene->room_a_delta)));
    const uints behind = WIDE(as_uint)(taken + (to_ints(escaped) & 1));
    swarm->coast_from = to_ints(tried) & !done ? taken_by(swarm, pass) + behind + 16 : swarm->coast_from;
    swarm->taken += done ? behind : 0;
    swarm->executed += done ? behind / COAST_DISCOUNT : 0;
    swarm->clock += step / COAST_DISCOUNT;
    const ints phases = (pass->phase + taken) % PHASES;
    drop_out(swarm, pass, to_mask(done), (Delta){jet, 0}, phases, to_ints(escaped) ? ESCAPED : (ints)0);
}
