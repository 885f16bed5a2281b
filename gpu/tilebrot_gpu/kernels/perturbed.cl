// The perturbed loop for CPUs: each sample is followed as its difference from a reference orbit.
//
// A work-item owns a small block of samples, one to a lane. It runs pass after pass, each for those of its samples
// that wait at the same index with deltas of like size, since they will want the same skips.
#include "perturbed_pass.h"

#define SPREAD 24 // the most octaves between the deltas of one pass

typedef Swarm __attribute__((aligned(8))) SavedSwarm;
typedef char swarm_fits_its_state[sizeof(Swarm) <= STATE_BYTES * LANES ? 1 : -1];

// The Mandelbrot set's samples begin a step early, at 0. A Julia set's may have escaped or gone astray already.
INLINE void begin(Swarm *swarm, const Scene *scene, ints present)
{
    int start = scene->reference.start;
    // Either way, the first pass has the units of the offset.
    int exponent = scene->offset.exponent - (JULIA ? 0 : octave_of(0));
    *swarm = (Swarm){.exponent = exponent, .watch.anchor_exponent = NO_ANCHOR};
    swarm->index = present ? start : HANDED_ON;
    if (!JULIA) return;
    swarm->delta = scene->offset.dc;
    swarm->derivative.x = scene->offset.pixel;
    Pass pass = {to_mask(present), {swarm->delta, swarm->derivative, scene->offset.exponent, start}, start};
    pass.end = scene->reference.end;
    Place place = roomy_place(scene, &pass.track);
    drop_escaped(swarm, scene, &pass, plain_z(place), &pass.track, plain_z(place));
    rebase(swarm, &pass, astray(place), place);
}

// A pass for the runnable sample with the smallest delta, and those like it. The deepest go first so that they catch
// up with the rest, which wait by larger minibrots. `sizes` are those of the deltas' mantissas.
INLINE Pass next_pass(const Swarm *swarm, const Scene *scene, ints runnable, ints sizes, uint limit)
{
    ints octave = runnable ? octave_of(sizes) + swarm->exponent : FAR_ABOVE;
    int least = -greatest(-octave), index = greatest(octave == least ? swarm->index : 0);
    int spread = index ? SPREAD : min(SPREAD / POWER, 2 - min(least, 0) / 4);
    ints lanes = (swarm->index == index) & (octave <= least + spread);
    int exponent = greatest(lanes ? octave : -FAR_ABOVE);
    coarse rescale = to_coarse(powers_of_two(swarm->exponent - exponent));

    Track track = {complex_scaled(swarm->delta, rescale), coarse_scaled(swarm->derivative, rescale), exponent, index};
    Pass pass = {to_mask(lanes), track, index};
    pass.end = end_from(scene, index);
    pass.stop = index + greatest(lanes ? WIDE(as_int)(min(limit - swarm->taken, (uint)(pass.end - index))) : 0);
    pass.most_steps = STEPS_A_SPELL - swarm->clock % STEPS_A_SPELL;
    pass.tolerance = tolerance_after(scene, index ? swarm->clock : 0); // a rebased sample begins afresh
    return pass;
}

// Runs passes until every sample is decided or has taken `limit` steps, or the clock has moved on by `steps`.
INLINE void run(Swarm *swarm, const Scene *scene, uint limit, uint steps)
{
    // Samples that follow a capped orbit into its cycle are never rebased, and would skip to any limit before the
    // clock had moved. So there every skip is watched, from a new anchor each time the index doubles.
    bool capped = scene->reference.capped;
    for (uint began = swarm->clock / STEPS_A_SPELL * STEPS_A_SPELL; swarm->clock - began < steps;) {
        ints runnable = (swarm->index >= 0) & (swarm->taken < limit), sizes = size_of(complex_rounded(swarm->delta));
        if (!some_of(runnable)) return;
        Pass pass = next_pass(swarm, scene, runnable, sizes, limit);

        ints at_start = pass.track.index ? 0 : to_ints(pass.lanes);
        bool anyway = capped && swarm->clock >= STEPS_A_SPELL;
        age_marks(&swarm->marks, swarm->clock);
        if (time_to_watch(&swarm->marks, at_start, mark_of(sizes >> 15, swarm->exponent - 127), swarm->clock, anyway))
            swarm->watch.anchor_exponent = NO_ANCHOR;
        uint watched = sub_sat(swarm->marks.until, swarm->clock);
        if (watched) pass.most_steps = min(pass.most_steps, watched);
        pass.watching = watched || capped;

        do {
            int before = pass.track.index;
            advance(swarm, scene, &pass, !watched);
            if (capped && !watched && clz(pass.track.index) != clz(before)) forget(&swarm->watch, to_ints(pass.lanes));
        } while (pass.steps < pass.most_steps && pass.track.index < pass.stop && some(pass.lanes));
        if (some(pass.lanes)) drop_out(swarm, &pass, pass.lanes, pass.track);
        swarm->clock += pass.steps;
    }
}

KERNEL_BODY void iterate_block(global Piece *piece, global ulong *memory, global const Point *points,
                               global const Skip *skips, global const Edge *edges, Reference reference,
                               int block_column, int block_row)
{
    Block block;
    if (!open_block(&block, piece, memory, block_column, block_row)) return;
    global const Grid *grid = &piece->grid;
    global SavedSwarm *saved = place_of(SavedSwarm, memory, piece->slice.states) + block.number;
    const Scene scene = scene_of(grid, block.columns, block.rows, points, skips, edges, reference);
    Swarm swarm;
    if (piece->slice.resumed) swarm = *saved;
    else begin(&swarm, &scene, block.present);

    const uints executed_before = swarm.executed;
    run(&swarm, &scene, piece->slice.limit + !JULIA, piece->slice.steps);
    const Finish result = finish_escape(&scene, grid, swarm.delta, swarm.derivative, swarm.exponent, swarm.taken);
    const uints taken = sub_sat(swarm.taken, (uints)!JULIA);
    if (close_block(&block, piece, &swarm.index, taken, result, swarm.executed, executed_before)) *saved = swarm;
}

kernel void iterate(global Piece *pieces, global ulong *memory, global const Point *points, global const Skip *skips,
                    global const Edge *edges, Reference reference)
{
    iterate_block(this_piece(pieces), memory, points, skips, edges, reference,
                  get_global_id(0), get_global_id(1));
}
