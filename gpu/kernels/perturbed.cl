// The perturbed loop: each sample is followed as its difference from a reference orbit.
//
// A work-item owns a small block of samples, one to a lane (on a GPU, a single one). It runs pass after pass, each for
// those of its samples that wait at the same index with deltas of like size, since they will want the same skips.
#include "finish.h"
#include "perturbed_pass.h"

#define PASS_STEPS 64 // passes end, and launches may, when the clock comes to a multiple of this
#define SPREAD 24     // octaves between the deltas of one pass

// The points are those of the orbit of 0 and then, for a Julia set, those of the orbit that samples start on.
typedef struct {
    real1 residue[2]; // the reference point less its value among the points, in units of 2^residue_exponent
    int residue_exponent;
    int home_end, start, end;
    int capped;    // whether an orbit neither escapes nor returns to 0
    float peak;    // the largest |Z| or |C| that a skip passes
    float nucleus; // log2 of the distance to the point for which a periodic orbit would end on 0
    int unused;
} Reference;

typedef Swarm __attribute__((aligned(8))) SavedSwarm;
typedef char state_fits[sizeof(Swarm) <= STATE_BYTES * LANES ? 1 : -1];

INLINE Scene scene_of(global const Grid *grid, ints columns, ints rows, global const Point *points,
                      global const Skip *skips)
{
    real across = exactly(to_coarse(grid->first_column + to_floats(columns)));
    real down = exactly(to_coarse(grid->first_row + to_floats(rows)));
    Complex offset = complex_spread(grid->centre);
    offset.x = sum(offset.x, product_plus(across, spread(grid->right[0]), product(down, spread(grid->down[0]))));
    offset.y = sum(offset.y, product_plus(across, spread(grid->right[1]), product(down, spread(grid->down[1]))));
    // A delta of 0 has no exponent to lend its derivative, so a sample on the reference moves 1/4096 of a pixel.
    coarse1 nudge = grid->pixel / 4096;
    offset.x = either(fabs(rounded(offset.x)) + fabs(rounded(offset.y)) < nudge / 2, exactly(nudge), offset.x);

    int octave = octave_of(greatest(size_of(complex_rounded(offset))));
    coarse1 shrink = power_of_two(-octave);
    // The margin keeps in the orbits near -2, whose |z| is below a radius of 2 by less than the arithmetic can show.
    real radius = spread(grid->escape_norm);
    real escape_norm = sum(radius, scaled(radius, PAIRS ? 0x1p-44f : 0x1p-50f));
    return (Scene){points, skips, complex_scaled(offset, shrink), grid->pixel * shrink, grid->exponent + octave, escape_norm};
}

// Which samples lie outside the radius from the start. Where the circle runs through the rounded reference point,
// as a radius of 2 does at the tip, the small terms decide.
INLINE mask begins_outside(const Scene *scene, global const Grid *grid, const Reference *reference, Complex origin,
                           Complex point)
{
    real radius = spread(grid->escape_norm);
    mask on_circle = !(below(norm(origin), radius) | below(radius, norm(origin)));
    Complex residue = {spread(reference->residue[0]), spread(reference->residue[1])};
    residue = complex_scaled(residue, power_of_two(reference->residue_exponent - scene->exponent));
    CoarseComplex off = complex_rounded(complex_sum(scene->offset, residue)), at = complex_rounded(origin);
    mask outward = at.x * off.x + at.y * off.y >= 0;
    return on_circle ? outward : !below(norm(point), radius);
}

INLINE void begin(Swarm *swarm, const Scene *scene, global const Grid *grid, const Reference *reference, ints present)
{
    Complex origin = value_at(scene->points + (JULIA ? reference->start : 1), 0);
    Complex point = complex_scaled_plus(scene->offset, power_of_two(scene->exponent), origin);
    mask outside = begins_outside(scene, grid, reference, origin, point);
    *swarm = (Swarm){.exponent = scene->exponent, .watch.anchor_exponent = NO_ANCHOR};
    swarm->index = present ? (to_ints(outside) ? ESCAPED : (ints)reference->start) : HANDED_ON;
    if (JULIA) {
        Pass pass = {to_mask(swarm->index >= 0), scene->offset, {scene->pixel, 0}, scene->exponent};
        pass.first = pass.index = reference->start, pass.end = reference->end;
        swarm->delta = complex_either(outside, point, pass.delta);
        swarm->derivative = pass.derivative;
        Place place = roomy_place(scene, &pass);
        rebase(swarm, &pass, astray(place), place);
    } else {
        swarm->taken = to_ints(outside) ? (uints)1 : 0;
    }
}

// A pass for the runnable sample with the smallest delta, and those like it. The deepest go first so that they catch
// up with the rest, which wait at shallower minibrots.
INLINE Pass next_pass(const Swarm *swarm, const Reference *reference, ints runnable, uint limit)
{
    ints octave = runnable ? octave_of(size_of(complex_rounded(swarm->delta))) + swarm->exponent : FAR_ABOVE;
    int least = -greatest(-octave), index = greatest(octave == least ? swarm->index : 0);
    int spread = index ? SPREAD : min(SPREAD / POWER, 3 - min(least, 0) / 2);
    ints lanes = (swarm->index == index) & (octave <= least + spread);
    int exponent = greatest(lanes ? octave : -FAR_ABOVE), end = index > reference->home_end ? reference->end : reference->home_end;
    coarse rescale = to_coarse(powers_of_two(swarm->exponent - exponent));
    uint left = greatest(lanes ? WIDE(as_int)(min(limit - swarm->taken, (uint)(end - index))) : 0);
    return (Pass){
        to_mask(lanes), complex_scaled(swarm->delta, rescale), coarse_scaled(swarm->derivative, rescale), exponent,
        .first = index, .index = index, .stop = index + left, .end = end,
        .most_steps = PASS_STEPS - swarm->clock % PASS_STEPS,
    };
}

// Runs passes until every sample is decided or at the limit, or the clock comes to `until`.
INLINE void run(Swarm *swarm, const Scene *scene, global const Grid *grid, const Reference *reference, uint limit, uint until)
{
    // A relative error e in delta is a move of e times the distance to the reference, or to its nucleus after a
    // rebase at the orbit's end. Each skip may move a sample by 2^-13 pixel, so the 64 of a pass keep within 1/100.
    float log_pixel = rough_log2(as_int((float)scene->pixel)) + scene->exponent, offset = scene->exponent + 1.5f;
    float error = -13 - fmax(offset - log_pixel, clamp(reference->nucleus - log_pixel, 7.0f, (float)FARTHEST));
    float headroom = (sqrt((float)rounded1(grid->escape_norm)) / reference->peak - 1 - 0x1p-20f) / 16;
    headroom = headroom > 0 ? rough_log2(as_int(headroom)) : -INFINITY;

    for (;;) {
        ints runnable = (swarm->index >= 0) & (swarm->taken < limit);
        if (!some_of(runnable) || swarm->clock >= until) return;
        Pass pass = next_pass(swarm, reference, runnable, limit);
        // A pass that takes up where another left off adds to its errors, so it gets a smaller share.
        float share = pass.index ? rough_log2(as_int(1.0f + swarm->clock / PASS_STEPS)) : 0;
        pass.tolerance = tolerance_for(error - share, offset, headroom);
        ints rebased = pass.index ? 0 : to_ints(pass.lanes), sizes = size_of(complex_rounded(swarm->delta));
        bool long_capped = reference->capped && swarm->clock >= PASS_STEPS;
        if (time_to_watch(&swarm->marks, rebased, sizes, swarm->exponent, swarm->clock, long_capped))
            swarm->watch.anchor_exponent = NO_ANCHOR;
        uint watched = sub_sat(swarm->marks.until, swarm->clock);
        if (watched) pass.most_steps = min(pass.most_steps, watched);
        // Samples that follow a capped orbit into its cycle would skip to any limit before the clock had moved.
        pass.watching = watched || reference->capped;

        while (under_way(&pass)) {
            int before = pass.index;
            advance(swarm, scene, &pass, !watched);
            if (reference->capped && !watched && clz(pass.index) != clz(before)) forget(&swarm->watch, to_ints(pass.lanes));
        }
        if (some(pass.lanes)) drop_out(swarm, &pass, pass.lanes, pass.delta, pass.derivative, pass.exponent, pass.index);
        swarm->clock += pass.steps;
    }
}

INLINE Finish finish_swarm(const Swarm *swarm, const Scene *scene, global const Grid *grid)
{
    Complex c = value_at(scene->points + 1, 0);
    if (!JULIA) c = complex_scaled_plus(scene->offset, power_of_two(scene->exponent), c);
    coarse seed = JULIA ? 0 : scene->pixel * to_coarse(powers_of_two(scene->exponent - swarm->exponent));
    Escape escape = last_step(complex_rounded(swarm->delta), complex_rounded(c), swarm->derivative, seed);
    if (JULIA) { // a sample that began outside has no last step
        ints moved = swarm->taken > 0;
        escape.z = coarse_either(to_mask(moved), escape.z, complex_rounded(swarm->delta));
        escape.derivative = coarse_either(to_mask(moved), escape.derivative, swarm->derivative);
        escape.z_scale = moved ? escape.z_scale : 0;
        escape.derivative_scale = moved ? escape.derivative_scale : 0;
    }
    escape.derivative_scale += to_floats(swarm->exponent);
    return finish(escape, grid);
}

kernel void iterate(global Piece *pieces, global ulong *memory, global const Point *points, global const Skip *skips,
                    Reference reference)
{
    global Piece *piece = pieces + get_global_id(2);
    global const Grid *grid = &piece->grid;
    int left = get_global_id(0) * BLOCK_COLUMNS, top = get_global_id(1) * BLOCK_ROWS;
    if (left >= grid->columns || top >= grid->rows) return;
    ints columns = left + lane_numbers() % BLOCK_COLUMNS, rows = top + lane_numbers() / BLOCK_COLUMNS;
    ints present = (columns < (int)grid->columns) & (rows < (int)grid->rows);
    int sample[LANES];
    store_lanes(present ? rows * (int)grid->columns + columns : top * (int)grid->columns + left, sample);

    global Outcome *outcomes = place_of(Outcome, memory, piece->slice.outcomes);
    uint blocks_across = (grid->columns + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
    global SavedSwarm *saved = place_of(SavedSwarm, memory, piece->slice.states) + get_global_id(1) * blocks_across + get_global_id(0);
    Scene scene = scene_of(grid, columns, rows, points, skips);
    Swarm swarm;
    if (piece->slice.resumed) {
        bool unfinished = false;
        for (int lane = 0; lane < LANES; lane++) unfinished |= outcomes[sample[lane]].count == UNFINISHED;
        if (!unfinished) return;
        swarm = *saved;
    } else {
        begin(&swarm, &scene, grid, &reference, present);
    }

    uints executed_before = swarm.executed;
    uint limit = piece->slice.limit + !JULIA;
    run(&swarm, &scene, grid, &reference, limit, add_sat(swarm.clock / PASS_STEPS * PASS_STEPS, piece->slice.steps));

    Finish result = finish_swarm(&swarm, &scene, grid);
    ints done = swarm.index == ESCAPED ? swarm.taken < limit : swarm.index < 0; // a later limit may admit the rest
    int index[LANES], decided[LANES], normal[LANES];
    store_lanes(done, decided);
    uint taken[LANES], executed[LANES], before[LANES], unfinished = 0, running = 0, longest = 0;
    float fraction[LANES], log_distance[LANES];
    store_lanes(swarm.index, index), store_lanes(swarm.taken, taken);
    store_lanes(swarm.executed, executed), store_lanes(executed_before, before);
    store_lanes(result.fraction, fraction), store_lanes(result.log_distance, log_distance), store_lanes(result.normal, normal);
    ulong steps = 0;
    for (int lane = 0; lane < LANES; lane++) {
        if (index[lane] == HANDED_ON) continue;
        steps += executed[lane] - before[lane];
        uint count = !decided[lane] ? UNFINISHED : index[lane] == TRAPPED ? INSIDE : taken[lane] - !JULIA;
        outcomes[sample[lane]] = (Outcome){count, fraction[lane]};
        if (DERIVATIVE) place_of(Slope, memory, piece->slice.slopes)[sample[lane]] = (Slope){log_distance[lane], normal[lane]};
        if (!decided[lane]) unfinished++, running += taken[lane] < limit, longest = max(longest, executed[lane]);
    }
    if (unfinished) {
        swarm.index = done ? HANDED_ON : swarm.index;
        *saved = swarm;
    }
    report(piece, unfinished, running, steps, longest);
}
