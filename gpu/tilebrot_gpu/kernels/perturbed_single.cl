// The perturbed loop for GPUs: a work-item follows one sample as its difference from a reference orbit.
//
// A sample is rebased on the spot, so that no work-item of a warp waits for the others' laps to end. It moves with no
// exponents while it can, and leaves whatever is tiny or rare to a stride.
#include "perturbed_sample.h"

// A sample in memory. The watch stays there throughout, since few strides need it and registers are scarce.
typedef struct {
    Sample sample;
    Watch watch;
} State;

typedef char state_fits[sizeof(State) <= STATE_BYTES ? 1 : -1];

// Rebases a sample that has gone astray or run out of orbit.
INLINE void keep_on_orbit(Sample *sample, const Scene *scene, Place place)
{
    Track *track = &sample->track;
    if (track->index != end_from(scene, track->index) && !astray(place)) return;
    *track = rebased(track, place);
    age_marks(&sample->marks, sample->clock);
    if (begins_to_cycle(sample, delta_level(track), track->exponent)) sample->anchored = false;
    *track = normalised(*track);
}

// The Mandelbrot set's samples begin a step early, at 0. A Julia set's may have escaped or gone astray already.
INLINE Sample begin(const Scene *scene)
{
    Sample sample = {.track = {.exponent = scene->offset.exponent, .index = scene->reference.start}};
    if (!JULIA) return sample;
    sample.track.delta = scene->offset.dc;
    sample.track.derivative.x = scene->offset.pixel;
    Place place = roomy_place(scene, &sample.track);
    Complex z = plain_z(place);
    if (outside(scene, &sample.track, true, z)) sample.track.delta = z, sample.track.index = ESCAPED;
    else keep_on_orbit(&sample, scene, place);
    return sample;
}

// Takes the longest skip that holds, or else one step. Returns the skip, or null.
INLINE global const Skip *take_stride(Sample *sample, global Watch *kept, const Scene *scene, Tolerance tolerance)
{
    // Samples that follow a capped orbit into its cycle are never rebased, and would skip to any limit before the
    // clock had moved. So there every skip is watched, from a new anchor each time the index doubles.
    const bool suspect = seems_to_cycle(sample), watched = suspect || scene->reference.capped;
    Track *track = &sample->track;
    const Track last = *track;
    const Opening opening = opening_of(scene, &last, true, tolerance);
    const Stride stride = stride_from(scene, &last, &opening, tolerance, watched);
    *track = after_stride(&last, &opening, stride);
    if (watched) {
        Watch watch = {.anchor_exponent = NO_ANCHOR};
        if (sample->anchored) watch = *kept;
        if (watch_stride(&watch, true, &opening, &stride)) {
            track->index = TRAPPED;
            return 0;
        }
        *kept = watch;
    }
    sample->anchored = watched && (suspect || clz(track->index) == clz(last.index));
    sample->taken += steps_of(&opening), sample->clock++;

    // No sample escapes in a skip.
    if (opening.skip && close_to_orbit(scene, track) && track->index != end_from(scene, track->index))
        return opening.skip;
    Place to = roomy_place(scene, track);
    if (!opening.skip && outside(scene, track, true, plain_z(to)))
        *track = (Track){plain_z(opening.from), last.derivative, last.exponent, ESCAPED};
    else keep_on_orbit(sample, scene, to);
    return opening.skip;
}

// A stride, and then whichever of the quick ways suits where that has left the sample. Those cannot be watched.
INLINE void advance(Sample *sample, global Watch *watch, const Scene *scene, Tolerance tolerance, Stop stop)
{
    const Track *track = &sample->track;
    global const Skip *skip = take_stride(sample, watch, scene, tolerance);
    if (track->index < 0 || seems_to_cycle(sample) || (skip && scene->reference.capped)) return;
    if (!JULIA && skip && skip->steps == scene->reference.home_end) {
        run_laps(sample, scene, skip, tolerance, stop);
        if (seems_to_cycle(sample)) return;
    }
    if (track->exponent <= (track->index ? PLAIN_FLOOR : PLAIN_FLOOR / POWER)) return;
    sample->anchored = false;
    run_plainly(sample, scene, tolerance, stop);
}

// Runs until the sample is decided or has taken `limit` steps, or the clock has moved on by `steps`.
INLINE void run(Sample *sample, global Watch *watch, const Scene *scene, uint limit, uint steps)
{
    Stop spell = {sample->clock / STEPS_A_SPELL * STEPS_A_SPELL, limit};
    for (uint last = spell.clock + steps; spell.clock != last && sample->track.index >= 0 && sample->taken < limit;) {
        const Tolerance tolerance = tolerance_after(scene, spell.clock);
        age_marks(&sample->marks, sample->clock);
        if (scene->reference.capped && spell.clock && time_to_watch(&sample->marks, false, 0, sample->clock, true))
            sample->anchored = false;
        spell.clock += STEPS_A_SPELL;
        while (sample->track.index >= 0 && before(sample, spell)) advance(sample, watch, scene, tolerance, spell);
    }
}

KERNEL_BODY void iterate_sample(global Piece *piece, global ulong *memory, global const Point *points,
                                global const Skip *skips, global const Edge *edges, Reference reference, uint column,
                                uint row)
{
    global const Grid *grid = &piece->grid;
    if (column >= grid->columns || row >= grid->rows) return;
    const uint number = row * grid->columns + column;
    global Outcome *outcome = place_of(Outcome, memory, piece->slice.outcomes) + number;
    global State *saved = place_of(State, memory, piece->slice.states) + number;
    if (piece->slice.resumed && outcome->count != UNFINISHED) return;

    const Scene scene = scene_of(grid, column, row, points, skips, edges, reference);
    Sample sample;
    if (piece->slice.resumed) sample = saved->sample;
    else sample = begin(&scene);
    const uint began = sample.clock, limit = piece->slice.limit + !JULIA;
    run(&sample, &saved->watch, &scene, limit, piece->slice.steps);
    if (!DERIVATIVE) sample.track.derivative = (CoarseComplex){0, 0}; // so that the compiler drops all work on it

    // A skip may carry a sample past the limit and to its escape, which is held back until the limit is raised.
    const Track *track = &sample.track;
    const bool escaped = track->index == ESCAPED && sample.taken < limit;
    const bool unfinished = !escaped && track->index != TRAPPED;
    if (escaped) {
        Finish result = finish_escape(&scene, grid, track->delta, track->derivative, track->exponent, sample.taken);
        *outcome = (Outcome){sample.taken - !JULIA, result.fraction};
        global Slope *slopes = place_of(Slope, memory, piece->slice.slopes);
        if (DERIVATIVE) slopes[number] = (Slope){result.log_distance, result.normal};
    } else {
        *outcome = (Outcome){unfinished ? UNFINISHED : INSIDE, 0};
        if (unfinished) saved->sample = sample;
    }
    report(piece, unfinished, unfinished && sample.taken < limit, sample.clock - began, sample.clock);
}

kernel void iterate(global Piece *pieces, global ulong *memory, global const Point *restrict points,
                    global const Skip *restrict skips, global const Edge *restrict edges, Reference reference)
{
    iterate_sample(this_piece(pieces), memory, points, skips, edges, reference,
                   get_global_id(0), get_global_id(1));
}
