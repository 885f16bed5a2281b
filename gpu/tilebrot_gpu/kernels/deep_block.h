// A work-item of a deep loop owns a small block of samples, one to a lane. This is how it finds them and hands them on.
#pragma once
#include "differences.h"
#include "finish.h"

#define HANDED_ON (-3) // in place of an index, like ESCAPED and TRAPPED

typedef struct {
    ints columns, rows, samples;
    ints present; // the lanes that lie within the piece
    int number;   // among the piece's blocks
    global Outcome *outcomes;
    global Slope *slopes;
} Block;

// Returns whether the block has any sample left to iterate.
INLINE bool open_block(Block *block, global const Piece *piece, global ulong *memory, int block_column, int block_row)
{
    int width = piece->grid.columns, height = piece->grid.rows;
    int left = block_column * BLOCK_COLUMNS, top = block_row * BLOCK_ROWS;
    if (left >= width || top >= height) return false;
    ints columns = left + lane_numbers() % BLOCK_COLUMNS, rows = top + lane_numbers() / BLOCK_COLUMNS;
    ints present = (columns < width) & (rows < height);
    const ints samples = present ? rows * width + columns : top * width + left;
    *block = (Block){
        columns, rows, samples, present, block_row * ((width + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS) + block_column,
        place_of(Outcome, memory, piece->slice.outcomes), place_of(Slope, memory, piece->slice.slopes),
    };
    if (!piece->slice.resumed) return true;
    bool pending = false;
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        pending |= block->outcomes[lane_of(int, samples, lane)].count == UNFINISHED;
    return pending;
}

// Stores the outcomes of samples that have taken so many steps from z = p, and marks the decided ones in `index`.
// `executed` counts a skip as one step. Returns whether any sample is left.
INLINE bool close_block(const Block *block, global Piece *piece, ints *index, uints taken, const Finish result,
                        uints executed, uints executed_before)
{
    // A skip may carry a sample past the limit and to its escape, which is held back until the limit is raised.
    const ints within_limit = taken < piece->slice.limit, fresh = *index != HANDED_ON, samples = block->samples;
    const ints escaped = (*index == ESCAPED) & within_limit, decided = escaped | (*index == TRAPPED) | !fresh;
    const uints counts = escaped ? taken : decided ? (uints)INSIDE : UNFINISHED;
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        if (!lane_of(int, fresh, lane)) continue;
        int sample = lane_of(int, samples, lane);
        block->outcomes[sample] = (Outcome){lane_of(uint, counts, lane), lane_of(float, result.fraction, lane)};
        Slope slope = {lane_of(float, result.log_distance, lane), lane_of(int, result.normal, lane)};
        if (DERIVATIVE) block->slopes[sample] = slope;
    }
    uint unfinished = total((!decided) & 1), running = total((!decided) & within_limit & 1);
    uint longest = greatest(decided ? 0 : WIDE(as_int)(executed));
    report(piece, unfinished, running, total(WIDE(as_int)(executed - executed_before)), longest);
    *index = decided ? HANDED_ON : *index;
    return unfinished;
}
