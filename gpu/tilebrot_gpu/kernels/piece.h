// The table that every launch reads: one Piece for each get_global_id(2). protocol/piece_structs.py fills it in.
#pragma once
#include "complex.h"

// Where a piece's samples lie. In the perturbed loop `centre` is measured from the reference, and all lengths
// in the picture are in units of 2^exponent.
typedef struct {
    real1 centre[2], right[2], down[2];
    real1 unit_right[2], unit_up[2]; // the moves of one pixel by which distances are measured
    real1 julia[2];
    real1 escape_norm;             // the escape radius, squared
    float first_column, first_row; // of the first sample, counted from the centre
    float pixel;                   // the shortest that a move of one pixel can be
    int exponent;
    uint columns, rows;
} Grid;

// How outcomes become elements; see shade.cl.
typedef struct {
    ulong inside, undecided; // the elements for a point that does not escape: shown to be inside, or not
    ulong frequency;         // for a period: cycles an iteration, in units of 2^-64
    float cycles_an_iteration;
    uint phase;              // in units of 2^-32 cycles
    float shading_strength;
    float light[2];  // the direction in the picture that relief is lit from
    uchar value, floating, mapping, shading, antialias;
} Paint;

// How elements become a band of output; see pack.cl.
typedef struct {
    ulong constant_element[4];
    uint matrices, rows, columns; // of the band
    uint row_bytes;
    uint source_rows, source_columns;
    int top, left; // where the source lies in the band; the rest is border
    uchar element_bytes, replicate;
    uchar channels;  // of a band that is to be deflated, or 0
    uchar scanlines; // whether its rows are PNG's or TIFF's
} Frame;

// What this launch is to do, and where. Places in `memory` are counted in units of 8 bytes.
typedef struct {
    uint outcomes, slopes, states, elements;
    uint band;      // in bytes, in the buffer of bands
    uint palette;   // which of the buffer of palettes
    uint limit;     // iterations, in all. A later launch may raise it
    uint steps;     // the most that a sample may execute in this launch: a multiple of 64
    uint tolerated; // the piece is shaded if it has no more unfinished samples than this
    ushort resumed; // whether outcomes and states hold an earlier launch's work
    ushort counted; // whether the tally needs steps
} Slice;

// What the launch found. The host sends zeros.
typedef struct {
    uint unfinished;            // samples that have neither escaped nor been shown to be inside
    uint running;               // those of them that have not reached the limit
    uint steps, thousands;      // executed in this launch by all samples: this many, and so many thousands
    uint longest;               // the most that an unfinished sample has executed, in all launches
    uint undecided_pixels;
    uint stream_start, stream_bytes; // of a deflated band
    uint streams_taken;              // in the table's first piece: the bytes of all the round's streams
    uint unused;                     // Python packs a Piece part by part, so each part fills whole 8-byte words
} Tally;

typedef struct {
    Grid grid;
    Paint paint;
    Frame frame;
    Slice slice;
    Tally tally;
} Piece;

// What the loops hand on for each sample, row by row.
#define UNFINISHED 0xFFFFFFFFu
#define INSIDE 0xFFFFFFFEu

typedef struct __attribute__((aligned(8))) {
    uint count;     // or UNFINISHED, or INSIDE
    float fraction; // smooth - count
} Outcome;

// Only with -DDERIVATIVE=1, and only for samples that escape.
typedef struct __attribute__((aligned(8))) {
    float log_distance; // log2 of the distance in pixels
    int normal;         // the unit vector away from the set, rightward and upward, as signed 16-bit fractions
} Slope;

#define place_of(type, memory, start) ((global type *)((memory) + (start)))

// By its group, which is one piece deep. A compiler can then see that all of a warp has the same one.
INLINE global Piece *this_piece(global Piece *pieces) { return pieces + get_global_offset(2) + get_group_id(2); }

// The offset is summed first, so that the centre's large value is rounded only once.
INLINE Complex sample_points(global const Grid *grid, ints columns, ints rows)
{
    real across = exactly(to_coarse(grid->first_column + to_floats(columns)));
    real down = exactly(to_coarse(grid->first_row + to_floats(rows)));
    Complex right = complex_spread(grid->right), downward = complex_spread(grid->down);
    Complex offset = {
        product_plus(across, right.x, product(down, downward.x)),
        product_plus(across, right.y, product(down, downward.y)),
    };
    return complex_sum(complex_spread(grid->centre), offset);
}

// Adds one work-item's share to the tally.
INLINE void report(global Piece *piece, uint unfinished, uint running, ulong steps, uint longest)
{
    global Tally *tally = &piece->tally;
    if (unfinished) atomic_add(&tally->unfinished, unfinished);
    if (running) atomic_add(&tally->running, running);
    if (!piece->slice.counted) return;
    if (unfinished) atomic_max(&tally->longest, longest);
    // Two sums that cannot overflow need no carry. So no result is read, and a GPU adds up each warp's shares first.
    if (steps) atomic_add(&tally->steps, (uint)(steps % 1000));
    if (steps >= 1000) atomic_add(&tally->thousands, (uint)(steps / 1000));
}

INLINE bool ready_to_shade(global const Piece *piece)
{
    return !piece->tally.running && piece->tally.unfinished <= piece->slice.tolerated;
}
