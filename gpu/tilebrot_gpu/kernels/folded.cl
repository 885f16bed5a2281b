// The deep loop for formulas with folds, turns or several steps: each sample is followed as its difference from a
// reference orbit. A work-item owns a small block of samples, one to a lane (on a GPU, a single one).
#include "folded_coast.h"

typedef Swarm __attribute__((aligned(8))) SavedSwarm;
typedef char swarm_fits_its_state[sizeof(Swarm) <= STATE_BYTES * LANES ? 1 : -1];

// `nucleus` is log2 of the distance from the reference to the point whose orbit would end on 0, if it ends near there.
INLINE Scene scene_of(global const Grid *grid, ints columns, ints rows, global const FoldedPoint *points,
                      global const LinearSkip *skips, global const Edge *edges, global const FoldedOrbit *orbits,
                      float nucleus)
{
    Jet offset = {sample_points(grid, columns, rows), complex_spread(grid->unit_right), complex_spread(grid->unit_up)};
    Scene scene = {points, skips, orbits, edges, normal((Delta){offset, grid->exponent}), spread(grid->escape_norm)};
    float log_offset = greatest(scene.dc.exponent) + LOG_MANTISSA, log_distance = log_lever(grid, log_offset, nucleus);
    scene.log_dc = JULIA ? -INFINITY : log_offset;
    scene.error = LOG_SKIP_MOVE - log_distance;
    // A pixel is at least a delta over that distance. The roundings of a whole try at coasting move the finest one that
    // may coast by 1/256 of itself; they grow with the power and with c.
    int log_finest = (PAIRS ? -31 : -38) + (30 - clz(POWER)) + max(octave_at(points + orbits[0].points + 1) - 1, 0);
    scene.room_a_delta = power_of_two(-2 * (log_finest + (int)log_distance + 1));
    return scene;
}

// Samples begin at z = p, which for the Mandelbrot kind is one step along the orbit whose first step is the last.
INLINE void begin(Swarm *swarm, const Scene *scene, ints present)
{
    int number = JULIA ? PHASES : PHASES - 1, index = !JULIA;
    *swarm = (Swarm){scene->dc, number, present ? index : (ints)HANDED_ON, .mark_orbit = -1};
    Pass pass = {to_mask(present), scene->dc, scene->orbits[number], number, 0, index, index};
    Origin before = {scene->dc, point_of(scene, &pass), PHASES - 1};
    sort_out(swarm, scene, &pass, before, place_of_pass(scene, &pass));
}

// A sample that is rebased just where it was before is in a cycle, or would be after a move far smaller than a skip's.
// No move changes a Julia set's constant, so there the same sign could be a slow channel.
INLINE void find_cycles(Swarm *swarm, const Scene *scene, Pass *pass)
{
    if (JULIA) return;
    Delta z = pass->delta;
    ints lanes = to_ints(pass->lanes);
    Complex back = complex_scaled(swarm->mark, -coarse_powers(min(swarm->mark_exponent - z.exponent, 2)));
    ints near = octave_of(size_of(complex_rounded(complex_sum(z.jet.z, back)))) < (int)scene->error - 4;
    ints trapped = lanes & near & (swarm->mark_orbit == pass->number) & (swarm->taken > swarm->marked);
    swarm->index = trapped ? TRAPPED : swarm->index;
    pass->lanes &= !to_mask(trapped);

    ints due = lanes & (swarm->taken / 2 >= swarm->marked); // Brent's way: the marks move up at doubling intervals
    swarm->mark = complex_either(to_mask(due), z.jet.z, swarm->mark);
    swarm->mark_exponent = due ? z.exponent : swarm->mark_exponent;
    swarm->mark_orbit = due ? pass->number : swarm->mark_orbit;
    swarm->marked = due ? swarm->taken : swarm->marked;
}

// A pass for the runnable sample with the smallest delta, and those that wait at the same point. The deepest go first
// so that they catch up with the rest.
INLINE Pass next_pass(const Swarm *swarm, const Scene *scene, ints runnable, uint limit)
{
    Delta delta = normal(swarm->delta);
    ints deepest = runnable & (delta.exponent == -greatest(runnable ? -delta.exponent : -FAR_ABOVE));
    int index = greatest(deepest ? swarm->index : 0);
    int number = PHASES + JULIA == 1 ? 0 : greatest(deepest & (swarm->index == index) ? swarm->orbit : 0);
    ints lanes = runnable & (swarm->index == index) & (swarm->orbit == number);

    Pass pass = {to_mask(lanes), delta, scene->orbits[number], number, ((uint)number + index) % PHASES, index, index};
    pass.stop = index + greatest(lanes ? WIDE(as_int)(min(limit - swarm->taken, (uint)(pass.orbit.end - index))) : 0);
    // A pass that takes up where another left off adds to its errors, so it gets a smaller share.
    pass.error = scene->error - 1 - (index ? rough_log2(as_int(1.0f + swarm->clock / PASS_STEPS)) : 0);
    return pass;
}

// Runs passes until every sample is decided or has taken `limit` steps, or the clock has moved on by `steps`.
INLINE void run(Swarm *swarm, const Scene *scene, uint limit, uint steps)
{
    for (uint began = swarm->clock; swarm->clock - began < steps;) {
        ints runnable = (swarm->index >= 0) & (swarm->taken < limit);
        if (!some_of(runnable)) return;
        Pass pass = next_pass(swarm, scene, runnable, limit);
        if (!pass.index) find_cycles(swarm, scene, &pass);
        bool following = true;
        while (following && pass.steps < PASS_STEPS && pass.index < pass.stop && some(pass.lanes))
            following = advance(swarm, scene, &pass);
        if (!following) coast(swarm, scene, &pass, limit); // after the loop, where a GPU's neighbours meet again
        if (some(pass.lanes)) drop_out(swarm, &pass, pass.lanes, pass.delta, pass.number, pass.index);
        swarm->clock += pass.steps;
    }
}

// Means something only in the lanes that have escaped.
INLINE Finish finish_swarm(const Swarm *swarm, const Scene *scene, global const Grid *grid)
{
    const Jet c = constant_of(scene, swarm->delta.exponent);
    return finish_jet(swarm->delta.jet, c, swarm->orbit, swarm->taken > 0, to_floats(swarm->delta.exponent), grid);
}

KERNEL_BODY void iterate_block(global Piece *piece, global ulong *memory, global const FoldedPoint *points,
                               global const LinearSkip *skips, global const Edge *edges,
                               global const FoldedOrbit *orbits, float nucleus, int block_column, int block_row)
{
    Block block;
    if (!open_block(&block, piece, memory, block_column, block_row)) return;
    global const Grid *grid = &piece->grid;
    global SavedSwarm *saved = place_of(SavedSwarm, memory, piece->slice.states) + block.number;
    const Scene scene = scene_of(grid, block.columns, block.rows, points, skips, edges, orbits, nucleus);
    Swarm swarm;
    if (piece->slice.resumed) swarm = *saved;
    else begin(&swarm, &scene, block.present);

    const uints executed_before = swarm.executed;
    run(&swarm, &scene, piece->slice.limit, piece->slice.steps);
    const Finish result = finish_swarm(&swarm, &scene, grid);
    if (close_block(&block, piece, &swarm.index, swarm.taken, result, swarm.executed, executed_before)) *saved = swarm;
}

kernel void iterate(global Piece *pieces, global ulong *memory, global const FoldedPoint *points,
                    global const LinearSkip *skips, global const Edge *edges, global const FoldedOrbit *orbits,
                    float nucleus)
{
    iterate_block(this_piece(pieces), memory, points, skips, edges, orbits, nucleus, get_global_id(0),
                  get_global_id(1));
}
