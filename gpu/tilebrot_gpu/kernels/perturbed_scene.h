// What stays fixed while a work-item of the perturbed loop runs: the reference, and where its samples lie from that.
#pragma once
#include "differences.h"
#include "piece.h"
#include "skip.h"

// The points are those of the orbit of 0 and then, for a Julia set, those of the orbit that samples start on.
typedef struct {
    int edges;                // how many there are, in order of their indices
    int home_end, start, end; // indices
    int capped;               // whether an orbit neither escapes nor returns to 0
    float peak;               // the largest |Z| or |C| that a skip passes
    float nucleus;            // log2 of the distance to the point for which a periodic orbit would end on 0
} Reference;

#define STEPS_A_SPELL 64 // tolerances change, and launches end, only when the clock comes to a multiple of this

typedef struct {
    global const Point *points;
    global const Skip *skips;
    global const Edge *edges;
    Reference reference;
    Offset offset; // from the reference point
    real escape_norm;
    float error, headroom; // see tolerance_for
} Scene;

INLINE Complex offsets_of(global const Grid *grid, ints columns, ints rows)
{
    Complex offset = sample_points(grid, columns, rows);
    // A delta of 0 has no exponent to lend its derivative, so a sample on the reference moves 1/4096 of a pixel.
    coarse1 nudge = grid->pixel / 4096;
    offset.x = either(fabs(rounded(offset.x)) + fabs(rounded(offset.y)) < nudge / 2, exactly(nudge), offset.x);
    return offset;
}

INLINE Scene scene_of(global const Grid *grid, ints columns, ints rows, global const Point *points,
                      global const Skip *skips, global const Edge *edges, Reference reference)
{
    Complex offset = offsets_of(grid, columns, rows);
    int octave = octave_of(greatest(size_of(complex_rounded(offset)))), exponent = grid->exponent + octave;
    coarse1 shrink = power_of_two(-octave);
    Scene scene = {
        points, skips, edges, reference, {complex_scaled(offset, shrink), grid->pixel * shrink, exponent},
        spread(grid->escape_norm),
    };

    scene.error = LOG_SKIP_MOVE - log_lever(grid, exponent + LOG_OFFSET, reference.nucleus);
    scene.headroom = headroom_of(sqrt((float)rounded1(grid->escape_norm)), reference.peak);
    return scene;
}

// For skips from now to the end of the spell. Each spell that adds to the errors of earlier ones gets a smaller share.
INLINE Tolerance tolerance_after(const Scene *scene, uint steps)
{
    float share = rough_log2(as_int(1.0f + steps / STEPS_A_SPELL));
    return tolerance_for(scene->error - share, scene->offset.exponent + LOG_OFFSET, scene->headroom);
}

// The last index of the orbit that this one is on.
INLINE int end_from(const Scene *scene, int index)
{
    return JULIA && index > scene->reference.home_end ? scene->reference.end : scene->reference.home_end;
}
