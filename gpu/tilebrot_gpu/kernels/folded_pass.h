// A pass: those of a work-item's samples that wait at one point of one orbit follow it together, until each drops out.
//
// A sample is at z = Z + delta. It drops out when it escapes, or when delta outgrows z or Z. Then it is rebased, to
// delta = z at the start of the orbit whose phase is due, and waits there for a later pass.
#pragma once
#include "deep_block.h"
#include "folded_steps.h"

#define PASS_STEPS 256 // the most in one pass. Launches end only between passes, so where they do changes nothing
#define PLAIN_FLOOR (-50) // a delta above 2^this needs no exponent, even in floats
#define ROOM_TO_COAST 1024 // a pixel may then shrink a good deal before the try fails
#define LOG_MANTISSA 1.5f // of the longest that a normal delta's mantissa can be

// A work-item's samples between passes, and between launches.
typedef struct {
    Delta delta;
    ints orbit, index;     // one that has escaped has the phase of its last step in place of an orbit
    uints taken, executed; // steps of the formula; the same with a skip as one
    Complex mark;          // where it was rebased some time ago. Coming back there shows a cycle
    ints mark_exponent, mark_orbit;
    uints marked;     // `taken` at that time
    uints coast_from; // it does not try coasting before it has taken so many steps
    uint clock;       // steps and skips of all passes
} Swarm;

// What stays fixed while a work-item runs.
typedef struct {
    global const FoldedPoint *points;
    global const LinearSkip *skips;
    global const FoldedOrbit *orbits;
    global const Edge *edges;
    Delta dc;
    real escape_norm;
    float log_dc, error;  // log2 of the largest |dc|, and of the relative error that a skip may have
    coarse1 room_a_delta; // a pixel's size over the finest that can coast, for a delta of 1; squared
} Scene;

typedef struct {
    mask lanes;
    Delta delta;
    FoldedOrbit orbit;
    int number, phase;      // of the orbit, and of the next step
    int first, index, stop; // where it began, is, and brings every lane to the limit
    uint steps;
    float4 tolerance; // what a skip's figures must stay below, for a delta of size 1
} Pass;

INLINE global const FoldedPoint *point_of(const Scene *scene, const Pass *pass)
{
    return scene->points + pass->orbit.points + pass->index;
}

// A Julia set's c has no derivatives, and these are not used.
INLINE Jet plain_constant(const Scene *scene)
{
    Jet c = jet_in(scene->dc, 0);
    Complex reference = plain_point(scene->points + scene->orbits[0].points + 1);
    if (JULIA) c.z = reference;
    else c.z = complex_sum(c.z, reference);
    return c;
}

INLINE uints taken_by(const Swarm *swarm, const Pass *pass) { return swarm->taken + (pass->index - pass->first); }

INLINE uint least_taken(const Swarm *swarm, const Pass *pass)
{
    return -greatest(to_ints(pass->lanes) ? -WIDE(as_int)(min(taken_by(swarm, pass), (uint)INT_MAX)) : -INT_MAX);
}

// The pixel's size is followed by the chain rule for lengths, which holds only if every step keeps angles.
INLINE ints may_coast(const Swarm *swarm, const Pass *pass)
{
    return KEEPS_ANGLES ? to_ints(pass->lanes) & (taken_by(swarm, pass) >= swarm->coast_from) : 0;
}

INLINE bool ready_to_coast(const Swarm *swarm, const Scene *scene, const Pass *pass, Complex delta)
{
    mask lanes = to_mask(may_coast(swarm, pass));
    return some(lanes) && !some(lanes & (coarse_norm(complex_rounded(delta)) * scene->room_a_delta < ROOM_TO_COAST));
}

INLINE void move_on(Pass *pass, int steps)
{
    pass->index += steps;
    pass->phase = ((uint)pass->phase + steps) % PHASES;
    pass->steps++;
}

INLINE void drop_out(Swarm *swarm, Pass *pass, mask lanes, Delta delta, ints orbit, ints index)
{
    ints these = to_ints(lanes);
    swarm->delta.jet.z = complex_either(lanes, delta.jet.z, swarm->delta.jet.z);
    if (DERIVATIVE) swarm->delta.jet = jet_either(lanes, delta.jet, swarm->delta.jet);
    swarm->delta.exponent = these ? delta.exponent : swarm->delta.exponent;
    swarm->orbit = these ? orbit : swarm->orbit;
    swarm->index = these ? index : swarm->index;
    swarm->taken += these ? (uints)(pass->index - pass->first) : 0;
    swarm->executed += these ? (uints)pass->steps : 0;
    pass->lanes &= !lanes;
}

// The pass's samples at their point, in units that suit both the orbit and each delta.
typedef struct {
    Delta z; // with the derivatives
    mask astray, leaving; // the second may have escaped
} Place;

INLINE Place place_of_pass(const Scene *scene, const Pass *pass)
{
    global const FoldedPoint *point = point_of(scene, pass);
    ints exponent = max(pass->delta.exponent, octave_at(point));
    Jet jet = jet_in(pass->delta, exponent);
    Complex reference = point_in(point, exponent), delta = jet.z;
    jet.z = complex_sum(reference, delta);
    Complex plain = complex_scaled(jet.z, coarse_powers(min(exponent, 60)));
    mask astray = is_astray(reference, complex_rounded(delta), jet.z);
    return (Place){{jet, exponent}, astray, near_escape(plain, scene->escape_norm)};
}

// The samples with no exponent on z, as the finish takes them.
INLINE Delta with_plain_z(const Scene *scene, const Pass *pass)
{
    Delta delta = pass->delta;
    coarse unit = coarse_powers(min(delta.exponent, 60));
    delta.jet.z = complex_scaled_plus(delta.jet.z, unit, plain_point(point_of(scene, pass)));
    return delta;
}

INLINE mask has_escaped(const Scene *scene, const Pass *pass)
{
    Edges edges = {scene->edges + pass->orbit.edges, pass->orbit.edge_count};
    Complex reference = plain_point(point_of(scene, pass)), z = with_plain_z(scene, pass).jet.z;
    return beyond_radius(edges, pass->index, scene->escape_norm, reference, pass->delta.jet.z, pass->delta.exponent, z);
}

// Drops the samples that the step from `before` has made escape or go astray. At the orbit's end, all go.
INLINE void sort_out(Swarm *swarm, const Scene *scene, Pass *pass, const Pass *before, Place place)
{
    if (some(pass->lanes & place.leaving)) {
        mask escaped = pass->lanes & has_escaped(scene, pass);
        drop_out(swarm, pass, escaped, with_plain_z(scene, before), before->phase, ESCAPED);
    }
    mask rebased = pass->index == pass->orbit.end ? pass->lanes : pass->lanes & place.astray;
    if (LANES > 1 || some(rebased)) drop_out(swarm, pass, rebased, place.z, pass->phase, 0);
}

// How many of the skips from the pass's point hold for deltas of up to 2^size. They are the shortest ones.
INLINE int skips_that_hold(const Scene *scene, const Pass *pass, float size, int most)
{
    int leaf = (pass->index - 1) >> pass->orbit.leaf_bits, count = 0;
    global const LinearSkip *skips = scene->skips + first_skip(pass->orbit, leaf);
    float4 tolerance = pass->tolerance - size * (float4)(1, 0, 1, 0);
    most = min(most, skips_from(pass->orbit, leaf));
    while (count < most && !FOLD_2(OR, as_long2(!(vload4(0, skips[count].figures) < tolerance)))) count++;
    return count;
}

INLINE bool at_a_leaf(const Pass *pass)
{
    return pass->index && !((pass->index - 1) & ((1 << pass->orbit.leaf_bits) - 1));
}

// Single steps with no exponents, until a skip holds, the samples can coast or a delta is too small.
// Returns whether it took any.
INLINE bool plain_steps(Swarm *swarm, const Scene *scene, Pass *pass)
{
    Pass now = *pass;
    now.delta = (Delta){jet_in(now.delta, 0), 0};
    const Jet dc = jet_in(scene->dc, 0);
    int stop = now.index + min(now.stop - now.index, (int)(PASS_STEPS - now.steps));
    for (Complex from = plain_point(point_of(scene, &now)); now.index < stop;) {
        const Pass before = now;
        global const FoldedPoint *point = point_of(scene, &now);
        Jet delta = plain_step(point, now.phase, from, now.delta.jet, dc), z = delta;
        from = plain_point(point + 1);
        z.z = complex_sum(from, delta.z);
        Place place = {{z, 0}, is_astray(from, complex_rounded(delta.z), z.z), near_escape(z.z, scene->escape_norm)};
        mask faint = coarse_norm(complex_rounded(delta.z)) < power_of_two(2 * PLAIN_FLOOR);
        bool eventful = some(now.lanes & (faint | place.astray | place.leaving));
        if (eventful && some(now.lanes & faint)) break;

        now.delta.jet = delta;
        move_on(&now, 1);
        if (eventful || now.index == now.orbit.end) {
            sort_out(swarm, scene, &now, &before, place);
            if (!some(now.lanes)) break;
        }
        if (at_a_leaf(&now)) {
            int size = greatest(to_ints(now.lanes) ? size_of(complex_rounded(delta.z)) : 0);
            if (skips_that_hold(scene, &now, octave_of(size) + LOG_MANTISSA, 1)) break;
            if (ready_to_coast(swarm, scene, &now, delta.z)) break;
        }
    }
    if (now.steps == pass->steps) return false;
    now.delta = normal(now.delta);
    *pass = now;
    return true;
}

// Takes the longest skip that holds, or else single steps. Returns false if the samples had better coast.
INLINE bool advance(Swarm *swarm, const Scene *scene, Pass *pass)
{
    ints lanes = to_ints(pass->lanes);
    int largest = greatest(lanes ? pass->delta.exponent : TINIEST);
    int levels = at_a_leaf(pass) ? skips_that_hold(scene, pass, largest + LOG_MANTISSA, INT_MAX) : 0;
    if (!levels && !some_of(lanes & (pass->delta.exponent <= PLAIN_FLOOR))) {
        if (ready_to_coast(swarm, scene, pass, jet_in(pass->delta, 0).z)) return false;
        if (plain_steps(swarm, scene, pass)) return true;
    }

    Pass before = *pass;
    if (levels) {
        int leaf = (pass->index - 1) >> pass->orbit.leaf_bits;
        pass->delta = skipped(scene->skips + first_skip(pass->orbit, leaf) + levels - 1, pass->delta, scene->dc);
        move_on(pass, min(1u << (pass->orbit.leaf_bits + levels - 1), (uint)(pass->orbit.end - pass->index)));
    } else {
        pass->delta = careful_step(point_of(scene, pass), pass->phase, pass->delta, scene->dc);
        move_on(pass, 1);
    }
    // No sample escapes in a skip, and none goes astray while all are far nearer the orbit than it is to 0.
    bool close = !some_of(lanes & (pass->delta.exponent + 8 >= octave_at(point_of(scene, pass))));
    if (!levels || !close || pass->index == pass->orbit.end)
        sort_out(swarm, scene, pass, &before, place_of_pass(scene, pass));
    return true;
}
