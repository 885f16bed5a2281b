// Lays a piece's elements out as a band of output: inside their border, as strided rows or as filtered PNG rows.
// Every size is an argument, so no border or element type needs a compile.
#include "piece.h"
#include "sweep.h"

typedef struct __attribute__((aligned(8))) { ulong words[2]; } Bytes16;
typedef struct __attribute__((aligned(8))) { ulong words[4]; } Bytes32;

#define PNG_FILTER_SUB 1
#define PNG_FILTER_UP 2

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

// The one definition of a border: the nearest source element, or the constant.
#define bordered(type, frame, source, constant_row, column)                                                     \
    ((constant_row) || (!(frame)->replicate && (uint)(column) - (frame)->left >= (frame)->source_columns)       \
         ? *(const type *)(frame)->constant_element                                                             \
         : (source)[clamp((int)(column) - (frame)->left, 0, (int)(frame)->source_columns - 1)])

#define pack_rows(type, frame, elements, band)                                                                  \
    EACH_ROW(row, (frame)->matrices * (frame)->rows) {                                                          \
        uint columns = (frame)->columns, source_columns = (frame)->source_columns;                              \
        global const type *source = (global const type *)(elements) + source_row(frame, row) * source_columns;  \
        global type *target = (global type *)((band) + row * (frame)->row_bytes);                               \
        bool constant_row = row_is_constant(frame, row);                                                        \
        if (!constant_row && columns == source_columns && !(frame)->left) {                                     \
            EACH_COLUMN(column, columns) target[column] = source[column];                                       \
        } else {                                                                                                \
            EACH_COLUMN(column, columns) target[column] = bordered(type, frame, source, constant_row, column);  \
        }                                                                                                       \
        EACH_COLUMN(spare, (frame)->row_bytes / sizeof(type) - columns) target[columns + spare] = (type){0};    \
    }

INLINE void store_filtered(global uchar *line, size_t column, uint color, uint predicted, const uint channels)
{
    // Four subtractions of bytes in one word: the top bits are set, so that nothing borrows across, and mended after.
    uint change = ((color | 0x80808080) - (predicted & 0x7F7F7F7F)) ^ ((color ^ ~predicted) & 0x80808080);
    UNROLLED for (uint channel = 0; channel < channels; channel++)
        line[1 + column * channels + channel] = change >> 8 * channel;
}

// A band's first row is filtered against its left, so that bands need nothing from each other.
INLINE void pack_scanlines(Sweep sweep, const Frame *frame, global const uint *elements, global uchar *band,
                           const uint channels)
{
    EACH_ROW(row, frame->rows) {
        uint above = max(row, 1u) - 1;
        global const uint *source = elements + source_row(frame, row) * frame->source_columns;
        global const uint *source_above = elements + source_row(frame, above) * frame->source_columns;
        global uchar *line = band + row * frame->row_bytes;
        bool constant_row = row_is_constant(frame, row), constant_above = row_is_constant(frame, above);
        EACH_COLUMN(column, 1) line[0] = row ? PNG_FILTER_UP : PNG_FILTER_SUB;
        if (row && !constant_row && !constant_above && frame->columns == frame->source_columns && !frame->left) {
            EACH_COLUMN(column, frame->columns)
                store_filtered(line, column, source[column], source_above[column], channels);
            continue;
        }
        EACH_COLUMN(column, frame->columns) {
            uint predicted = row      ? bordered(uint, frame, source_above, constant_above, column)
                             : column ? bordered(uint, frame, source, constant_row, column - 1)
                                      : 0;
            store_filtered(line, column, bordered(uint, frame, source, constant_row, column), predicted, channels);
        }
    }
}

KERNEL_BODY void pack_piece(Sweep sweep, global const Piece *piece, global const ulong *memory, global uchar *bands)
{
    if (!ready_to_shade(piece)) return;
    const Frame frame = piece->frame;
    global const void *elements = memory + piece->slice.elements;
    global uchar *band = bands + piece->slice.band;
    if (frame.channels == 3) pack_scanlines(sweep, &frame, elements, band, 3);
    else if (frame.channels == 4) pack_scanlines(sweep, &frame, elements, band, 4);
    else if (frame.element_bytes == 1) { pack_rows(uchar, &frame, elements, band) }
    else if (frame.element_bytes == 2) { pack_rows(ushort, &frame, elements, band) }
    else if (frame.element_bytes == 4) { pack_rows(uint, &frame, elements, band) }
    else if (frame.element_bytes == 8) { pack_rows(ulong, &frame, elements, band) }
    else if (frame.element_bytes == 16) { pack_rows(Bytes16, &frame, elements, band) }
    else { pack_rows(Bytes32, &frame, elements, band) }
}

kernel void pack(global const Piece *pieces, global const ulong *memory, global uchar *bands)
{
    pack_piece(this_sweep(), pieces + get_global_id(2), memory, bands);
}
