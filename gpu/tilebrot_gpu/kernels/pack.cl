// Lays a piece's elements out as a band of output: inside their border, as strided rows or filtered for deflate.
// Every size is an argument, so no border or element type needs a compile.
#include "border.h"
#include "filter.h"
#include "sweep.h"

typedef struct __attribute__((aligned(8))) { ulong words[2]; } Bytes16;
typedef struct __attribute__((aligned(8))) { ulong words[4]; } Bytes32;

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

KERNEL_BODY void pack_piece(Sweep sweep, global const Piece *piece, global ulong *memory, global uchar *bands)
{
    if (!ready_to_shade(piece)) return;
    const Frame frame = piece->frame;
    global void *elements = memory + piece->slice.elements;
    global uchar *band = bands + piece->slice.band;
    if (frame.channels) filter_band(sweep, &frame, elements);
    else if (frame.element_bytes == 1) { pack_rows(uchar, &frame, elements, band) }
    else if (frame.element_bytes == 2) { pack_rows(ushort, &frame, elements, band) }
    else if (frame.element_bytes == 4) { pack_rows(uint, &frame, elements, band) }
    else if (frame.element_bytes == 8) { pack_rows(ulong, &frame, elements, band) }
    else if (frame.element_bytes == 16) { pack_rows(Bytes16, &frame, elements, band) }
    else { pack_rows(Bytes32, &frame, elements, band) }
}

kernel void pack(global const Piece *pieces, global ulong *memory, global uchar *bands)
{
    pack_piece(this_sweep(), pieces + get_global_id(2), memory, bands);
}
