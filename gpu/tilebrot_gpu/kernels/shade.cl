// Turns the outcomes of every finished piece into elements, one for each pixel, with no gaps between rows.
#include "colors.h"
#include "numbers.h"
#include "sweep.h"

enum { COUNT, SMOOTH, DISTANCE, COLOR, RECORD };

typedef struct {
    global const Outcome *outcomes;
    global const Slope *slopes;
    global const Palette *palette;
    global const Gamma *gamma;
    global void *elements;
    Paint paint;
    uint rows, columns, limit; // rows and columns of pixels
} Work;

#define undecided(count, limit) (((count) >= (limit)) & ((count) != INSIDE))
#define unescaped(type, count, paint) ((count) == INSIDE ? (type)((paint).inside) : (type)((paint).undecided))

INLINE void store_element(global void *elements, uint index, ulong bits, uint bytes)
{
    if (bytes == 4) ((global uint *)elements)[index] = bits;
    else if (bytes == 8) ((global ulong *)elements)[index] = bits;
    else if (bytes == 2) ((global ushort *)elements)[index] = bits;
    else ((global uchar *)elements)[index] = bits;
}

// For one sample a pixel. Each call has constant choices, and becomes a tight loop of its own.
INLINE uint shade_samples(Sweep sweep, const Work *work, const uint value, const uint bytes, const uint mapping)
{
    uint undecided_pixels = 0;
    EACH_ROW(row, work->rows) EACH_COLUMN(column, work->columns) {
        uint index = row * work->columns + column;
        Outcome outcome = work->outcomes[index];
        undecided_pixels += undecided(outcome.count, work->limit);
        ulong bits = unescaped(ulong, outcome.count, work->paint);
        if (outcome.count < work->limit) {
            if (value == COLOR) bits = palette_color(&work->paint, work->palette, outcome, mapping);
            if (value == SMOOTH) bits = smooth_bits(outcome, bytes);
            if (value == DISTANCE) bits = distance_bits(work->slopes[index].log_distance, bytes);
            if (value == COUNT) bits = work->paint.floating ? float_bits(outcome.count, 0, bytes) : outcome.count;
        }
        store_element(work->elements, index, bits, bytes);
    }
    return undecided_pixels;
}

INLINE uint shade_records(Sweep sweep, const Work *work)
{
    uint undecided_pixels = 0;
    EACH_ROW(row, work->rows) EACH_COLUMN(column, work->columns) {
        uint index = row * work->columns + column;
        Outcome outcome = work->outcomes[index];
        undecided_pixels += undecided(outcome.count, work->limit);
        store_record((global Record *)work->elements + index, outcome, work->slopes[index], outcome.count < work->limit);
    }
    return undecided_pixels;
}

#if LANES == 8
// Plain colours in rows of whole vectors, which is most tiles. Compilers do not find this form by themselves.
INLINE uint shade_vectors(Sweep sweep, const Work *work, const uint mapping)
{
    int8 undecided_pixels = 0;
    EACH_ROW(row, work->rows) {
        for (uint index = row * work->columns / 8; index < (row + 1) * work->columns / 8; index++) {
            uint16 outcomes = vload16(index, (global const uint *)work->outcomes);
            const uint8 count = outcomes.even;
            const uint8 places = palette_places(&work->paint, work->palette, count, as_float8(outcomes.odd), mapping);
            uint colors[8];
            UNROLLED for (int lane = 0; lane < 8; lane++)
                colors[lane] = work->palette->colors[lane_of(uint, places, lane)];
            uint8 elements = count < work->limit ? vload8(0, colors) : unescaped(uint8, count, work->paint);
            vstore8(elements, index, (global uint *)work->elements);
            undecided_pixels -= undecided(count, work->limit);
        }
    }
    return FOLD(PLUS, undecided_pixels);
}
#endif

// For shading and antialiasing, which work in linear light.
INLINE uint shade_in_light(Sweep sweep, const Work *work)
{
    const Paint *paint = &work->paint;
    uint side = paint->antialias, undecided_pixels = 0;
    EACH_ROW(row, work->rows) EACH_COLUMN(column, work->columns) {
        float4 light = 0;
        bool any_undecided = false;
        for (uint line = 0; line < side; line++) {
            uint first = ((row * side + line) * work->columns + column) * side;
            for (uint index = first; index < first + side; index++) {
                Outcome outcome = work->outcomes[index];
                any_undecided |= undecided(outcome.count, work->limit);
                bool escaped = outcome.count < work->limit;
                uint color = unescaped(uint, outcome.count, *paint);
                if (escaped) color = palette_color(paint, work->palette, outcome, paint->mapping);
                float shade = escaped && paint->shading ? brightness(paint, work->slopes[index]) : 1;
                light += min(linear_color(color, work->gamma) * (float4)(shade, shade, shade, 1), 1.0f);
            }
        }
        undecided_pixels += any_undecided;
        store_element(work->elements, row * work->columns + column, encoded_color(light, side * side, work->gamma), 4);
    }
    return undecided_pixels;
}

KERNEL_BODY void shade_piece(Sweep sweep, global Piece *piece, global ulong *memory, global const Palette *palettes,
                             global const Gamma *gamma)
{
    if (!piece->grid.rows || !ready_to_shade(piece)) return;
    Work work = {
        place_of(Outcome, memory, piece->slice.outcomes),
        place_of(Slope, memory, piece->slice.slopes),
        palettes + piece->slice.palette,
        gamma,
        memory + piece->slice.elements,
        piece->paint,
        piece->frame.source_rows,
        piece->frame.source_columns,
        piece->slice.limit,
    };
    uint value = work.paint.value, bytes = piece->frame.element_bytes, undecided_pixels;
    if (value == COUNT) undecided_pixels = shade_samples(sweep, &work, COUNT, bytes, 0);
    else if (value == SMOOTH) undecided_pixels = shade_samples(sweep, &work, SMOOTH, bytes, 0);
    else if (value == DISTANCE) undecided_pixels = shade_samples(sweep, &work, DISTANCE, bytes, 0);
    else if (value == RECORD) undecided_pixels = shade_records(sweep, &work);
    else if (work.paint.shading || work.paint.antialias > 1) undecided_pixels = shade_in_light(sweep, &work);
#if LANES == 8
    else if (work.columns % 8 == 0) undecided_pixels = shade_vectors(sweep, &work, work.paint.mapping);
#endif
    else if (work.paint.mapping == PERIOD) undecided_pixels = shade_samples(sweep, &work, COLOR, 4, PERIOD);
    else if (work.paint.mapping == CURVE) undecided_pixels = shade_samples(sweep, &work, COLOR, 4, CURVE);
    else undecided_pixels = shade_samples(sweep, &work, COLOR, 4, DEFAULT_MAPPING);
    if (undecided_pixels) atomic_add(&piece->tally.undecided_pixels, undecided_pixels);
}

kernel void shade(global Piece *pieces, global ulong *memory, global const Palette *palettes, global const Gamma *gamma)
{
    shade_piece(this_sweep(), pieces + get_global_id(2), memory, palettes, gamma);
}
