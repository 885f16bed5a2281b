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
#define LOG_WAY_TO_A_FOLD (-1.6f) // in a skip, delta and dc may each take a sample a third of the way there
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
    float log_dc, error;  // log2 of the largest move of c, and of the relative error that a skip may have
    coarse1 room_a_delta; // a pixel's size over the finest that can coast, for a delta of 1; squared
} Scene;

typedef struct {
    mask lanes;
    Delta delta;
    FoldedOrbit orbit;
    int number, phase;      // of the orbit, and of the next step
    int first, index, stop; // where it began, is, and brings every lane to the limit
    uint steps;
    float error; // log2 of its share of the scene's, for each of delta and dc
} Pass;

// Where a pass's last step began. The finish takes the step that escapes again, from there.
typedef struct {
    Delta delta;
    global const FoldedPoint *point;
    int phase;
} Origin;

INLINE global const FoldedPoint *point_of(const Scene *scene, const Pass *pass)
{
    return scene->points + pass->orbit.points + pass->index;
}

INLINE Origin origin_of(const Scene *scene, const Pass *pass)
{
    return (Origin){pass->delta, point_of(scene, pass), pass->phase};
}

// c itself, with its derivatives in units of 2^exponent. A Julia set's c has none, and these are not used.
// It is built in one piece: NVIDIA's compiler loses the derivatives if `z` is assigned from another call's result.
INLINE Jet constant_of(const Scene *scene, ints exponent)
{
    const Jet dc = scene->dc.jet;
    const coarse unit = coarse_powers(scene->dc.exponent - exponent);
    Complex c = plain_point(scene->points + scene->orbits[0].points + 1);
    if (!JULIA) c = complex_scaled_plus(dc.z, coarse_powers(scene->dc.exponent), c);
    return (Jet){c, complex_scaled(dc.right, unit), complex_scaled(dc.up, unit)};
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
INLINE Delta with_plain_z(Delta delta, global const FoldedPoint *point)
{
    coarse unit = coarse_powers(min(delta.exponent, 60));
    delta.jet.z = complex_scaled_plus(delta.jet.z, unit, plain_point(point));
    return delta;
}

INLINE mask has_escaped(const Scene *scene, const Pass *pass)
{
    Edges edges = {scene->edges + pass->orbit.edges, pass->orbit.edge_count};
    global const FoldedPoint *point = point_of(scene, pass);
    Complex reference = plain_point(point), z = with_plain_z(pass->delta, point).jet.z;
    return beyond_radius(edges, pass->index, scene->escape_norm, reference, pass->delta.jet.z, pass->delta.exponent, z);
}

// Drops the samples that the step from `before` has made escape or go astray. At the orbit's end, all go.
INLINE void sort_out(Swarm *swarm, const Scene *scene, Pass *pass, Origin before, Place place)
{
    if (some(pass->lanes & place.leaving)) {
        mask escaped = pass->lanes & has_escaped(scene, pass);
        drop_out(swarm, pass, escaped, with_plain_z(before.delta, before.point), before.phase, ESCAPED);
    }
    mask rebased = pass->index == pass->orbit.end ? pass->lanes : pass->lanes & place.astray;
    if (LANES > 1 || some(rebased)) drop_out(swarm, pass, rebased, place.z, pass->phase, 0);
}

// How many of the skips from the pass's point hold for deltas of up to 2^size. They are the shortest ones.
INLINE int skips_that_hold(const Scene *scene, const Pass *pass, float size, int most)
{
    int leaf = (pass->index - 1) >> pass->orbit.leaf_bits, count = 0;
    global const LinearSkip *skips = scene->skips + first_skip(pass->orbit, leaf);
    float4 allowed = (float4)(pass->error, pass->error, LOG_WAY_TO_A_FOLD, LOG_WAY_TO_A_FOLD);
    float4 tolerance = allowed - (float4)(size, scene->log_dc, size, scene->log_dc);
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
    const uint steps_before = pass->steps;
    pass->delta = (Delta){jet_in(pass->delta, 0), 0};
    const Jet dc = jet_in(scene->dc, 0);
    int stop = pass->index + min(pass->stop - pass->index, (int)(PASS_STEPS - pass->steps));
    for (Complex from = plain_point(point_of(scene, pass)); pass->index < stop;) {
        const Origin before = origin_of(scene, pass);
        Jet delta = plain_step(before.point, pass->phase, from, pass->delta.jet, dc), z = delta;
        from = plain_point(before.point + 1);
        z.z = complex_sum(from, delta.z);
        Place place = {{z, 0}, is_astray(from, complex_rounded(delta.z), z.z), near_escape(z.z, scene->escape_norm)};
        mask faint = coarse_norm(complex_rounded(delta.z)) < power_of_two(2 * PLAIN_FLOOR);
        bool eventful = some(pass->lanes & (faint | place.astray | place.leaving));
        if (eventful && some(pass->lanes & faint)) break;

        pass->delta.jet = delta;
        move_on(pass, 1);
        if (eventful || pass->index == pass->orbit.end) {
            sort_out(swarm, scene, pass, before, place);
            if (!some(pass->lanes)) break;
        }
        if (at_a_leaf(pass)) {
            int size = greatest(to_ints(pass->lanes) ? size_of(complex_rounded(delta.z)) : 0);
            if (skips_that_hold(scene, pass, octave_of(size) + LOG_MANTISSA, 1)) break;
            if (ready_to_coast(swarm, scene, pass, delta.z)) break;
        }
    }
    pass->delta = normal(pass->delta);
    return pass->steps != steps_before;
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

    const Origin before = origin_of(scene, pass);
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
        sort_out(swarm, scene, pass, before, place_of_pass(scene, pass));
    return true;
}
