// Readies a band of colours for deflate.cl: each pixel becomes its difference from a neighbour, byte by byte.
//
// A PNG row is taken from the row above. A band's first row is taken from its left, so that bands need nothing from
// each other, and so is every row of a TIFF tile.
#pragma once
#include "border.h"
#include "sweep.h"

// SPAN pixels of one row.
typedef struct {
    uint changes; // a bit for each pixel whose difference is not that of the pixel before it, or that begins its row
    uint sum;     // for Adler-32: of the span's bytes,
    uint moment;  // and of each times its place in the span
} Span;

// These lie behind the piece's elements; protocol/streams.py leaves room for them.
typedef struct {
    global uint *differences;
    global Span *spans;
    uint across, count; // spans in a row, and in all
} Filtered;

INLINE Filtered filtered_of(const Frame *frame, global uint *elements)
{
    uint across = (frame->columns + SPAN - 1) / SPAN, count = across * frame->rows;
    global uint *differences = elements + (frame->source_rows * frame->source_columns + SPAN - 1) / SPAN * SPAN;
    return (Filtered){differences, (global Span *)(differences + count * SPAN), across, count};
}

// A GPU's neighbouring work-items take neighbouring spans, and are quickest if they read neighbouring words.
INLINE global uint *difference_at(Filtered filtered, uint span, uint pixel)
{
    return filtered.differences + (ON_CPU ? span * SPAN + pixel : pixel * filtered.count + span);
}

// Four subtractions of bytes in one word: the top bits are set, so that nothing borrows across, and mended after.
#define minus_bytes(a, b) ((((a) | 0x80808080u) - ((b) & 0x7F7F7F7Fu)) ^ (((a) ^ ~(b)) & 0x80808080u))
#define moved_right(first, rest) ((uint16)(first, (rest).s01234567, (rest).s89ab, (rest).scd, (rest).se))

typedef struct {
    global const uint *source;
    bool constant_row;
} Line;

INLINE Line line_of(const Frame *frame, global const uint *elements, uint row)
{
    return (Line){elements + source_row(frame, row) * frame->source_columns, row_is_constant(frame, row)};
}

INLINE uint color_at(const Frame *frame, Line line, int column)
{
    return column < 0 ? 0 : bordered(uint, frame, line.source, line.constant_row, column);
}

INLINE uint16 colors_from(const Frame *frame, Line line, int column)
{
    int first = column - frame->left;
    if (!line.constant_row && first >= 0 && first + 16 <= (int)frame->source_columns) {
        global const uint *from = line.source + first;
        if (ON_CPU || (size_t)from % sizeof(uint4)) return vload16(0, from);
        global const uint4 *fours = (global const uint4 *)from; // known to be aligned, so a GPU reads four at once
        return (uint16)(fours[0], fours[1], fours[2], fours[3]);
    }
    uint colors[16];
    UNROLLED for (int each = 0; each < 16; each++) colors[each] = color_at(frame, line, column + each);
    return vload16(0, colors);
}

INLINE void filter_span(const Frame *frame, global const uint *elements, Filtered filtered, uint row, uint span)
{
    const uint16 lanes = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    bool from_above = frame->scanlines && row;
    Line line = line_of(frame, elements, row), above = line_of(frame, elements, row - from_above);
    int start = span * SPAN;
    uint index = row * filtered.across + span, kept = lowest_bits(8 * frame->channels);
    uint left = color_at(frame, line, start - 1), predicted = color_at(frame, above, start - (from_above ? 1 : 2));
    uint last = minus_bytes(left, predicted) & kept;
    uint16 changes = 0, sums = 0, moments = 0;
    UNROLLED for (uint first = 0; first < SPAN; first += 16) {
        uint16 colors = colors_from(frame, line, start + first), neighbours = moved_right(left, colors);
        if (from_above) neighbours = colors_from(frame, above, start + first);
        uint16 present = as_uint16(start + first + lanes < frame->columns);
        uint16 differences = minus_bytes(colors, neighbours) & kept & present;
        if (ON_CPU) vstore16(differences, 0, difference_at(filtered, index, first));
        else UNROLLED for (uint lane = 0; lane < 16; lane++)
            *difference_at(filtered, index, first + lane) = lane_of(uint, differences, lane);
        changes |= as_uint16(differences != moved_right(last, differences)) & present & (uint16)1 << (first + lanes);
        uint16 red = differences & 255, green = differences >> 8 & 255, blue = differences >> 16 & 255;
        uint16 alpha = differences >> 24, sum = red + green + blue + alpha;
        sums += sum;
        moments += sum * (first + lanes) * frame->channels + green + 2 * blue + 3 * alpha;
        left = colors.sf, last = differences.sf;
    }
    filtered.spans[index] = (Span){FOLD_16(OR, changes) | !span, FOLD_16(PLUS, sums), FOLD_16(PLUS, moments)};
}

INLINE void filter_band(Sweep sweep, const Frame *frame, global uint *elements)
{
    Filtered filtered = filtered_of(frame, elements);
#if ON_CPU
    EACH_ROW(row, frame->rows) for (uint span = 0; span < filtered.across; span++)
        filter_span(frame, elements, filtered, row, span);
#else
    uint work_items = sweep.rows * sweep.columns;
    for (uint index = sweep.row * sweep.columns + sweep.column; index < filtered.count; index += work_items)
        filter_span(frame, elements, filtered, index / filtered.across, index % filtered.across);
#endif
}
