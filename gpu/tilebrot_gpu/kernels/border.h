// The one definition of a border: each cell of a band shows the nearest source element, or the constant.
#pragma once
#include "piece.h"

// For one row of a band: the index of the source row that it shows, or that its border repeats.
INLINE uint source_row(const Frame *frame, uint row)
{
    uint matrix = frame->matrices == 1 ? 0 : row / frame->rows;
    int nearest = clamp((int)(row - matrix * frame->rows) - frame->top, 0, (int)frame->source_rows - 1);
    return matrix * frame->source_rows + nearest;
}

INLINE bool row_is_constant(const Frame *frame, uint row)
{
    uint within_matrix = frame->matrices == 1 ? row : row % frame->rows;
    return !frame->replicate && within_matrix - frame->top >= frame->source_rows;
}

#define bordered(type, frame, source, constant_row, column)                                                     \
    ((constant_row) || (!(frame)->replicate && (uint)(column) - (frame)->left >= (frame)->source_columns)       \
         ? *(const type *)(frame)->constant_element                                                             \
         : (source)[clamp((int)(column) - (frame)->left, 0, (int)(frame)->source_columns - 1)])
