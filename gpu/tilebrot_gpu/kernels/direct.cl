// The direct loop: the formula on the samples' own points.
//
// A work-item owns a block of samples (one, on a GPU) and keeps those still running packed in a swarm. They advance
// together, BURST unchecked cycles at a time and GROUPS vectors at once, which hides the latency of the arithmetic.
// One that has escaped is set aside as it was before the burst, to be replayed with checks, and the last of the swarm
// takes its place. So lanes stay full however ragged the counts are.
#include "direct_swarm.h"

typedef struct {
    real1 x, y, mark_x, mark_y;
#if DERIVATIVE
    part1 derivative[PARTS];
#endif
} State;

typedef struct {
    global const Grid *grid;
    global Outcome *outcomes;
    global Slope *slopes;
    global State *states;
    coarse1 tolerance;
    uint count; // iterations that the swarm has behind it
    ulong steps;
} Run;

// Long orbits take two bursts between checks, since replaying is then a small part of their cost.
INLINE int bursts_a_check(const Run *run) { return run->count >= 256 * PHASES ? 2 : 1; }

INLINE void advance(Orbit *orbit, const Complex *c, const int cycles, global const Grid *grid)
{
    const int stride = FOLDED || DERIVATIVE || MAY_RETURN || cycles == 1 ? 1 : 2;
    UNROLLED for (int cycle = 0; cycle < cycles; cycle += stride)
        EACH_GROUP orbit[group] = advanced(orbit[group], c[group], stride, grid);
}

// Stores the first `lanes` lanes at their samples.
INLINE void hand_on(Finish result, ints counts, const uint *samples, int lanes, global Outcome *outcomes,
                    global Slope *slopes)
{
    int count[LANES], normal[LANES];
    float fraction[LANES], log_distance[LANES];
    store_lanes(counts, count);
    store_lanes(result.fraction, fraction);
    store_lanes(result.log_distance, log_distance);
    store_lanes(result.normal, normal);
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        if (lane >= lanes) break;
        outcomes[samples[lane]] = (Outcome){count[lane], fraction[lane]};
        if (DERIVATIVE) slopes[samples[lane]] = (Slope){log_distance[lane], normal[lane]};
    }
}

// Finds by bisection the cycle of their last burst in which the escapees left, and hands them on.
static void replay(Escapees *escapees, Run *run)
{
    LOAD_ORBITS(escapees, 0)
    mask began_within[GROUPS], steps[GROUPS];
    EACH_GROUP {
        began_within[group] = within_radius(orbit[group].z, run->grid);
        steps[group] = began_within[group] & 1;
    }
    UNROLLED for (int halvings = 0; BURST >> halvings; halvings++) {
        if (!halvings && bursts_a_check(run) == 1) continue;
        Orbit ahead[GROUPS];
        EACH_GROUP ahead[group] = orbit[group];
        advance(ahead, c, BURST >> halvings, run->grid);
        EACH_GROUP {
            mask stays = within_radius(ahead[group].z, run->grid) & began_within[group];
            orbit[group] = orbit_either(stays, ahead[group], orbit[group]);
            steps[group] += stays ? (mask)((BURST >> halvings) * PHASES) : 0;
        }
    }
    EACH_GROUP {
        int first = SLOT(group * LANES);
        ints counts = load_lanes(escapees->count + first) + to_ints(steps[group]);
        Finish result = escape_of(orbit[group], c[group], began_within[group], &counts, run->grid);
        hand_on(result, counts, escapees->sample + first, escapees->size - first, run->outcomes, run->slopes);
    }
    escapees->size = 0;
}

INLINE void set_aside(Swarm *swarm, uint lanes, int first, Escapees *escapees, Run *run)
{
    for (; lanes; lanes ^= highest_bit(lanes)) {
        copy_orbit(swarm, first + highest_lane(lanes), escapees, escapees->size);
        escapees->count[SLOT(escapees->size)] = run->count;
        // A GPU replays after the loop, when its neighbours in the warp are ready to as well.
        if (++escapees->size == WIDTH && BLOCK != 1) replay(escapees, run);
    }
}

INLINE void settle_inside(Swarm *swarm, uint lanes, int first, Run *run)
{
    for (; lanes; lanes ^= highest_bit(lanes))
        run->outcomes[swarm->sample[SLOT(first + highest_lane(lanes))]] = (Outcome){INSIDE, 0};
}

// Where the picture is smooth, WIDTH neighbours escape in the same burst, and can be copied as vectors.
INLINE void leave_together(Swarm *swarm, int first, Run *run)
{
    Escapees all;
    UNROLLED for (int lane = 0; lane < WIDTH; lane++) {
        copy_orbit(swarm, first + lane, &all, lane);
        all.count[lane] = run->count;
    }
    all.size = WIDTH;
    replay(&all, run);
    int behind = min(swarm->size - first - WIDTH, WIDTH);
    for (int lane = 0; lane < behind; lane++) move_sample(swarm, swarm->size - behind + lane, first + lane);
    swarm->size -= WIDTH;
}

INLINE mask in_cardioid_or_bulb(Complex c)
{
    if (POWER != 2 || JULIA || FOLDED) return 0;
    Complex from_cusp = {sum(c.x, exactly(-0.25f)), c.y}, from_bulb = {sum(c.x, exactly(1)), c.y};
    real q = norm(from_cusp);
    return below(product(q, sum(q, from_cusp.x)), scaled(product(c.y, c.y), 0.25f))
         | below(norm(from_bulb), exactly(0.0625f));
}

// Adds up to LANES neighbouring samples to the swarm, as they begin or as the last launch left them.
INLINE void enlist(Swarm *swarm, uint column, uint row, bool resumed, Escapees *escapees, Run *run)
{
    global const Grid *grid = run->grid;
    int first = swarm->size, lanes = min((int)(grid->columns - column), LANES);
    uint sample = row * grid->columns + column, present = lowest_bits(lanes), gone = 0;
    if (resumed) {
        for (int lane = 0; lane < lanes; lane++) gone |= (run->outcomes[sample + lane].count != UNFINISHED) << lane;
        if (gone == present) return;
    }
    Complex point = sample_points(grid, (int)column + lane_numbers(), row);
    Complex c = JULIA ? complex_spread(grid->julia) : point;
    store_real(c.x, swarm->c_x + SLOT(first));
    store_real(c.y, swarm->c_y + SLOT(first));
    store_lanes((int)sample + lane_numbers(), (int *)swarm->sample + SLOT(first));
    swarm->size += lanes;
    if (resumed) {
        for (uint left = present & ~gone; left; left ^= highest_bit(left)) {
            int lane = highest_lane(left), place = SLOT(first + lane);
            State state = run->states[sample + lane];
            swarm->x[place] = state.x, swarm->mark_x[place] = state.mark_x;
            swarm->y[place] = state.y, swarm->mark_y[place] = state.mark_y;
#if DERIVATIVE
            EACH_PART swarm->derivative[each_part][place] = state.derivative[each_part];
#endif
            run->count = as_uint(run->outcomes[sample + lane].fraction);
        }
    } else {
        put(swarm, first, first_orbit(point, grid));
        store_real(point.x, swarm->mark_x + SLOT(first));
        store_real(point.y, swarm->mark_y + SLOT(first));
        uint outside = present & ~lane_bits(within_radius(point, grid));
        uint inside = present & lane_bits(in_cardioid_or_bulb(point));
        set_aside(swarm, outside, first, escapees, run);
        settle_inside(swarm, inside, first, run);
        gone = outside | inside;
    }
    drop(swarm, gone, first);
}

// One burst for the WIDTH samples from `first` on.
INLINE void burst(Swarm *swarm, int first, Escapees *escapees, Run *run)
{
    LOAD_ORBITS(swarm, first)
    // Mesa's compiler aborts on a do-while loop after this pragma.
    _Pragma("unroll 1") for (int left = bursts_a_check(run); left; left--) advance(orbit, c, BURST, run->grid);
    mask within_flags = 0, returned_flags = 0;
    EACH_GROUP {
        real from_mark = difference(orbit[group].z.x, load_real(swarm->mark_x + SLOT(first + group * LANES)));
        within_flags |= lane_flags(within_radius(orbit[group].z, run->grid), group * LANES);
        returned_flags |= lane_flags(fabs(rounded(from_mark)) < run->tolerance, group * LANES);
    }
    uint within = merged_flags(within_flags), returned = merged_flags(returned_flags);
    uint present = lowest_bits(min(swarm->size - first, WIDTH)), escaped = present & ~within, inside = 0;
    if (BLOCK != 1 && escaped == lowest_bits(WIDTH)) {
        leave_together(swarm, first, run);
        return;
    }
    set_aside(swarm, escaped, first, escapees, run);
    EACH_GROUP put(swarm, first + group * LANES, orbit[group]);
    for (returned &= present & within; returned; returned ^= highest_bit(returned)) {
        int index = SLOT(first + highest_lane(returned));
        if (fabs(gap(swarm->y[index], swarm->mark_y[index])) < run->tolerance) inside |= highest_bit(returned);
    }
    settle_inside(swarm, inside, first, run);
    drop(swarm, escaped | inside, first);
}

INLINE void suspend(const Swarm *swarm, Run *run)
{
    for (int each = 0; each < swarm->size; each++) {
        int index = SLOT(each);
        run->outcomes[swarm->sample[index]] = (Outcome){UNFINISHED, as_float(run->count)};
        State state = {swarm->x[index], swarm->y[index], swarm->mark_x[index], swarm->mark_y[index]};
#if DERIVATIVE
        EACH_PART state.derivative[each_part] = swarm->derivative[each_part][index];
#endif
        run->states[swarm->sample[index]] = state;
    }
}

KERNEL_BODY void iterate_block(global Piece *piece, global ulong *memory, uint block_column, uint block_row)
{
    global const Grid *grid = &piece->grid;
    // A block's rows are dealt out from all over the piece, so that blocks cost about the same.
    uint left = block_column * BLOCK_COLUMNS, row_step = (grid->rows + BLOCK_ROWS - 1) / BLOCK_ROWS;
    if (left >= grid->columns || block_row >= row_step) return;

    Run run = {
        grid,
        place_of(Outcome, memory, piece->slice.outcomes),
        place_of(Slope, memory, piece->slice.slopes),
        place_of(State, memory, piece->slice.states),
        // A return this close is exact for some c within a thousandth of a pixel. The cap keeps out the slow channels
        // beside cusps, where an orbit creeps for millions of steps; in a Julia set no move of the point would help.
        fmin(grid->pixel / 1024, JULIA ? (PAIRS ? 1e-13f : 1e-14f) : 1e-12f),
        0,
        0,
    };
    Swarm swarm;
    Escapees escapees = {0};
    swarm.size = 0;
    for (int line = 0; line < BLOCK_ROWS; line++) {
        uint row = block_row + line * row_step;
        if (row >= grid->rows) break;
        for (int across = 0; across < BLOCK_COLUMNS && left + across < grid->columns; across += LANES)
            enlist(&swarm, left + across, row, piece->slice.resumed, &escapees, &run);
    }

    uint limit = piece->slice.limit, until = min(limit, run.count + piece->slice.steps);
    while (swarm.size && run.count < until) {
        uint steps = bursts_a_check(&run) * BURST * PHASES;
        run.steps += swarm.size * steps;
        // Backwards, so that whichever sample fills a gap has had its burst.
        for (int first = SLOT((swarm.size - 1) / WIDTH * WIDTH); first >= 0; first -= WIDTH)
            burst(&swarm, first, &escapees, &run);
        run.count += steps;
        if (popcount(run.count / PHASES) == 1) move_marks(&swarm);
    }
    if (escapees.size) replay(&escapees, &run);
    suspend(&swarm, &run);
    report(piece, swarm.size, run.count < limit ? swarm.size : 0, run.steps, run.count);
}

kernel void iterate(global Piece *pieces, global ulong *memory)
{
#if ON_CPU
    // PoCL gives each thread a long run of work-groups, so neighbours take different pieces, which evens out the runs.
    uint across = get_global_size(0), down = get_global_size(1), count = get_global_size(2);
    uint first = get_global_offset(2);
    uint item = ((get_global_id(2) - first) * down + get_global_id(1)) * across + get_global_id(0);
    uint block = item / count;
    iterate_block(pieces + first + item % count, memory, block % across, block / across);
#else
    iterate_block(this_piece(pieces), memory, get_global_id(0), get_global_id(1));
#endif
}
